"""The real `spaces` package forks the worker and pickles both ways. Only its scheduler and its GPU are stood in for."""

import json
import logging
import multiprocessing
import os
import subprocess
import sys
import types
from pathlib import Path

import gradio
import pytest
import spaces.zero

from playground.engines.loading.catalogue import catalogue
from playground.engines.loading.registry import registry
from playground.errors import PlaygroundError
from playground.lessons import lesson_cards
from playground.runs.requests import parse
from playground.runs.service import gpu_time, run, zerogpu
from playground.runs.service.caller import Caller
from playground.runs.service.rows import ROWS, RowMissing

SAMPLE = {"kind": "sample", "prompt": "the cat", "max_new_tokens": 8}
REQUESTS = [
    SAMPLE | {"n": 2},
    {"kind": "distribution", "prompt": "the cat sat", "top_k": 5},
    {"kind": "beam", "prompt": "the cat", "max_new_tokens": 4},
    {"kind": "infill", "prefix": "the", "suffix": "sat"},
    {"kind": "continue", "prompt": "the", "max_new_tokens": 4},
    {"kind": "score", "prompts": ["the"], "candidates": [" cat", " dog"]},
]


def finish(request, visitor="ann", **caller):
    return list(zerogpu.events(parse(request), Caller(visitor=visitor, **caller)))[-1]


class Scheduler:
    """Lends the same idle GPU each time, and notes the seconds asked for."""

    def __init__(self):
        self.calls, self.refusal, self.quota = [], None, 120

    def __call__(self, duration, **_):
        if self.refusal:
            raise self.refusal
        if duration.seconds > self.quota:
            words = f"You have exceeded your ZeroGPU quota ({duration.seconds}s requested vs. {self.quota}s left)."
            raise gradio.Error(words, title="ZeroGPU quota exceeded")
        self.calls.append(duration.seconds)
        return types.SimpleNamespace(allowToken="", nvidiaIndex=0, nvidiaUUID="", idle=True)


@pytest.fixture
def models(host, monkeypatch):
    host.offer("smollm2-135m", "llama")
    host.offer("modernbert", "bert")
    (host.offer("broken", "llama") / "config.json").unlink()
    monkeypatch.setenv("PLAYGROUND_ZEROGPU_MODELS", "smollm2-135m, broken")
    ROWS.clear()


@pytest.fixture
def scheduler(models, monkeypatch):
    no_gpu = types.ModuleType("spaces.zero.torch")
    vars(no_gpu).update(dict.fromkeys(["unpatch", "init", "size", "move", "enter_mode"], lambda *_, **__: 0))
    monkeypatch.setitem(sys.modules, no_gpu.__name__, no_gpu)
    monkeypatch.setattr(spaces.zero, "torch", no_gpu, raising=False)
    monkeypatch.setattr("spaces.config.Config.zero_gpu", True)
    monkeypatch.setattr("spaces.zero.client.schedule", scheduler := Scheduler())
    for call in ("allow", "release"):
        monkeypatch.setattr(f"spaces.zero.client.{call}", lambda *_, **__: None)
    monkeypatch.setenv("SPACES_ZERO_GPU", "true")
    monkeypatch.setenv("PLAYGROUND_KERNELS", "auto")
    monkeypatch.setattr(zerogpu, "_relay", None)
    others = set(multiprocessing.active_children())
    yield scheduler
    for worker in set(multiprocessing.active_children()) - others:
        worker.kill()


@pytest.fixture
def space(scheduler):
    zerogpu.prepare()
    return scheduler


def test_off_zerogpu_nothing_changes(models):
    zerogpu.prepare()
    assert (registry().resident(), registry().threads) == ([], True)
    assert finish(SAMPLE).complete


def test_the_menu_holds_the_chosen_models_that_loaded_and_the_defaults(space):
    assert set(catalogue().entries) == {loaded.name for loaded in registry().resident()}
    assert set(catalogue().entries) == {"smollm2-135m", "modernbert"}


def test_unless_the_host_names_models_only_the_defaults_the_lessons_and_the_hosts_own_are_loaded(
    scheduler, host, hub, monkeypatch
):
    monkeypatch.delenv("PLAYGROUND_ZEROGPU_MODELS")
    host.offer("qwen3-0.6b", "qwen3")
    host.offer("mine", "llama")
    host.offer("spare", "llama", preload=False)
    zerogpu.prepare()
    assert set(catalogue().entries) == {"smollm2-135m", "modernbert", "qwen3-0.6b", "mine"}
    assert hub.requests == []
    lacking = {name for card in lesson_cards() for name in card.models} - set(catalogue().entries)
    assert lacking == {"smollm2-360m", "t5-small"}  # as docs/hosting.md says


