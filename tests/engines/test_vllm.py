"""The real vLLM, on the CPU, against the transformers engine."""

import ipaddress
import json
import os
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest
import torch

import playground
from playground.engines.batcher import Batcher
from playground.engines.causal import CausalEngine
from playground.engines.vllm import VllmEngine, engine_arguments, environment
from playground.errors import PlaygroundError
from tests.backends import needs
from tests.engines import vllm_on_cpu
from tests.engines.architectures import VOCAB, assert_same, tiny

TEXT = list(range(3, 90))
contacted: list[str] = []

# Triton reads the variable when transformers first imports it, and vLLM then alters torch for the whole process.
needs_vllm = needs("vllm", ready=os.environ.get("TRITON_INTERPRET") == "1")


def start(folder, **arguments):
    arguments = vllm_on_cpu.ARGUMENTS | {"skip_tokenizer_init": True} | arguments
    return VllmEngine(str(folder), revision=None, dtype="float32", trust_remote_code=False, arguments=arguments)


def note_address(event, arguments):
    if event in ("socket.connect", "socket.bind") and isinstance(arguments[1], tuple):
        contacted.append(arguments[1][0])


def saved(family, folder):
    model = tiny(family, head_dim=32)  # vLLM's smallest
    model.save_pretrained(folder)
    return CausalEngine(model)


@pytest.fixture(scope="module")
def installed():
    sys.addaudithook(note_address)
    vllm_on_cpu.install()


@needs_vllm
@pytest.mark.usefixtures("installed")
class TestATinyModel:
    @pytest.fixture(scope="class")
    @staticmethod
    def engines(tmp_path_factory):
        folder = tmp_path_factory.mktemp("qwen3")
        oracle = saved("qwen3", folder)
        with closing(start(folder)) as engine:
            yield engine, oracle

    @pytest.mark.parametrize(
        ("sequences", "last"),
        [
            ([TEXT], None),
            ([TEXT, [5], TEXT, TEXT[:40]], None),
            ([TEXT, [7, 8, 9], [*TEXT[:-2], 4]], [3, 3, 2]),
            ([TEXT[::-1]], [len(TEXT)]),
            ([TEXT, [7, 8]], [0, 1]),
            ([(TEXT * 3)[:255]], None),
            ([], None),
        ],
        ids=["one", "repeats", "several rows", "every row", "no rows", "a full context", "nothing"],
    )
    def test_it_gives_the_raw_logits_of_the_whole_vocabulary(self, engines, sequences, last):
        engine, oracle = engines
        assert (engine.vocab_size, engine.context_length) == (VOCAB, 255)
        assert_same(engine.logits(sequences, last), oracle.logits(sequences, last))

    def test_a_known_prefix_is_not_read_again(self, engines):
        engine, _ = engines
        text, before = [11, *TEXT], engine.reused_tokens
        engine.logits([text])
        assert engine.reused_tokens == before
        engine.logits([[*text, 4]])
        assert engine.reused_tokens == before + 64  # two whole blocks

    @pytest.mark.parametrize(("ids", "last"), [([], 1), ([VOCAB], 1), ([-1], 1), ([4] * 256, 1), ([4], 2)])
    def test_bad_input_never_reaches_vllm(self, engines, ids, last):
        with pytest.raises(PlaygroundError, match=r"tokens at once|token id must|last must"):
            engines[0].logits([ids], [last])

    def test_many_runs_share_it_through_the_batcher(self, engines):
        engine, oracle = engines
        texts = [TEXT[shift:] for shift in range(6)]
        with closing(Batcher(engine)) as batcher, ThreadPoolExecutor(6) as runs:
            rows = list(runs.map(lambda text: batcher.logits([text], [2]), texts))
        assert_same(torch.cat(rows), oracle.logits(texts, [2] * 6))

    def test_a_failed_step_fails_one_call_and_the_next_works(self, engines, monkeypatch):
        engine, oracle = engines
        with monkeypatch.context() as patch:
            patch.setattr("vllm._cpu_ops.cpu_attention_with_kv_cache", lambda **_: 1 / 0)
            with pytest.raises(PlaygroundError, match="will restart"):
                engine.logits([TEXT[5:]])
        assert_same(engine.logits([TEXT[5:]]), oracle.logits([TEXT[5:]]))

    def test_it_names_no_address_but_loopback(self, engines):
        from vllm.utils.network_utils import get_ip

        assert all(ipaddress.ip_address(address).is_loopback for address in [*contacted, get_ip()])

    def test_a_closed_engine_says_so(self, engines):
        engines[0].close()
        with pytest.raises(PlaygroundError, match="unloaded"):
            engines[0].logits([TEXT])


