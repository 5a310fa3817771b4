"""The seconds asked of ZeroGPU, against the passes that tiny models really make."""

import pytest

import playground
from playground.runs.requests import parse
from playground.runs.service import gpu_time

PRELOADED = {"qwen3-0.6b": 1_200_000_000}
CHAT = {"kind": "sample", "model": "qwen3-0.6b", "messages": [{"role": "user", "content": "Hello"}]}
LONG = {"kind": "sample", "prompt": "the", "max_new_tokens": 120, "force": dict.fromkeys(range(120), 70)}


def asked(request, models=PRELOADED, **options):
    return gpu_time.overhead(sum(models.values())) + gpu_time.run_limits(parse(request), models, **options)[0]


@pytest.mark.parametrize(
    "request_",
    [
        LONG,
        {"kind": "beam", "prompt": "the", "max_new_tokens": 100, "early_stopping": False, "length_penalty": 3},
        {"kind": "infill", "prefix": "the", "missing_tokens": 48, "steps": 2, "check_clashes": True},
        {"kind": "continue", "prompt": "the", "max_new_tokens": 90, "window": 32, "allow_eos": False},
        {"kind": "score", "prompts": ["the"] * 40, "candidates": [" cat", " dog"], "block_size": 1},
        {"kind": "compare", "runs": {"a": LONG}, "seeds": [1, 2]},
    ],
    ids=lambda request: request["kind"],
)
def test_a_run_is_allowed_enough_for_its_passes_and_not_many_times_more(host, request_):
    host.offer("smollm2-135m", "llama")
    host.offer("modernbert", "bert")
    passes = playground.run(request_).stats.forward_passes * gpu_time.PASS_SECONDS
    on_the_card = {"": 10**9}  # The default model, which these requests do not name.
    allowed = gpu_time.run_limits(parse(request_), on_the_card)[0] - gpu_time.FIRST_PASS_SECONDS
    assert passes <= allowed <= 4 * passes


def test_an_anonymous_visitor_can_chat_at_full_length_until_most_of_their_two_minutes_are_spent():
    assert 1.5 * asked({"kind": "distribution", "model": "qwen3-0.6b", "prompt": "the"}) < 1.5 * asked(CHAT) < 45


def test_the_largest_request_is_within_an_anonymous_visitors_quota():
    assert 1.5 * asked(CHAT | {"n": 8, "max_new_tokens": 2048}) <= 120


def test_a_large_model_slows_its_own_runs_and_every_cold_start():
    models = PRELOADED | {"large": 10**10}
    assert asked(CHAT) < asked(CHAT, models) < asked(CHAT | {"model": "large"}, models)


def test_a_small_model_in_the_same_call_is_given_longer_since_it_stays_on_the_cpu():
    guided = CHAT | {"amateur_model": "small", "guidance_scale": 2, "max_new_tokens": 50}
    assert asked(guided) > asked(guided, PRELOADED | {"small": 1})


def test_a_first_call_has_time_to_compile_but_never_outlasts_the_longest_call():
    assert (asked(CHAT), asked(CHAT, compiled=False)) == (28, 53)
    assert asked(CHAT | {"max_new_tokens": 1024}, compiled=False) == gpu_time.LONGEST_CALL


def test_a_comparison_needs_the_kernels_of_each_of_its_runs():
    runs = {"a": CHAT | {"model": "large"}, "b": {"kind": "beam", "prompt": "the", "model": "small"}}
    assert gpu_time.uses(parse({"kind": "compare", "runs": runs})) > {("large", "sample"), ("small", "beam")}
