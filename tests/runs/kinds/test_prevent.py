"""Each suggested setting removes the token, and a slightly weaker one does not. The sampler itself is the judge."""

import math
import random

import pytest

import playground
from playground import PlaygroundError
from tests.runs.service.asking import PETS, answer, ask

KNOBS = ["top_k", "top_p", "min_p"]


def weaker(knob, setting):
    """One more in the last figure that the setting can have."""
    if knob == "top_k":
        return setting + 1
    if knob == "top_p":
        return min(1, setting + 10.0 ** -max(3, len(f"{setting:.6f}".rstrip("0")) - 2))
    return setting - 10.0 ** (math.floor(math.log10(setting * 0.9999)) - 2) * 1.001


def removed(request, ids, knob, setting):
    """The steps whose tokens this knob removes, when the same text is forced."""
    changed = request | {knob: int(setting) if knob == "top_k" else setting}
    steps = ask("sample", **changed, force=dict(enumerate(ids)), max_new_tokens=len(ids)).steps
    return {step.step for step in steps if step.choice.token.removed_by == knob}


def random_toy(dice):
    """Small whole weights, so that there are ties."""
    rows = []
    for word in "abcdef":
        weights = [dice.choice([1, 1, 2, 3, 5, 40]) for _ in range(6)]
        rows.append(
            f"{word}: " + ", ".join(f"{it} {w}/{sum(weights)}" for it, w in zip("abcdef", weights, strict=True))
        )
    return {"table": "\n".join(rows), "prompt": "a"}


@pytest.mark.parametrize("seed", range(12))
def test_the_setting_is_exact_under_any_other_knobs_and_order(small, seed):
    dice = random.Random(seed)
    order = dice.sample([*KNOBS, "temperature", "penalties"], 5)
    request = (random_toy(dice) if seed % 3 else {"prompt": "the"}) | {"preset": "raw", "seed": seed, "order": order}
    options = {"temperature": 1.7, "top_k": 5, "top_p": 0.95, "min_p": 0.02, "repetition_penalty": 1.3}
    request |= dict(dice.sample(sorted(options.items()), seed % 4))
    ids = answer("sample", **request, max_new_tokens=8).token_ids
    suggested = 0
    for step in range(0, len(ids), 2):
        for it in ask("prevent", **request, generated=ids, step=step).outputs:
            if it.setting is None:
                assert step not in removed(request, ids, it.knob, 1 if it.knob != "top_p" else 0)
                continue
            suggested += 1
            assert removed(request, ids, it.knob, it.setting) == {step, *it.also}
            assert step not in removed(request, ids, it.knob, weaker(it.knob, it.setting))
    assert suggested or seed % 3


def test_the_settings_are_round_where_the_odds_are():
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
    assert "no cut would help" in list(ask("prevent", **toy, preset="raw", generated=[3]).digest())[-1]
    assert "already removes" in list(ask("prevent", **toy, preset="greedy", generated=[5]).digest())[-1]
    with pytest.raises(PlaygroundError, match="step must be under 1"):
        ask("prevent", **toy, generated=[3], step=1)


@pytest.mark.parametrize("listed", [0, 1, 3, 6])
@pytest.mark.parametrize("seed", range(5))
def test_the_bounds_from_a_short_list_hold_the_true_answer(seed, listed):
    request = random_toy(random.Random(seed)) | {"preset": "raw", "seed": seed}
    run = ask("sample", **request, max_new_tokens=20)
    ids = run.outputs[0].token_ids
    content = [
        {
            "token": step.choice.token.text,
            "logprob": math.log(step.choice.token.p),
            "top_logprobs": [{"token": it.text, "logprob": math.log(it.p)} for it in step.choice.leaders[:listed]],
        }
        for step in run.steps
    ]
    opened = playground.from_response({"choices": [{"text": "", "logprobs": {"content": content}}]})
    for step, known, true in zip(opened.steps, run.steps, ask("prevent", **request, generated=ids).steps, strict=True):
        assert step.best_rank <= known.choice.rank <= step.worst_rank
        assert step.rest == pytest.approx(sum(it.p for it in known.choice.leaders[listed:] if it.text != step.token))
        for bounds, exact in zip(step.thresholds, true.thresholds, strict=True):
            assert min(bounds.surely, bounds.maybe) - 1e-6 <= exact.surely <= max(bounds.surely, bounds.maybe) + 1e-6
            assert listed < 6 or bounds.setting == exact.setting
    for it in opened.steps[3].thresholds:
        assert it.setting is None or 3 in removed(request, ids, it.knob, it.setting)
