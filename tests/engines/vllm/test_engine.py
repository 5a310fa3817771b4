"""The real vLLM, on the CPU, against transformers."""

import ipaddress
import json
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import psutil
import pytest
import torch

import playground
from playground.engines.sharing.batcher import Batcher
from playground.engines.vllm.engine import VllmEngine, engine_arguments, environment
from playground.engines.vllm.rows import Prompt, one_token_each
from playground.errors import PlaygroundError
from tests.backends import needs
from tests.engines.architectures import VOCAB, assert_same, tiny, uncached
from tests.engines.vllm import vllm_on_cpu

TEXT = list(range(3, 90))

needs_vllm = needs("vllm")


def start(folder, **arguments):
    arguments = vllm_on_cpu.ARGUMENTS | {"skip_tokenizer_init": True} | arguments
    return VllmEngine(str(folder), dtype="float32", trust_remote_code=False, arguments=arguments)


def worker(name):
    return {"worker_cls": f"tests.engines.vllm.vllm_workers.{name}"}


def descendants():
    return set(psutil.Process().children(recursive=True))


def saved(family, folder, **changes):
    model = tiny(family, head_dim=32, **changes)  # vLLM's smallest
    model.save_pretrained(folder)
    return model


@pytest.fixture(scope="module")
def installed():
    with pytest.MonkeyPatch.context() as patch:
        for name, value in vllm_on_cpu.VARIABLES.items():
            patch.setenv(name, value)
        yield


@pytest.fixture
def no_logprobs(monkeypatch):
    """For a test that must not pass by falling back. Its engine must have started already."""
    monkeypatch.setattr("playground.engines.vllm.engine.through_logprobs", None)


@needs_vllm
@pytest.mark.usefixtures("installed")
class TestATinyModel:
    @pytest.fixture(scope="class")
    @staticmethod
    def engines(tmp_path_factory):
        folder = tmp_path_factory.mktemp("qwen3")
        oracle = saved("qwen3", folder)
        with closing(start(folder, max_num_batched_tokens=128)) as engine:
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
        ],
        ids=["one", "repeats", "several rows", "every row", "no rows", "a full context"],
    )
    @pytest.mark.parametrize("tapped", [True, False], ids=["tap", "logprobs"])
    def test_it_gives_the_raw_logits_of_the_whole_vocabulary(self, engines, sequences, last, tapped, monkeypatch):
        engine, oracle = engines
        monkeypatch.setattr(engine, "tapped", tapped)
        assert (engine.vocab_size, engine.context_length) == (VOCAB, 255)
        assert_same(engine.logits(sequences, last), uncached(oracle, sequences, last))

    def test_no_sequences_give_no_rows(self, engines):
        assert engines[0].logits([]).shape == (0, VOCAB)

    def test_rows_come_through_the_tap_even_when_vllm_splits_prompts_over_steps(self, engines, no_logprobs):
        engine, oracle = engines
        texts = [[20 + shift, *TEXT[shift:]] for shift in range(20)]  # more texts and tokens than a step takes
        assert_same(engine.logits(texts), uncached(oracle, texts))

    def test_a_known_prefix_is_read_again_only_for_another_visitor(self, engines):
        engine, _ = engines
        engine.logits([text := (11, *TEXT)], visitors=["ann"])
        outputs = engine.call(one_token_each, [Prompt((*text, 4), visitor) for visitor in ("ann", "bob")])
        assert [output.num_cached_tokens or 0 for output in outputs] == [64, 0]  # two whole blocks, and none

    @pytest.mark.parametrize(("ids", "last"), [([], 1), ([VOCAB], 1), ([-1], 1), ([4] * 256, 1), ([4], 2)])
    def test_bad_input_never_reaches_vllm(self, engines, ids, last):
        with pytest.raises(PlaygroundError, match=r"tokens at once|token id must|last must"):
            engines[0].logits([ids], [last])

    def test_many_runs_share_it_through_the_batcher(self, engines):
        engine, oracle = engines
        texts = [TEXT[shift:] for shift in range(6)]
        with closing(Batcher(engine)) as batcher, ThreadPoolExecutor(6) as runs:
            rows = list(runs.map(lambda text: batcher.logits([text], [2]), texts))
        assert_same(torch.cat(rows), uncached(oracle, texts, [2] * 6))

    def test_it_uses_no_address_but_loopback(self, engines):
        lines = [line for process in descendants() for line in process.net_connections()]
        addresses = [ipaddress.ip_address(end.ip) for line in lines for end in (line.laddr, line.raddr) if end]
        assert addresses
        assert all((getattr(address, "ipv4_mapped", None) or address).is_loopback for address in addresses)

    def test_a_closed_engine_says_so(self, engines):
        engines[0].close()
        with pytest.raises(PlaygroundError, match="unloaded"):
            engines[0].logits([TEXT])


