"""What the page says of loops, checked against the plain definition and through the real decoder."""

import random
import re

import pytest

import playground
from playground.decoding.records.base import Loop
from playground.decoding.repetition import find_loop
from playground.runs.requests.knobs import PRESETS
from tests.definitions import random_knobs
from tests.runs.service.asking import answer, ask

STICKY = "a: b 0.9, a 0.05, c 0.05\nb: c 0.9, a 0.05, b 0.05\nc: a 0.9, b 0.05, c 0.05"


def by_the_definition(tokens):
    """Read token by token, until the last ones repeat a phrase for long enough."""
    for read in range(len(tokens) + 1):
        for period in range(1, read // 2 + 1):
            needed = max(period, 12 if re.search("[a-z]", "".join(tokens[read - period : read])) else 64)
            start, end = read - needed - period, read
            if start >= 0 and tokens[start : read - period] == tokens[start + period : read]:
                while end < len(tokens) and tokens[end] == tokens[end - period]:
                    end += 1
                return Loop(start, period, end)
    return None


def random_text(dice):
    phrases = (dice.choices(dice.choice(["ab.", ".,"]), k=dice.randint(1, 20)) for _ in range(dice.randint(0, 4)))
    return [token for phrase in phrases for token in (phrase * 40)[: dice.randint(1, 75)]]


def test_a_loop_is_found_wherever_it_is():
    """A loop is a phrase that is said twice or more in a row, until at least 12 tokens are repeats."""
    texts = [random_text(random.Random(seed)) for seed in range(200)]
    loops = list(map(find_loop, texts))
    assert loops == list(map(by_the_definition, texts))
    assert sum(loop is None for loop in loops) > 20
    assert sum(loop.start > 0 and loop.end < len(text) for loop, text in zip(loops, texts, strict=True) if loop) > 20


def test_writing_on_never_loses_a_loop():
    """A text's first loop is underlined, wherever it is."""
    for seed in range(25):
        text, earlier = random_text(random.Random(seed)), None
        for length in range(len(text) + 1):
            loop = find_loop(text[:length])
            if earlier:
                assert (loop.start, loop.period) == (earlier.start, earlier.period)
                assert loop.end >= earlier.end
            earlier = loop


@pytest.mark.parametrize(
    "text",
    [
        "Never, never, never, never, never! It was very, very, very cold.",
        "But I have promises to keep,\nAnd miles to go before I sleep,\nAnd miles to go before I sleep.",
        "".join(f"{n}. Add one cup of the next thing on the list.\n" for n in range(1, 30)),
        "- Yes\n- Yes\n- Yes\n- No\n",
        "A quintillion is 1,000,000,000,000,000,000, and a third is 0.33333333333333333.",
        "| a | b |\n" + "|-" * 12 + "|\n" + " " * 32 + "return",
    ],
)
def test_prose_lists_numbers_and_tables_are_not_loops(text):
    assert find_loop(re.findall(r" ?[A-Za-z]+|.|\n", text)) is None


def test_a_loop_is_found_deep_in_the_longest_text():
    text = [f"w{n}" for n in range(16_384)]
    text[16_000:16_300] = text[15_900:16_000] * 3
    assert find_loop(text) == Loop(15_900, 100, 16_300)


def test_every_kind_marks_the_loop_that_its_tokens_hold():
    """loop from token 3 to 41, period 10. Loop rate is the share of texts that say a phrase again and again."""
    ended_early = 0
    for seed in range(20):
        dice = random.Random(seed)
        knobs = random_knobs(dice, 3) if seed % 2 else {"preset": dice.choice(list(PRESETS))}
        run = {"table": STICKY, "prompt": "a", "max_new_tokens": 40, "seed": seed, **knobs}
        run["force"] = {dice.randrange(40): answer("sample", table=STICKY, prompt="a", max_new_tokens=1).token_ids[0]}
        sampled = ask("sample", **run)
        tokens = [step.choice.token.text for step in sampled.steps]
        loop = by_the_definition(tokens)
        ended_early += bool(loop and loop.end < len(tokens))
        assert sampled.outputs[0].loop == loop

        compared = ask("compare", runs={"it": {"kind": "sample", **run}})
        assert (compared.steps[0].loop, compared.outputs[0].loop_rate) == (loop, bool(loop))

        content = [{"token": token, "logprob": -0.1} for token in tokens]
        reply = {"message": {"content": "".join(tokens)}, "logprobs": {"content": content}, "finish_reason": "stop"}
        assert playground.from_response({"choices": [reply]}).outputs[0].loop == loop

        speculated = ask("speculate", **run)
        written = [position.token.text for it in speculated.steps for position in it.positions]
        assert speculated.outputs[0].loop == by_the_definition(written)
    assert ended_early > 2
