"""Whatever "What would have prevented this?" says is done, by a `sample` run that is forced along the same text."""

import math
import random
from collections import Counter

import pytest

import playground
from playground import PlaygroundError
from tests.claims.random_runs import forcing, sampled, toy
from tests.runs.service.asking import ask

STRICTEST = {"top_k": 1, "top_p": 0, "min_p": 1}


def weaker(knob, setting, steps=1):
    """That many more in the last figure that the setting can have."""
    if knob == "top_k":
        return setting + steps
    if knob == "top_p":
        return min(1, setting + steps * 10.0 ** -max(3, len(f"{setting:.6f}".rstrip("0")) - 2))
    return max(0, setting - steps * 10.0 ** (math.floor(math.log10(setting * 0.9999)) - 2))


def gone(shared, ids, **changes):
    return {step for step, choice in enumerate(forcing(shared, ids, **changes)) if choice.token.removed_by}


def check_advice(runs):
    seen = Counter()
    for shared, run in runs:
        ids = run.outputs[0].token_ids
        before, step = gone(shared, ids), random.Random(shared["seed"]).randrange(len(ids))
        for it in ask("prevent", **shared, generated=ids, step=step).outputs:
            now, rank = getattr(run.request, it.knob), run.steps[step].choice.rank
            assert ("already removed" in it.why) == (step in before)
            assert "favourite" not in it.why or rank == 1
            seen[next(word for word in ("already", "strictest", "error", "weakest", "next") if word in it.why)] += 1
            if step in before:
                assert it.setting is None
            elif "strictest" in it.why:
                assert step not in gone(shared, ids[: step + 1], **{it.knob: STRICTEST[it.knob]})
            elif "error" in it.why:
                with pytest.raises(PlaygroundError):
                    gone(shared, ids, **{it.knob: STRICTEST[it.knob]})
            else:
                assert it.setting > now if it.knob == "min_p" else it.setting < (now or math.inf)
                assert gone(shared, ids, **{it.knob: it.setting}) - before == {step, *it.also}
                for steps in (1, 3, 40) if "weakest" in it.why else (1,):
                    other = weaker(it.knob, it.setting, steps)
                    other = max(other, now) if it.knob == "min_p" else min(other, now or math.inf)
                    assert step not in gone(shared, ids[: step + 1], **{it.knob: other})
    return seen


def test_each_answer_comes_true_on_a_toy():
    """ "This is the weakest setting that removes it." "It also removes 2 other tokens." "It is already removed." """
    seen = check_advice(sampled(range(30)))
    assert min(seen[it] for it in ("already", "strictest", "weakest", "next")) >= 5


def test_each_answer_comes_true_on_a_model(small):
    """ "This removes it, and the next weaker setting does not." "Even the strictest cut keeps it." """
    seen = check_advice(sampled(range(5), model=True, length=4))
    assert seen["weakest"] + seen["next"] >= 5


def test_a_later_cut_goes_deeper_when_an_earlier_one_is_stricter():
    """ "This is the weakest setting that removes it." Without d, the first two hold 0.8 / 0.92, which is over 0.85."""
    run = {"table": "x: a 0.5, b 0.3, c 0.12, d 0.08", "prompt": "x", "preset": "raw", "top_p": 0.85}
    answers = ask("prevent", **run, generated=[5]).outputs
    assert [it.setting for it in answers] == [3, 0.8, 0.161]


def test_a_token_that_a_stage_lifted_is_not_called_the_favourite():
    """ "It was the model's choice no. 3, but with these knobs even the strictest cut keeps it." """
    run = {"table": "x: a 0.5, b 0.3, c 0.2", "prompt": "x", "preset": "raw", "choices": [" c"]}
    assert {it.why[:32] for it in ask("prevent", **run, generated=[5]).outputs} == {"It was the model's choice no. 3,"}


@pytest.mark.parametrize("listed", [0, 1, 3, 7])
def test_the_bounds_from_a_short_list_hold_at_the_servers_temperature_and_order(listed):
    """ "Each of these surely removes it." "It also removes 2 other tokens." "The list cannot tell for 3 more." """
    suggested = Counter()
    for seed in range(8):
        dice = random.Random(seed)
        server = {"temperature": [0.6, 1, 1.2, 2.5][seed % 4], "temperature_first": seed < 6}
        order = ["temperature", "top_k", "min_p", "top_p"] if seed < 6 else ["top_k", "min_p", "top_p", "temperature"]
        shared = toy(dice) | {"preset": "raw", "seed": seed, "order": order, "temperature": server["temperature"]}
        run = ask("sample", **shared, max_new_tokens=8)
        ids, choices = run.outputs[0].token_ids, [step.choice for step in run.steps]
        content = [reported(it.token) | {"top_logprobs": list(map(reported, it.leaders[:listed]))} for it in choices]
        opened = playground.from_response({"choices": [{"text": "", "logprobs": {"content": content}}]})
        assert {it.knob for step in opened.steps for it in step.thresholds if it.setting} <= {"top_k"}
        steps = playground.run(dict(opened.request) | server).steps
        for step, choice in zip(steps, choices, strict=True):
            assert step.best_rank <= choice.rank <= step.worst_rank
        for place, it in enumerate(max(steps, key=lambda step: step.best_rank).thresholds):
            if it.setting is not None:
                suggested[it.knob] += 1
                sign, limits = -1 if it.knob == "min_p" else 1, [step.thresholds[place] for step in steps]
                surely = {at for at, limit in enumerate(limits) if sign * it.setting <= sign * limit.surely}
                maybe = {at for at, limit in enumerate(limits) if sign * it.setting <= sign * limit.maybe}
                assert limits.index(it) in surely <= gone(shared, ids, **{it.knob: it.setting}) <= maybe
    assert len(suggested) == (3 if listed else 0)


def reported(token):
    return {"token": token.text, "logprob": math.log(token.p)}