@needs_vllm
@pytest.mark.usefixtures("installed")
def test_one_model_is_unharmed_while_another_fails_restarts_and_closes(tmp_path):
    oracles = saved("qwen3", tmp_path / "steady"), saved("llama", tmp_path / "fragile")
    expected = [uncached(oracle, [TEXT]) for oracle in oracles]
    with closing(start(tmp_path / "steady")) as steady:
        its_own = descendants()
        with closing(start(tmp_path / "fragile", **worker("FailsOnSevenTokens"))) as fragile:
            with ThreadPoolExecutor(2) as runs:
                assert_same(list(runs.map(lambda engine: engine.logits([TEXT]), [steady, fragile])), expected)
            with pytest.raises(PlaygroundError, match=r"^vLLM failed \(ZeroDivisionError\) and will restart"):
                fragile.logits([[9] * 7])
            assert_same(steady.logits([TEXT]), expected[0])
            assert_same(fragile.logits([TEXT]), expected[1])
        assert descendants() == its_own
        assert_same(steady.logits([TEXT]), expected[0])


@needs_vllm
@pytest.mark.usefixtures("installed")
def test_the_tap_reaches_a_model_that_is_split_over_two_workers(tmp_path, request):
    oracle, texts = saved("llama", tmp_path), [TEXT, [5], TEXT[:40]]
    with closing(start(tmp_path, tensor_parallel_size=2)) as engine:
        request.getfixturevalue("no_logprobs")
        assert_same(engine.logits(texts), uncached(oracle, texts))
        processes = descendants()
    assert len(processes) >= 3
    _, alive = psutil.wait_procs(processes, timeout=5)
    assert all(process.status() == psutil.STATUS_ZOMBIE for process in alive)


@needs_vllm
@pytest.mark.usefixtures("installed")
class TestFallingBack:
    @pytest.mark.parametrize(
        ("name", "reason"), [("BypassesTheTap", "found no rows"), ("ScalesLogitsAfterTheTap", "found other rows")]
    )
    def test_a_tap_that_fails_its_trial_gives_one_warning(self, name, reason, tmp_path, caplog):
        oracle = saved("llama", tmp_path)
        with closing(start(tmp_path, **worker(name))) as engine:
            scale = 2 if name == "ScalesLogitsAfterTheTap" else 1
            assert_same(engine.logits([TEXT[:9]]) / scale, uncached(oracle, [TEXT[:9]]))
        [warning] = [record.getMessage() for record in caplog.records if record.name == "playground"]
        assert reason in warning

    def test_a_vocabulary_may_have_fewer_tokens_than_a_call_has_rows(self, tmp_path):
        oracle, text = saved("llama", tmp_path, vocab_size=12), [token % 12 for token in range(13)]
        with closing(start(tmp_path)) as engine:
            for rows in (12, 13):
                assert_same(engine.logits([text], [rows]), uncached(oracle, [text], [rows]))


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
        taken = EngineArgs(**engine_arguments(".", "bfloat16", False, given))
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
    assert engine_arguments(str(tmp_path), "float32", False, given)["tensor_parallel_size"] == chosen


def test_an_argument_that_would_change_the_logits_is_refused():
    with pytest.raises(PlaygroundError, match="logprobs_mode"):
        engine_arguments("model", "float32", False, {"logprobs_mode": "raw_logprobs"})


def test_one_machine_keeps_to_loopback_and_a_cluster_does_not():
    assert environment({})["VLLM_HOST_IP"] == "127.0.0.1"
    assert "VLLM_HOST_IP" not in environment({"distributed_executor_backend": "ray"})


def test_without_vllm_the_message_says_how_to_install_it(monkeypatch):
    monkeypatch.setitem(sys.modules, "vllm", None)
    with pytest.raises(PlaygroundError, match=r"pip install .*\[vllm\]"):
        start("model", tensor_parallel_size=1)


def test_vllm_is_asked_for_float32_logits_beside_the_hosts_own_overrides():
    arguments = engine_arguments("model", "bfloat16", False, {"hf_overrides": {"rope_theta": 1e6}})
    assert arguments["hf_overrides"] == {"head_dtype": "float32", "rope_theta": 1e6}