def test_zerogpu_refuses_another_device(scheduler, monkeypatch):
    monkeypatch.setenv("PLAYGROUND_DEVICE", "cpu")
    with pytest.raises(PlaygroundError, match="PLAYGROUND_DEVICE must be auto or cuda"):
        zerogpu.prepare()


def test_each_kind_takes_one_call_in_another_process_and_gives_the_usual_trace(space, monkeypatch):
    def steady(trace):
        """Floats apart from the rest: a worker has one thread, and so rounds its sums differently."""
        floats = []
        rest = json.loads(trace.model_dump_json(exclude={"stats": {"latency_ms"}}), parse_float=floats.append)
        return rest, [float(number) for number in floats]

    expected = [steady(run.run_to_end(parse(request), Caller())) for request in REQUESTS]
    ROWS.clear()
    web_process = os.getpid()
    for loaded in registry().resident():
        if loaded.entry.kind == "causal":
            loaded.model.forget()  # A warm cache changes the shapes of the passes, and so the rounding.

        def only_in_a_worker(*arguments, logits=loaded.model.logits):
            assert os.getpid() != web_process
            return logits(*arguments)

        monkeypatch.setattr(loaded.model, "logits", only_in_a_worker)
    for request, (rest, floats) in zip(REQUESTS, expected, strict=True):
        assert steady(finish(request)) == (rest, pytest.approx(floats, rel=1e-5, abs=1e-5))
    assert len(space.calls) == len(REQUESTS)
    assert max(space.calls) < 15 + gpu_time.COMPILE_SECONDS


def test_a_call_has_time_to_compile_until_one_of_its_model_and_kind_has_run_to_its_end(space, monkeypatch):
    with monkeypatch.context() as cut_short:
        cut_short.setattr(gpu_time, "run_limits", lambda *_, **__: [0])
        assert not finish(ENDLESS).complete
    beam = REQUESTS[2]
    for request in (SAMPLE | {"prompt": "a"}, SAMPLE | {"prompt": "b"}, beam | {"prompt": "c"}, beam | {"prompt": "d"}):
        assert finish(request).complete
    _, first_sample, second_sample, first_beam, second_beam = space.calls
    assert first_sample - second_sample == first_beam - second_beam == 25
    assert second_sample < 15


def test_a_comparison_of_many_runs_is_one_call(space):
    trace = finish({"kind": "compare", "runs": {"warm": SAMPLE, "cold": SAMPLE | {"temperature": 0}}})
    assert (len(trace.outputs), len(space.calls)) == (2, 1)


def test_a_slider_and_a_click_on_any_step_cost_no_call(space):
    output = finish(SAMPLE).outputs[0]
    look = {"kind": "distribution", "prompt": "the cat", "preset": "raw"}
    for step in range(len(output.token_ids)):
        for caller in ({}, {"cached_only": True}):
            request = look | {"generated": output.token_ids[:step], "top_k": step + 1}
            assert finish(request, **caller).outputs[0].kept == step + 1
    with pytest.raises(RowMissing):
        finish(look | {"prompt": "something new"}, cached_only=True)
    assert len(space.calls) == 1


def test_the_rows_that_a_worker_brings_back_answer_only_their_visitor(space):
    finish(SAMPLE)
    look = {"kind": "distribution", "prompt": SAMPLE["prompt"]}
    with pytest.raises(RowMissing):
        finish(look, "bob", cached_only=True)
    assert finish(look, "bob").stats.forward_passes == 1
    assert len(space.calls) == 2


def test_toys_cost_no_call(space):
    assert finish({"kind": "distribution", "probs": [0.5, 0.3, 0.2], "top_k": 2}).outputs[0].kept == 2
    assert finish({"kind": "sample", "table": "The: dog 1", "prompt": "The"}).outputs[0].text.strip() == "dog"
    assert space.calls == []


@pytest.mark.parametrize(
    ("change", "field"),
    [({"model": "gpt2"}, "model"), ({"precision": "bf16"}, "precision"), ({"force": {0: 10**6}}, "force")],
)
def test_a_refusal_costs_no_call(space, change, field):
    with pytest.raises(PlaygroundError, match=field):
        finish(SAMPLE | change)
    assert space.calls == []


