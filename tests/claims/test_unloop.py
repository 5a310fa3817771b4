"""Every answer of "End this loop" is tried with plain `sample` requests, which share nothing with each other."""

import random
import re
from collections import Counter

from playground import PlaygroundError
from playground.decoding.repetition import LoopWatch, find_loop
from playground.decoding.unloop.records import GRIDS, LOOK_AHEAD
from tests.claims.random_runs import WORDS
from tests.claims.test_loops import by_the_definition, random_text
from tests.runs.service.asking import ask

EXTRAS = {
    "repetition_penalty": 1.1,
    "frequency_penalty": -0.1,
    "penalty_scope": "output",
    "dry_sequence_breakers": ["a", "b", "c"],
    "mirostat": 2,
    "xtc_probability": 0.05,
    "regex": "( [a-e])+",
    "stop": ["f e"],
    "force": {3: 4, 20: 5},
    "n": 2,
}


def sticky_run(dice):
    """A toy in which each word has a strong favourite, so that most texts loop."""
    rows = []
    for word in WORDS:
        weights = {it: dice.randint(1, 9) for it in [*WORDS, "<end>"]} | {
            dice.choice(WORDS): dice.choice([12, 40, 900])
        }
        rows.append(f"{word}: " + ", ".join(f"{it} {w}/{sum(weights.values())}" for it, w in weights.items()))
    run = {"table": "\n".join(rows), "prompt": "a", "max_new_tokens": 24, "seed": dice.randrange(1000)}
    return run | {"preset": "raw", "temperature": dice.choice([0, 0.3])} | dict(dice.sample(list(EXTRAS.items()), 2))


def written(run, sequence, **change):
    """A text's tokens and its output, or None if the run is refused."""
    try:
        trace = ask("sample", **run | change)
    except PlaygroundError:
        return None
    return [it.choice.token.text for it in trace.steps if it.sequence == sequence], trace.outputs[sequence]


def ends(run, sequence, **change):
    text = written(run, sequence, **change, max_new_tokens=run["max_new_tokens"] + LOOK_AHEAD)
    return text is not None and by_the_definition(text[0]) is None


def check_answers(run):
    """Gives what it met, so that a test can tell that its runs were varied enough."""
    sequence = run.get("n", 1) - 1
    trace, (own, _) = ask("unloop", **run, sequence=sequence), written(run, sequence)
    for it in trace.outputs:
        if by_the_definition(own) is None:
            assert (it.setting, it.why) == (None, "The text has no loop to end.")
            yield "no loop"
            continue
        named = re.match(r"(?:Of|None of) ([\d., ]+?),? (?:the weakest|ends)", it.why)[1].split(", ")
        grid = [setting for setting in GRIDS[it.knob] if f"{setting:g}" in named]
        assert grid == trace.details.grids[it.knob] == list(GRIDS[it.knob][-len(named) :])
        assert it.setting == next((value for value in grid if ends(run, sequence, **{it.knob: value})), None)
        if any(step.knob == it.knob and step.loop and step.first_change is not None for step in trace.steps):
            yield "another loop"
        if late := re.search(r"At ([\d.]+), a loop shows only past", it.why):
            change = {it.knob: float(late[1])}
            assert by_the_definition(written(run, sequence, **change)[0]) is None
            assert not ends(run, sequence, **change)
            yield "put off"
        if it.setting is None:
            assert it.why.startswith("None of")
            yield "none"
            continue
        tokens, output = written(run, sequence, **{it.knob: it.setting})
        step = next(step for step, (a, b) in enumerate(zip(own, tokens, strict=False)) if a != b)
        assert (it.text, it.first_change) == (output.text, step)
        assert f"is {it.setting:g}. It first changes token {step + 1}, from “{own[step]}” to “{tokens[step]}”" in it.why
        assert ("comes to its end" in it.why) == (output.finish_reason == "stop")
        yield output.finish_reason


def test_each_answer_comes_true_on_a_toy():
    """Of 1.02, 1.05, the weakest that ends the loop is 1.05. None of 1.02, 1.05 ends the loop."""
    met = Counter(it for seed in range(6) for it in check_answers(sticky_run(random.Random(seed))))
    assert met.keys() == {"no loop", "another loop", "put off", "none", "stop", "length"}


def test_each_answer_comes_true_on_a_model(small):
    run = {"prompt": "the", "preset": "greedy", "logit_bias": {70: 3, 71: 3}, "max_new_tokens": 20}
    assert "length" in set(check_answers(run))


def test_a_text_is_dropped_at_the_very_token_that_makes_a_loop():
    for seed in range(25):
        text, watch = random_text(random.Random(seed)), LoopWatch()
        noticed = next((at for at, token in enumerate(text) if watch.loops_with(token)), None)
        assert noticed == next((at for at in range(len(text)) if find_loop(text[: at + 1])), None)