@needs_vllm
@pytest.mark.usefixtures("installed")
class TestTheModelFilesArguments:
    def test_a_misspelt_one_is_named(self, tmp_path):
        saved("llama", tmp_path)
        with pytest.raises(PlaygroundError, match="max_model_length"):
            start(tmp_path, max_model_length=100)

    def test_those_for_several_machines_are_ones_that_vllm_takes(self):
        from vllm import EngineArgs

        given = {"tensor_parallel_size": 8, "pipeline_parallel_size": 2, "distributed_executor_backend": "ray"}
        taken = EngineArgs(**engine_arguments(".", None, "bfloat16", False, given))
        assert {name: getattr(taken, name) for name in given} == given


REQUESTS = {
    "sample": {"kind": "sample", "prompt": "The capital of France is", "max_new_tokens": 6, "n": 2},
    "chat": {"kind": "sample", "messages": [{"role": "user", "content": "What is 2 + 2?"}], "max_new_tokens": 6},
    "beam": {"kind": "beam", "prompt": "The Eiffel Tower is", "max_new_tokens": 4, "num_return_sequences": 4},
    "score": {"kind": "score", "prompts": ["The largest US city is"], "candidates": [" New York City", " Boston"]},
}


def assert_alike(found, expected, path="trace"):
    """Equal but for rounding, and for sentences that quote a rounded number."""
    if isinstance(expected, dict):
        assert found.keys() == expected.keys(), path
        for key in expected.keys() - {"reason", "why"}:
            assert_alike(found[key], expected[key], f"{path}.{key}")
    elif isinstance(expected, list):
        for place, pair in enumerate(zip(found, expected, strict=True)):
            assert_alike(*pair, f"{path}[{place}]")
    else:
        assert found == (pytest.approx(expected, abs=5e-4) if isinstance(expected, float) else expected), path


@needs_vllm
@pytest.mark.usefixtures("installed")
def test_every_kind_of_run_leaves_the_same_trace_on_real_weights(host):
    model = {"source": "HuggingFaceTB/SmolLM2-135M-Instruct", "kind": "causal"}
    host.write("on-vllm", **model, engine="vllm", engine_arguments=vllm_on_cpu.ARGUMENTS)
    host.write("on-transformers", **model, engine="transformers")
    for name, request in REQUESTS.items():
        found, expected = (playground.run(request | {"model": f"on-{engine}"}) for engine in ("vllm", "transformers"))
        assert (found.model.engine, expected.model.engine) == ("vllm", "transformers")
        assert found.steps or name == "score"
        for part in ("outputs", "steps"):
            assert_alike(json.loads(found.to_json())[part], json.loads(expected.to_json())[part], f"{name}.{part}")


@pytest.mark.parametrize(("gpus", "given", "chosen"), [(0, {}, 1), (2, {}, 2), (4, {}, 4), (6, {}, 2), (4, 1, 1)])
def test_tensor_parallelism_takes_the_gpus_that_the_heads_divide_among(gpus, given, chosen, tmp_path, monkeypatch):
    tiny("llama").config.save_pretrained(tmp_path)  # four heads
    monkeypatch.setattr(torch.cuda, "device_count", lambda: gpus)
    given = {"tensor_parallel_size": given} if given else {}
    assert engine_arguments(str(tmp_path), None, "float32", False, given)["tensor_parallel_size"] == chosen


def test_an_argument_that_would_change_the_logits_is_refused():
    with pytest.raises(PlaygroundError, match="logprobs_mode"):
        engine_arguments("model", None, "float32", False, {"logprobs_mode": "raw_logprobs"})


def test_one_machine_keeps_to_loopback_and_a_cluster_does_not():
    assert environment({})["VLLM_HOST_IP"] == "127.0.0.1"
    assert "VLLM_HOST_IP" not in environment({"distributed_executor_backend": "ray"})


def test_without_vllm_the_message_says_how_to_install_it(monkeypatch):
    monkeypatch.setitem(sys.modules, "vllm", None)
    monkeypatch.setattr("os.environ", {})
    with pytest.raises(PlaygroundError, match=r"pip install .*\[vllm\]"):
        start("model", tensor_parallel_size=1)