def test_a_refusal_in_the_worker_keeps_its_words_and_the_next_request_runs(space, monkeypatch):
    def too_large(ids):
        raise PlaygroundError("The model ran out of memory.")

    [masked] = [loaded for loaded in registry().resident() if loaded.name == "modernbert"]
    monkeypatch.setattr(masked.model, "logits", too_large)
    with pytest.raises(PlaygroundError, match=r"^The model ran out of memory\.$"):
        finish(REQUESTS[3])
    assert finish(SAMPLE).complete


def test_a_spent_quota_is_one_line(space):
    space.refusal = gradio.Error("Try again\nin 2:00:00", title="ZeroGPU quota exceeded")
    with pytest.raises(PlaygroundError, match=r"^ZeroGPU quota exceeded: Try again in 2:00:00$"):
        finish(SAMPLE)


ENDLESS = SAMPLE | {"max_new_tokens": 2000, "force": dict.fromkeys(range(2000), 70)}
STOPPED = ["Stopped after 0 seconds on the GPU, the time reserved for it."]


def test_stop_reaches_the_worker_and_keeps_the_steps_so_far(space, caplog):
    caller, events = Caller(), []
    with caplog.at_level(logging.INFO, "playground"):
        for event in zerogpu.events(parse(ENDLESS), caller):
            events.append(event)
            if len(events) == 3:
                caller.cancelled.set()
    trace = events[-1]
    assert not trace.complete
    assert 2 <= len(trace.outputs[0].token_ids) == len(events) - 2 < 2000
    assert [message.split()[-1] for message in caplog.messages] == ["outcome=cancelled"]
    assert finish(SAMPLE).complete


def test_stop_reaches_a_comparison_in_the_middle_of_its_first_run(space):
    caller, events = Caller(), []
    for event in zerogpu.events(parse({"kind": "compare", "runs": {"long": ENDLESS}}), caller):
        events.append(event)
        caller.cancelled.set()
    assert (events[-1].complete, events[-1].steps) == (False, [])
    assert not any("Stopped after" in notice for notice in events[-1].notices)


@pytest.mark.parametrize("endless", [ENDLESS, {"kind": "compare", "runs": {"long": ENDLESS}}])
def test_a_run_stops_itself_with_a_notice_before_its_time_is_up(space, monkeypatch, endless):
    monkeypatch.setattr(gpu_time, "run_limits", lambda *_, **__: [0])
    trace = finish(endless)
    assert (trace.complete, trace.notices[-1:]) == (False, STOPPED)


def test_a_visitor_with_too_little_quota_for_the_length_limit_still_gets_a_short_reply(space):
    short_reply = SAMPLE | {"max_new_tokens": 2000, "stop_token_ids": [70], "force": {3: 70}}
    finish(short_reply)
    space.quota = 15
    assert finish(short_reply).complete
    assert space.calls[0] == 60
    assert space.calls[1] <= 15
    space.quota = 3
    with pytest.raises(PlaygroundError, match=r"quota exceeded.*vs\. 3s left"):
        finish(short_reply)


def test_a_run_that_the_quota_cuts_short_says_so(space, monkeypatch):
    monkeypatch.setattr(gpu_time, "run_limits", lambda *_, **__: [50, 0])
    space.quota = 15
    assert "quota is nearly spent" in finish(ENDLESS).notices[-1]


def test_under_the_real_cuda_emulation_models_load_no_run_mixes_devices_and_a_slider_needs_no_cuda(models, host):
    host.offer("qwen3-0.6b", "qwen3")
    space = {"SPACES_ZERO_GPU": "true", "SPACES_ZERO_DEVICE_API_URL": "never called"}
    command = [sys.executable, "-m", "tests.runs.service.emulated_space", json.dumps(REQUESTS)]
    done = subprocess.run(
        command, env=os.environ | space, cwd=Path(__file__).parents[3], capture_output=True, text=True
    )
    assert done.stdout.splitlines() == [
        *(f"{name} cuda bf16" for name in ("modernbert", "qwen3-0.6b", "smollm2-135m")),
        *(f"{request['kind']} cuda" for request in REQUESTS),
        "slider qwen3-0.6b torch",
    ], done.stderr
