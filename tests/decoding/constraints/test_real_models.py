"""On real weights. The values come from a slow uncached loop, masked by partial matching."""

import tomllib

import pytest

from playground.decoding.constraints.rule import NOUNS
from playground.paths import ASSETS
from tests.runs.service.asking import answer, ask, turns

CITY = {"model": "smollm2-135m", "prompt": "The largest city in the United States is"}
CITIES = [" New Delhi", " Chicago"]


@pytest.mark.parametrize(
    ("fields", "text", "ids", "masses", "valid"),
    [
        (
            {"model": "gpt2", "prompt": "The French Revolution began in", "regex": " [0-9]{4}"},
            *(" 1789", [1596, 4531], [0.79953, 0.99927], True),
        ),
        (CITY | {"choices": CITIES}, " New Delhi", [1315, 17338], [0.41744, 0.00007], True),
        (
            {
                "model": "distilgpt2",
                "prompt": "Call me on",
                "regex": " [0-9]{3}-[0-9]{3}-[0-9]{4}",
                "max_new_tokens": 2,
            },
            *(" 8", [220, 23], [0.00804, 0.00056], False),
        ),
    ],
)
def test_greedy_texts_and_their_allowed_masses(fields, text, ids, masses, valid):
    output = answer("sample", preset="greedy", **fields)
    assert (output.text, output.token_ids, output.valid) == (text, ids, valid)
    assert output.allowed_mass == pytest.approx(masses, rel=1e-3, abs=1e-5)


def test_masking_and_conditioning_can_differ_nearly_a_thousandfold():
    trace = ask("weigh", **CITY, choices=CITIES)
    delhi = trace.outputs[0]
    assert (delhi.masked, delhi.conditioned) == (pytest.approx(0.93, abs=0.02), pytest.approx(0.001, abs=0.0003))
    assert max(trace.details.unsettled_masked, trace.details.unsettled_conditioned) < 1e-4


EXAMPLES = tomllib.loads((ASSETS / "constraints.toml").read_text(encoding="utf-8"))


@pytest.mark.parametrize(("field", "example"), [(field, it) for field in NOUNS for it in EXAMPLES[field]])
def test_each_worked_example_gives_valid_texts_within_its_length(field, example):
    subject = {"prompt": example["prompt"]} if "prompt" in example else {"messages": turns(example["message"])}
    rule = {field: example["text"].split("\n") if field == "choices" else example["text"]}
    trace = ask("sample", model="smollm2-135m", **subject, **rule, max_new_tokens=example["tokens"], n=4)
    assert (trace.notices, sum(output.valid for output in trace.outputs) >= 2) == ([], True)


def test_healing_undoes_the_harm_of_a_trailing_space():
    request = {"model": "smollm2-135m", "prompt": "The capital of France is ", "preset": "greedy", "max_new_tokens": 1}
    assert (answer("sample", **request).text, answer("sample", **request, heal_tokens=True).text) == ("7", "Paris")


def test_healing_does_not_spell_a_whole_word_in_scraps():
    request = {"model": "smollm2-135m", "prompt": "The answer is obviously", "heal_tokens": True}
    assert answer("sample", **request, preset="greedy", max_new_tokens=6).text == " yes.\n\nThe"


def test_a_given_text_that_would_split_the_healed_token_follows_it_instead():
    output = answer("text", model="smollm2-135m", prompt="It is a cart", text="ography", heal_tokens=True, preset="raw")
    split = answer("text", model="smollm2-135m", prompt="It is there", text="apy", heal_tokens=True, preset="raw")
    assert (output.text, split.text, any(output.removed_by + split.removed_by)) == ("ography", "apy", False)
