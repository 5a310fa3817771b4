import pytest
import torch

from playground import kernels
from playground.cli.doctor import report as doctor
from playground.cli.doctor import runs, timings
from playground.engines.running.causal import CausalEngine
from playground.engines.running.masked import MaskedEngine
from playground.kernels import conformance, torch_backend
from tests.backends import in_new_process

CPU = torch.device("cpu")

BARE = """
import runpy, socket, sys
for name in "gradio pydantic cachetools chardet plotly numba accelerate psutil vllm flashinfer".split():
    sys.modules[name] = None
sys.modules.update(dict.fromkeys(["pydantic_core", "jsonschema", "referencing"]))
socket.socket.connect = lambda *_: sys.exit("the network was used")
from playground.cli.doctor import timings
timings.BATCH = 2
sys.argv = ["playground", "doctor", "--full"]
runpy.run_module("playground", run_name="__main__")
"""


@pytest.fixture(autouse=True)
def no_gpu(monkeypatch):
    monkeypatch.setattr(torch.cuda, "is_available", lambda: False)
    monkeypatch.setattr(torch.mps, "is_available", lambda: False)


def test_every_check_passes_with_no_page_no_weights_and_no_network(tmp_path):
    report = in_new_process(BARE, HF_HOME=str(tmp_path), TRITON_INTERPRET="0")
    assert report.count("log-probabilities within") >= 6
    assert report.count("sort ") == 3
    assert report.endswith("Every check passed.\n")


def test_a_cpu_gets_the_report_alone(capsys):
    assert doctor.main() == 0
    report = " ".join(capsys.readouterr().out.split())
    assert "device CPU" in report
    assert "flashinfer unavailable: it needs a CUDA GPU" in report
    assert "in use torch" in report
    assert "Conformance" not in report


def test_a_wrong_kernel_fails_by_name_and_the_other_checks_still_run(monkeypatch, capsys):
    monkeypatch.setattr(torch_backend, "top_k_renorm_probs", lambda probs, k: probs)
    monkeypatch.setattr(conformance, "VOCABULARIES", ())
    monkeypatch.setattr(runs, "precisions", lambda device: [])
    monkeypatch.setattr(timings, "BATCH", 1)
    assert doctor.main(full=True) == 1
    report = capsys.readouterr().out
    assert "top_k_renorm_probs keeps the wrong tokens" in report
    assert report.count("sort ") == 3
    assert report.endswith("Failed: torch.\n")


@pytest.mark.parametrize("run", [runs.sampling, runs.beam_search, runs.denoising])
def test_an_engine_that_misreads_its_context_fails_even_the_loosest_check(run, monkeypatch):
    causal, masked = CausalEngine.logits, MaskedEngine.logits
    monkeypatch.setattr(CausalEngine, "logits", lambda self, texts: causal(self, [ids[20:] for ids in texts]))
    monkeypatch.setattr(MaskedEngine, "logits", lambda self, ids: masked(self, ids[20:]))
    with pytest.raises(AssertionError, match="log-probabilities differ"):
        run(CPU, torch.bfloat16)


@pytest.mark.parametrize(("kernel", "setting"), timings.SETTINGS.items())
def test_the_timed_baseline_does_the_same_work(kernel, setting):
    rows = (torch.randn(2, 500, generator=torch.Generator().manual_seed(0)) * 3).softmax(-1)
    torch.testing.assert_close(timings.by_sorting(kernel, rows, setting), getattr(kernels, kernel)(rows, setting))
