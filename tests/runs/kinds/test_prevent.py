"""The `prevent` request, on a toy that can be worked by hand. tests/claims tries its advice on random runs."""

import pytest

import playground
from playground import PlaygroundError
from tests.runs.service.asking import PETS, ask


def test_the_settings_are_round_where_the_probabilities_are():
    trace = ask("prevent", table=PETS, prompt="The", preset="raw", generated=[5, 13], step=0)
    assert [step.token.text for step in trace.steps] == [" car", " is"]
    assert [(it.knob, it.setting, it.also) for it in trace.outputs] == [
        ("top_k", 2, []),
        ("top_p", 0.9, []),
        ("min_p", 0.201, []),
    ]
    assert [it.also for it in playground.run(dict(trace.request) | {"step": 1}).outputs] == [[0], [0], [0]]


def test_no_cut_helps_against_the_favourite_or_a_token_that_was_already_removed():
    toy = {"table": PETS, "prompt": "The"}
    assert "the model's favourite" in list(ask("prevent", **toy, preset="raw", generated=[3]).digest())[-1]
    assert (
        "already removed, by temperature 0" in list(ask("prevent", **toy, preset="greedy", generated=[5]).digest())[-1]
    )
    with pytest.raises(PlaygroundError, match="step must be under 1"):
        ask("prevent", **toy, generated=[3], step=1)
