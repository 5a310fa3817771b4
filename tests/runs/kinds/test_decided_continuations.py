"""Each continuation is the text that a `sample` request writes on the same dice, with its beginning forced."""

import pytest

from playground.decoding.choose.answers import answer_of, is_settled
from playground.runs.kinds.decided.job import continuing_seed
from tests.runs.service.asking import ask

LOOPS = "a: a 0.4, 1 0.3, 2 0.2, <end> 0.1\n1: a 0.3, 1 0.2, 2 0.3, <end> 0.2\n2: a 0.5, 1 0.2, 2 0.1, <end> 0.2"
TOY = {"table": LOOPS, "prompt": "a", "preset": "raw", "max_new_tokens": 7}
RUNS = {
    "knobs": TOY | {"temperature": 1.4, "top_p": 0.85, "repetition_penalty": 1.3},
    "stop string": TOY | {"stop": ["2 a"]},
    "stage with state": TOY | {"mirostat": 2, "mirostat_tau": 1.2, "mirostat_eta": 0.5},
    "stage with dice": TOY | {"xtc_probability": 0.5, "xtc_threshold": 0.25},
    "constraint": TOY | {"regex": "( [a12]){3} [12]"},
    "healing": {"prompt": "the cat s", "heal_tokens": True, "max_new_tokens": 4, "top_k": 2, "min_p": 0},
}


@pytest.mark.parametrize("fields", RUNS.values(), ids=RUNS)
def test_a_continuation_is_what_the_sampler_writes_after_its_beginning(fields, small):
    replies = ask("sample", **fields, n=8).outputs
    reply = max(replies, key=lambda it: len(it.token_ids)).token_ids
    trace = ask("decided", **fields, generated=reply, continuations=80, answer="whole")
    surveyed = [it for step in trace.steps if step.purpose == "survey" for it in step.continuations]
    assert len(surveyed) == 25
    assert len({it.text for it in surveyed}) > 2
    for given in {it.given for it in surveyed}:
        force = dict(enumerate(reply[:given]))
        texts = ask("sample", **fields, n=25, seed=continuing_seed(42), force=force).outputs
        for ours, theirs in zip(surveyed, texts, strict=True):
            if ours.given == given:
                assert (ours.text, ours.cut_off) == (theirs.text, theirs.finish_reason == "length")


@pytest.mark.parametrize("part", ["first_word", "first_line", "whole", "last_number"])
@pytest.mark.parametrize("text", ["Yes, it is.\nNo", "\n ... 1,200 km\n\n4", " ** C++ **\n5"])
def test_a_settled_answer_is_that_of_the_whole_text(text, part):
    settled = [text[:size] for size in range(len(text) + 1) if is_settled(text[:size], part)]
    assert {answer_of(it, part) for it in settled} == ({answer_of(text, part)} if "first" in part else set())
