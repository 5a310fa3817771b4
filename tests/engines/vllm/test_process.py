"""The process around vLLM. A stand-in for `LLM` starts at once, where the real one of `test_vllm` takes a while."""

import os
import signal
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from types import SimpleNamespace

import numpy as np
import psutil
import pytest

from playground.engines.vllm import engine as vllm
from playground.engines.vllm import process as vllm_process
from playground.engines.vllm.process import VllmFailure
from playground.engines.vllm.rows import one_token_each
from playground.errors import PlaygroundError
from tests.backends import needs

pytestmark = needs("vllm")

STAND_IN = """
from unittest.mock import Mock

def LLM(**arguments):
    print("loading")
    return Mock(model_config=Mock(max_model_len=9, get_vocab_size=lambda: 5))
"""


# These run in the other process.
def variable(llm, name):
    return os.environ.get(name)


def own_id(llm):
    return os.getpid()


def echo_as_rows(llm, prompts):
    return np.array([prompt.ids * 5 for prompt in prompts], dtype=np.float32)


def salts_as_rows(llm, prompts):
    """What vLLM would be sent as each prompt's salt."""
    sys.modules["vllm"].SamplingParams = dict
    requests = one_token_each(SimpleNamespace(generate=lambda requests, *_, **__: requests), prompts)
    return np.array([[float(request["cache_salt"])] * 5 for request in requests], dtype=np.float32)


def die(llm):
    os.kill(os.getpid(), signal.SIGKILL)


def hang_with_a_worker(llm, note):
    worker = subprocess.Popen([sys.executable, "-c", "import time; time.sleep(600)"])
    note.with_suffix(".new").write_text(str(worker.pid))
    note.with_suffix(".new").rename(note)
    time.sleep(600)


@pytest.fixture(autouse=True)
def stand_in(tmp_path, monkeypatch):
    (tmp_path / "vllm.py").write_text(STAND_IN)
    monkeypatch.syspath_prepend(tmp_path)


@pytest.fixture
def start():
    started = []

    def start(**arguments):
        started.append(vllm._start({"model": "model", **arguments}))
        return started[-1]

    yield start
    for process in started:
        process.stop()


def engine_with(**arguments):
    arguments["tensor_parallel_size"] = 1
    return vllm.VllmEngine("model", dtype="float32", trust_remote_code=False, arguments=arguments)


def has_ended(pid):
    _, alive = psutil.wait_procs([each for each in psutil.process_iter() if each.pid == pid], timeout=5)
    return all(each.status() == psutil.STATUS_ZOMBIE for each in alive)


def test_each_model_gets_variables_of_its_own_and_the_hosts_win(start, monkeypatch):
    monkeypatch.delenv("VLLM_HOST_IP", raising=False)
    monkeypatch.setenv("DO_NOT_TRACK", "true")
    alone, cluster = start(), start(distributed_executor_backend="ray")
    assert [process.call(variable, "VLLM_HOST_IP") for process in (alone, cluster)] == ["127.0.0.1", None]
    assert alone.call(variable, "DO_NOT_TRACK") == "true"


def test_what_vllm_prints_stays_out_of_standard_output(start, capfd):
    start().stop()
    printed = capfd.readouterr()
    assert (printed.out, "loading" in printed.err) == ("", True)


def test_a_process_that_is_killed_fails_the_call(start):
    with pytest.raises(VllmFailure, match="its process ended"):
        start().call(die)


def test_stopping_ends_a_call_that_hangs_and_its_workers(start, tmp_path, monkeypatch):
    monkeypatch.setattr(vllm_process, "_SECONDS_TO_SHUT_DOWN", 0.1)
    process, note = start(), tmp_path / "worker"
    child = process.call(own_id)
    with ThreadPoolExecutor(1) as caller:
        call = caller.submit(process.call, hang_with_a_worker, note)
        while not note.exists() and not call.done():
            time.sleep(0.02)
        process.stop()
        assert isinstance(call.exception(), VllmFailure)
    assert has_ended(child)
    assert has_ended(int(note.read_text()))


def test_a_tap_that_raises_in_its_trial_leaves_the_plain_way_working(monkeypatch, caplog):
    monkeypatch.setattr(vllm, "through_logprobs", echo_as_rows)
    monkeypatch.setattr(vllm, "through_tap", die)  # It takes no prompts, so calling it raises.
    with closing(engine_with()) as engine:
        assert engine.logits([[3], [1]]).tolist() == [[3] * 5, [1] * 5]
    assert caplog.text.count("failed its trial") == 1


def test_each_visitors_prompt_goes_to_vllm_with_its_own_salt_even_if_the_text_is_the_same(monkeypatch):
    monkeypatch.setattr(vllm, "through_logprobs", salts_as_rows)
    with closing(engine_with(masked_token_ids=[1])) as engine:
        assert engine.logits([[3]] * 3, visitors=["7", "8", "7"])[:, 0].tolist() == [7, 8, 7]


def test_an_engine_that_is_closed_while_it_restarts_leaves_no_process(start, monkeypatch):
    with closing(engine_with(masked_token_ids=[1])) as engine:  # With masked tokens there is no trial.
        with pytest.raises(PlaygroundError, match="will restart"):  # The stand-in cannot generate.
            engine.logits([[1]])
        restarted = start()
        child = restarted.call(own_id)
        monkeypatch.setattr(vllm, "_start", lambda arguments: engine.close() or restarted)
        with pytest.raises(PlaygroundError, match="unloaded"):
            engine.logits([[1]])
        assert has_ended(child)
