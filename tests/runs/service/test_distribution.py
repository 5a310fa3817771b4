from dataclasses import replace

import pytest

from playground.runs.requests import parse
from playground.runs.service.caller import Caller
from playground.runs.service.rows import RowMissing
from playground.runs.service.run import run_to_end
from playground.visitors import LOCAL
from tests.runs.service.asking import PETS, answer, ask

CACHED = Caller(visitor=LOCAL, cached_only=True)


def unpadded(choice):
    """The numbers of a record, which differ in their last digits from one batch size to another."""
    numbers = [choice.logprob, choice.dart, choice.hit_start, choice.entropy, choice.tail, choice.final_stop_p]
    numbers += [x for it in (choice.token, *choice.leaders) for x in (it.id, it.p, it.final)]
    return numbers + [x for row in choice.funnel for x in (row.kept, row.mass)]


@pytest.mark.parametrize("prompt", ["Hi", "y" * 510], ids=["short", "sliding"])
def test_any_step_of_a_run_is_explained_as_it_happened_with_no_forward_pass(small, prompt):
    fields = {"prompt": prompt, "seed": 7, "xtc_probability": 0.5, "xtc_threshold": 0.02, "penalty_scope": "output"}
    trace = ask("sample", **fields, n=2, max_new_tokens=6)
    for step in trace.steps:
        generated = trace.outputs[step.sequence].token_ids[: step.step]
        request = parse({"kind": "distribution", "generated": generated, "sequence": step.sequence} | fields)
        explained = run_to_end(request, CACHED)
        [same] = explained.steps
        assert (same.sequence, same.step, explained.stats.forward_passes) == (step.sequence, step.step, 0)
        assert unpadded(same.choice) == pytest.approx(unpadded(step.choice), abs=1e-5)


def test_a_knob_never_touches_the_model(small):
    request = parse({"kind": "distribution", "prompt": "Hi"})
    with pytest.raises(RowMissing):
        run_to_end(request, CACHED)
    assert run_to_end(request, Caller(visitor=LOCAL)).stats.forward_passes == 1
    assert run_to_end(request.model_copy(update={"top_k": 2}), CACHED).outputs[0].kept == 2
    for change in ({"prompt": "Ho"}, {"precision": "bf16"}):
        with pytest.raises(RowMissing):
            run_to_end(request.model_copy(update=change), replace(CACHED, progress=pytest.fail))


def test_stepping_on_costs_one_pass(small):
    ask("sample", prompt="Hi", max_new_tokens=4)
    request = parse({"kind": "sample", "prompt": "Hi", "max_new_tokens": 5})
    assert run_to_end(request, Caller(visitor=LOCAL, recall=True)).stats.forward_passes == 1


def test_a_table_needs_no_cache():
    request = parse({"kind": "distribution", "table": PETS, "prompt": "The", "preset": "raw"})
    assert run_to_end(request, CACHED).outputs[0].kept == 3


def test_why_not_tries_a_word_with_and_without_its_space_and_follows_the_first_token(small):
    output = answer("distribution", prompt="Hi", preset="greedy", why_not=["the", "<|im_end|>"])
    assert [[token.text for token in it.tokens] for it in output.why_not] == [["t", "he"], [" the"], ["<|im_end|>"]]
    assert [(it.first.id, it.first.removed_by) for it in output.why_not] == [
        (it.tokens[0].id, "temperature") for it in output.why_not
    ]


@pytest.mark.parametrize("toy", [{"probs": [0.6, 0.4], "labels": ["nice", "dog"]}, {"table": PETS, "prompt": "The"}])
def test_why_not_knows_only_the_words_of_a_toy(toy):
    dog, cow = answer("distribution", **toy, top_k=1, why_not=["dog", "cow"]).why_not
    assert (dog.first.rank, dog.first.p, dog.first.removed_by, cow.first) == (2, pytest.approx(0.4), "top_k", None)


def test_a_token_of_probability_zero_was_removed_by_no_stage():
    output = answer("distribution", probs=[0, 0.25, 0.75], preset="raw", top_k=1, watch=[2, 0, 1, 2])
    assert (output.kept, output.probs, output.removed_by) == (1, [1, 0, 0, 1], [None, None, "top_k", None])


def test_probabilities_that_do_not_add_up_are_scaled_with_a_notice():
    trace = ask("distribution", probs=[1, 3], preset="raw")
    assert trace.outputs[0].probs == pytest.approx([0.25, 0.75])
    assert "add up to 4" in trace.notices[0]


@pytest.mark.parametrize(("penalize_stop", "probs"), [(False, [1 / 3, 2 / 3]), (True, [0.5, 0.5])])
def test_a_stop_token_is_spared_unless_asked(penalize_stop, probs):
    toy = {"probs": [0.5, 0.5], "history": [0, 1], "stop_token_ids": [1], "preset": "raw", "repetition_penalty": 2}
    assert answer("distribution", **toy, penalize_stop=penalize_stop).probs == pytest.approx(probs)


@pytest.mark.parametrize(
    "knobs",
    [
        {"temperature": 2e-6, "repetition_penalty": 0.01, "top_n_sigma": 0.5, "logit_bias": {0: 1e9}},
        {"temperature": 2e-6, "typical_p": 0.5, "min_p": 1e-300, "dry_multiplier": 100, "dry_base": 100},
        {"temperature": 1e6, "top_p": 1e-300, "frequency_penalty": -100, "xtc_probability": 1, "xtc_threshold": 0},
    ],
)
def test_the_most_extreme_knobs_still_give_a_distribution(knobs):
    trace = ask("distribution", logits=[1e9, -1e9, 0, 1e-30], history=[0, 1] * 100, preset="raw", draws=5, **knobs)
    assert sum(trace.outputs[0].probs) == pytest.approx(1)
    assert type(trace).model_validate_json(trace.to_json()).outputs == trace.outputs


def test_each_of_many_draws_rolls_the_die_of_xtc_anew():
    """XTC removes the best token half of the time, so that token gets half of its 60%."""
    fields = {"probs": [0.6, 0.3, 0.1], "preset": "raw", "xtc_probability": 0.5, "xtc_threshold": 0.2, "draws": 1000}
    for seed in range(4):
        assert answer("distribution", **fields, seed=seed).counts[0] == pytest.approx(300, abs=50)
