"""What a constraint allows, against independent oracles."""

import json
import math
import random

import jsonschema
import pytest
import regex
import torch

from playground.decoding.constraints.constraint import Constraint
from playground.decoding.constraints.matcher import Vocabulary
from playground.decoding.constraints.rule import regex_rule
from playground.engines.tokenizer.files import load_tokenizer
from tests.decoding.constraints import oracle
from tests.runs.service.asking import answer, ask
from tests.tiny_models import VOCAB, reference


def test_masks_agree_with_partial_matching_in_any_order_of_asking(speller):
    """The texts are visited at random, as beams and several replies do, so the matcher has to step back."""
    tokenizer = load_tokenizer(speller)
    vocabulary, stops = Vocabulary(list(map(tokenizer.spelling, range(VOCAB)))), frozenset([tokenizer.end_id])
    dice, halves = random.Random(1), 0
    for _ in range(40):
        pattern, last = oracle.random_pattern(dice), tokenizer.encode(dice.choice(["a ", "a the", "a你", "a t"]))[-1]
        taken_back = dice.choice([[], [], [last]])
        healed = b"".join(oracle.spellings(speller)[token] for token in taken_back)
        constraint = Constraint(regex_rule(pattern), vocabulary, tokenizer.label, stops, 0, taken_back)
        texts = [[]]
        for _ in range(12):
            text = dice.choice(texts[-3:])
            expected, position = oracle.allowed(pattern, speller, text, stops, healed), constraint.at(text)
            assert set(position.allowed.nonzero()[:, 0].tolist()) == expected, (pattern, healed, text)
            assert position.closed == (expected == stops)
            halves += "\ufffd" in tokenizer.decode(text)
            texts += [[*text, dice.choice(sorted(expected - stops))]] if expected - stops else []
    assert halves > 50


def test_a_run_equals_a_slow_masked_loop(speller):
    model, dice = reference(speller), random.Random(2)
    for _ in range(6):
        pattern = oracle.random_pattern(dice)
        trace = ask("sample", model="speller", prompt="the", regex=pattern, preset="raw", n=3, max_new_tokens=8)
        prompt, stops = [token.id for token in trace.prompt], [load_tokenizer(speller).end_id]
        for output in trace.outputs:
            masses = []
            for step, token in enumerate(output.token_ids):
                tokens = oracle.allowed(pattern, speller, output.token_ids[:step], stops)
                probs = model(torch.tensor([prompt + output.token_ids[:step]])).logits[0, -1].softmax(-1)
                masses.append(probs[list(tokens)].sum().item())
                assert token in tokens
            assert output.allowed_mass == pytest.approx(masses, rel=1e-4)
            assert output.log_weight == pytest.approx(sum(map(math.log, masses)), abs=1e-3)
            assert output.valid == (output.finish_reason == "stop")
            assert not output.valid or regex.fullmatch(pattern, output.text)


def random_schema(dice, depth=2):
    leaves = [
        {"type": "string", "minLength": 1, "maxLength": 3},
        {"type": "string", "pattern": "^[你好é]{2}$"},
        {"type": "integer", "minimum": -3, "maximum": 40, "multipleOf": 3},
        {"type": "number", "minimum": 0.5, "exclusiveMaximum": 2},
        {"enum": ["ж", "😀", 'a "b"', 7, None]},
        {"type": ["boolean", "null"]},
        {"type": "string", "format": "ipv4"},
    ]
    shape = dice.choice(["leaf", "object", "object", "array", "anyOf"]) if depth else "leaf"
    if shape == "leaf":
        return dice.choice(leaves)
    parts = [random_schema(dice, depth - 1) for _ in range(2)]
    if shape == "object":
        properties = dict(zip(["名", "b"], parts, strict=True))
        return {"type": "object", "properties": properties, "required": ["b"], "additionalProperties": False}
    return {"anyOf": parts} if shape == "anyOf" else {"type": "array", "items": parts[0], "minItems": 1, "maxItems": 2}


def test_every_finished_text_fits_its_schema_and_has_single_spaces(speller):
    dice, finished = random.Random(3), 0
    for seed in range(8):
        schema = random_schema(dice)
        trace = ask("sample", model="speller", prompt="a", json_schema=schema, preset="raw", n=3, seed=seed)
        for output in (output for output in trace.outputs if output.valid):
            finished += 1
            jsonschema.validate(json.loads(output.text), schema, format_checker=jsonschema.FormatChecker())
            between_strings = regex.sub(r'"(?:\\.|[^"\\])*"', '""', output.text)
            assert not regex.search(r"^ | $|  |[\n\t\r]", between_strings)
    assert finished >= 16


@pytest.mark.parametrize("prompt", ["see the ", "see t", "see 你", "a 😀", "h", "one\n"])
@pytest.mark.parametrize("kind", ["sample", "beam"])
def test_healing_writes_the_last_token_again_and_the_text_follows_the_prompt_as_typed(speller, kind, prompt):
    pattern, tokenizer = "(?:the|he|你好| x)é", load_tokenizer(speller)
    trace = ask(kind, model="speller", prompt=prompt, heal_tokens=True, regex=pattern, max_new_tokens=12)
    [output], *kept, last = trace.outputs, *tokenizer.encode_prompt(prompt)
    spelt = b"".join(oracle.spellings(speller)[token] for token in output.token_ids)
    assert [token.id for token in trace.prompt] == (kept or tokenizer.encode_prompt(""))
    assert spelt == oracle.spellings(speller)[last] + output.text.encode()
    assert output.valid
    assert regex.fullmatch(pattern, output.text)


def test_healing_alone_constrains_only_the_first_token(speller):
    trace = ask("sample", model="speller", prompt="see ", heal_tokens=True, preset="raw", max_new_tokens=3)
    first, *later = trace.steps
    spaced = [data for data in oracle.spellings(speller).values() if data and data.startswith(b" ")]
    assert first.choice.kept == len(spaced)
    assert (trace.details.text, trace.outputs[0].valid) == (" ", None)
    assert [step.choice.kept for step in later] == [VOCAB, VOCAB]
    assert answer("text", model="speller", prompt="see ", text="the é", heal_tokens=True).text == "the é"


@pytest.mark.parametrize("prompt", ["see the", "see the ", "a t", "one\n"])
def test_a_healed_run_is_transformers_greedy_run_whose_first_token_extends_the_one_taken_back(speller, prompt):
    *kept, last = load_tokenizer(speller).encode_prompt(prompt)
    spellings = oracle.spellings(speller)
    extensions = [token for token, data in spellings.items() if data and data.startswith(spellings[last])]

    def allowed(_, ids):
        return extensions if len(ids) == len(kept) else list(range(VOCAB))

    options = {"do_sample": False, "max_new_tokens": 3, "prefix_allowed_tokens_fn": allowed}
    expected = reference(speller).generate(torch.tensor([kept]), **options)[0, len(kept) :].tolist()
    trace = ask("sample", model="speller", prompt=prompt, heal_tokens=True, preset="greedy", max_new_tokens=3)
    assert trace.outputs[0].token_ids == expected
    assert trace.steps[0].choice.funnel[0].kept == len(extensions)
