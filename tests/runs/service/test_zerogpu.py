"""The real `spaces` package forks the worker and pickles both ways. Only its scheduler and its GPU are stood in for."""

import json
import logging
import multiprocessing
import os
import socket
import subprocess
import sys
import threading
import tomllib
import types
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import gradio
import pytest
import spaces.zero
import torch

from playground.engines.loading.catalogue import catalogue
from playground.engines.loading.registry import registry
from playground.engines.sharing.cores import forward_pass
from playground.errors import PlaygroundError
from playground.lessons.shelf import lessons
from playground.paths import MODELS
from playground.processes import python_process
from playground.runs.requests import parse
from playground.runs.service import gpu_time, run, zerogpu
from playground.runs.service.caller import Caller
from playground.runs.service.rows import ROWS, RowMissing
from playground.ui.menu import Menu
from playground.ui.openers import TABS, opener

LARGE = {"parameters": 600_000_000}
CAT = {"model": "qwen3-0.6b", "prompt": "the cat"}
SAMPLE = {"kind": "sample", **CAT, "max_new_tokens": 8}
SMALL = SAMPLE | {"model": "smollm2-135m"}
REQUESTS = [
    SAMPLE | {"n": 2},
    {"kind": "distribution", **CAT, "prompt": "the cat sat", "top_k": 5},
    {"kind": "beam", **CAT, "max_new_tokens": 4},
    {
        "kind": "decided",
        **CAT,
        "preset": "raw",
        "top_k": 2,
        "max_new_tokens": 2,
        "answer": "whole",
        "continuations": 80,
    },
    {"kind": "infill", "model": "large-filler", "prefix": "the", "suffix": "sat"},
    {"kind": "continue", "model": "large-filler", "prompt": "the", "max_new_tokens": 4},
    {"kind": "score", "model": "qwen3-0.6b", "prompts": ["the"], "candidates": [" cat", " dog"]},
    {"kind": "search", **CAT, "max_new_tokens": 3, "budget": 6},
]
MIXED = [
    {"kind": "speculate", **CAT, "draft": "smollm2-135m", "max_new_tokens": 6, "time_plain": False},
    SAMPLE | {"amateur_model": "smollm2-135m", "guidance_scale": 1.5},
    SMALL | {"amateur_model": "qwen3-0.6b", "guidance_scale": 1.5},
    {"kind": "compare", "runs": {"small": SMALL, "large": SAMPLE}},
    {"kind": "compare", "runs": {"gaps": {"kind": "continue", "prompt": "the", "max_new_tokens": 4}}}
    | {"judge": "qwen3-0.6b"},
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
    host.offer("qwen3-0.6b", "llama", **LARGE)
    host.offer("large-filler", "bert", **LARGE)
    (host.offer("broken", "llama") / "config.json").unlink()
    monkeypatch.setenv("PLAYGROUND_ZEROGPU_MODELS", "qwen3-0.6b, large-filler, broken")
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
    assert set(catalogue().entries) == {"smollm2-135m", "modernbert", "qwen3-0.6b", "large-filler"}


def test_with_no_setting_every_lesson_and_opener_has_its_models_and_none_is_metered(scheduler, host, hub, monkeypatch):
    monkeypatch.delenv("PLAYGROUND_ZEROGPU_MODELS")
    for file in MODELS.glob("*.toml"):  # The shipped files, with tiny weights.
        keys = {key: tomllib.loads(file.read_text()).get(key, True) for key in ("kind", "parameters", "preload")}
        folder = "./modernbert" if keys["kind"] == "masked" else "./smollm2-135m"
        host.write(file.stem, **keys | {"source": folder, "kind": keys["kind"].replace("encoder-decoder", "causal")})
    zerogpu.prepare()
    assert zerogpu.metered_models() == ["large-filler", "qwen3-0.6b"]
    assert "gemma4-e2b" not in catalogue().entries
    assert hub.requests == []

    requests = [parse(opener(tab)) for tab in TABS]
    for lesson in lessons().values():
        requests += [lesson.request, lesson.start, lesson.solution]
    roles = [role for it in requests for each in (it, *it.inner_requests()) for role in each.models().values()]
    assert {role.name for role in roles if role.name} <= set(catalogue().entries)
    assert not any(map(zerogpu.is_metered, requests))


def test_only_chat_starts_on_the_large_model_and_the_menu_says_what_it_costs(space):
    menu = Menu.of_catalogue()
    assert (menu.causal.first, menu.chat.first, menu.chat_tab.first) == ("smollm2-135m", "smollm2-135m", "qwen3-0.6b")
    assert [name for label, name in menu.causal.choices if "quota" in label] == ["qwen3-0.6b"]
    assert Menu.of_catalogue(["smollm2-135m"]).chat_tab.first == "smollm2-135m"


def test_small_models_the_defaults_and_a_large_models_tokenizer_cost_no_call(space):
    for request in REQUESTS:
        assert finish(request | {"model": None}).model.precision == "fp32"
    assert finish({"kind": "compare", "runs": {"small": SMALL}, "judge": "smollm2-135m"}).complete
    assert finish({"kind": "detect", "model": "qwen3-0.6b", "text": "the cat sat on the mat"}).complete
    assert space.calls == []


def written(trace):
    return [it.text for it in (trace.steps if trace.request.kind == "compare" else trace.outputs)]


def test_a_request_with_a_small_and_a_large_model_is_one_call(space):
    expected = [written(run.run_to_end(parse(request), Caller())) for request in MIXED]
    assert [written(finish(request)) for request in MIXED] == expected
    assert len(space.calls) == len(MIXED)


def test_a_large_second_model_and_a_search_for_a_loops_end_are_one_call_each(space):
    two = {"kind": "text", "model": "smollm2-135m", "other_model": "qwen3-0.6b", "text": "the cat"}
    stuck = SAMPLE | {"kind": "unloop", "preset": "greedy", "logit_bias": {70: 9}, "max_new_tokens": 14}
    for calls, request in enumerate([two, stuck], 1):
        assert finish(request).chosen() == run.run_to_end(parse(request), Caller()).chosen()
        assert len(space.calls) == calls


def test_a_worker_that_is_forked_in_the_middle_of_a_small_models_run_can_use_that_model(space, monkeypatch):
    look = {"kind": "distribution", **CAT, "model": "smollm2-135m", "preset": "raw"}
    mixed = look | {"amateur_model": "qwen3-0.6b", "guidance_scale": 1.5}
    expected = run.run_to_end(parse(mixed), Caller()).outputs[0].probs
    [small] = [loaded for loaded in registry().resident() if loaded.name == "smollm2-135m"]
    server, asked, forked = os.getpid(), threading.Event(), threading.Event()

    def held_up(*arguments, logits=small.model.logits):
        if os.getpid() == server:
            asked.set()
            forked.wait(60)
        return logits(*arguments)

    monkeypatch.setattr(small.model, "logits", held_up)
    with ThreadPoolExecutor() as threads:
        on_the_cpu = threads.submit(finish, look, "bob")
        assert asked.wait(60)
        # Not by way of `events`, whose first look in the cache would wait for the other run before Python 3.12.
        *_, trace = zerogpu._relay._borrow_gpu(parse(mixed), Caller())
        forked.set()
        assert on_the_cpu.result().complete
    assert trace.outputs[0].probs == pytest.approx(expected, abs=1e-5)


def test_a_fork_waits_for_the_end_of_a_pass(space):
    cpu, passing, began = torch.device("cpu"), [True], threading.Event()

    def one_pass():
        with forward_pass(cpu):
            began.set()
            threading.Event().wait(0.2)  # A fork that did not wait would come meanwhile.
            passing.clear()

    threading.Thread(target=one_pass).start()
    assert began.wait(60)
    worker = multiprocessing.get_context("fork").Process(target=lambda: os._exit(len(passing)))
    worker.start()
    worker.join(60)
    assert worker.exitcode == 0
    assert finish(SMALL).complete


def test_a_worker_keeps_open_no_connection_and_no_pipe_that_the_server_closes(space):
    with (
        socket.create_server(("127.0.0.1", 0)) as server,
        socket.create_connection(server.getsockname(), timeout=60) as client,
        python_process(["-c", "import sys; sys.stdin.read()"], stdin=subprocess.PIPE) as reader,
    ):
        with server.accept()[0]:
            assert finish(SAMPLE).complete
        assert client.recv(1) == b""
        reader.communicate(timeout=60)
        assert reader.returncode == 0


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
    look = {"kind": "distribution", **CAT, "preset": "raw"}
    for step in range(len(output.token_ids)):
        for caller in ({}, {"cached_only": True}):
            request = look | {"generated": output.token_ids[:step], "top_k": step + 1}
            assert finish(request, **caller).outputs[0].kept == step + 1
    with pytest.raises(RowMissing):
        finish(look | {"prompt": "something new"}, cached_only=True)
    assert len(space.calls) == 1


def test_the_rows_that_a_worker_brings_back_answer_only_their_visitor(space):
    finish(SAMPLE)
    look = {"kind": "distribution", **CAT}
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

    [masked] = [loaded for loaded in registry().resident() if loaded.name == "large-filler"]
    monkeypatch.setattr(masked.model, "logits", too_large)
    with pytest.raises(PlaygroundError, match=r"^The model ran out of memory\.$"):
        finish(next(it for it in REQUESTS if it["kind"] == "infill"))
    assert finish(SAMPLE).complete


def test_a_spent_quota_is_one_line_that_offers_a_small_model_which_still_runs(space):
    space.refusal = gradio.Error("Try again\nin 2:00:00", title="ZeroGPU quota exceeded")
    with pytest.raises(PlaygroundError) as refusal:
        finish(SAMPLE)
    assert str(refusal.value) == "ZeroGPU quota exceeded: Try again in 2:00:00. The model smollm2-135m needs no quota."
    assert finish(SMALL).complete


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
    requests = [*REQUESTS, *MIXED[:3], SMALL]
    space = {"SPACES_ZERO_GPU": "true", "SPACES_ZERO_DEVICE_API_URL": "never called"}
    command = [sys.executable, "-m", "tests.runs.service.emulated_space", json.dumps(requests)]
    done = subprocess.run(
        command, env=os.environ | space, cwd=Path(__file__).parents[3], capture_output=True, text=True
    )
    assert done.stdout.splitlines() == [
        *("large-filler cuda bf16", "modernbert cpu fp32", "qwen3-0.6b cuda bf16", "smollm2-135m cpu fp32"),
        *(f"{it['kind']} {'cpu' if it['model'] == 'smollm2-135m' else 'cuda'}" for it in requests),
        "on the server's own threads cpu",
        "slider qwen3-0.6b torch",
    ], done.stderr
