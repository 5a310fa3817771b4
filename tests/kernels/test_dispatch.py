import warnings
from types import SimpleNamespace
from unittest.mock import Mock

import pytest
import torch

import playground
from playground.kernels import backend_name, dispatch, top_k_renorm_probs, torch_backend

CPU, GPU = torch.device("cpu"), torch.device("cuda")
PROBS, BEST = torch.tensor([[0.25, 0.75]]), [[0, 1]]


@pytest.fixture(autouse=True)
def untried(monkeypatch):
    monkeypatch.setattr(dispatch, "_verdicts", {})
    monkeypatch.delenv("PLAYGROUND_KERNELS", raising=False)
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        yield


@pytest.fixture
def forced(monkeypatch):
    """A back end that is sound until a test breaks it."""
    backend = SimpleNamespace(**vars(torch_backend))
    monkeypatch.setattr(dispatch, "load", lambda name: backend)
    monkeypatch.setenv("PLAYGROUND_KERNELS", "triton")
    return backend


def raising(error):
    def kernel(*_):
        raise error

    return kernel


def trials(monkeypatch, **errors):
    monkeypatch.setattr(dispatch, "_trial", lambda name, device: name in errors and raising(errors[name])())


def test_a_cpu_uses_torch_and_tries_nothing(monkeypatch):
    trials(monkeypatch, flashinfer=RuntimeError(), triton=RuntimeError())
    assert backend_name(CPU) == "torch"


@pytest.mark.parametrize(
    ("absent", "chosen"), [([], "triton"), (["triton"], "flashinfer"), (["flashinfer", "triton"], "torch")]
)
def test_a_gpu_quietly_takes_the_best_that_is_installed(monkeypatch, absent, chosen):
    trials(monkeypatch, **{name: ModuleNotFoundError(name=name) for name in absent})
    assert backend_name(GPU) == chosen


def test_one_that_imports_but_cannot_compile_is_passed_over_with_one_warning(monkeypatch):
    trials(monkeypatch, triton=RuntimeError("Failed to find C compiler\nand more"))
    with pytest.warns(RuntimeWarning, match="triton.*Failed to find C compiler$") as caught:
        assert [backend_name(GPU), backend_name(torch.device("cuda:0"))] == ["flashinfer", "flashinfer"]
    assert len(caught) == 1


@pytest.mark.parametrize("name", dispatch.BACKENDS)
def test_the_setting_forces_a_back_end(monkeypatch, name):
    trials(monkeypatch)
    monkeypatch.setenv("PLAYGROUND_KERNELS", name)
    assert backend_name(GPU) == name


def test_a_forced_back_end_that_is_absent_is_worth_a_warning(monkeypatch):
    trials(monkeypatch, triton=ModuleNotFoundError("No module named 'triton'", name="triton"))
    monkeypatch.setenv("PLAYGROUND_KERNELS", "triton")
    with pytest.warns(RuntimeWarning, match="No module named 'triton'"):
        assert backend_name(CPU) == "torch"


def test_the_named_back_end_is_the_one_that_is_called(forced):
    assert backend_name(CPU) == "triton"
    forced.top_k_renorm_probs = lambda rows, k: rows * 4
    assert top_k_renorm_probs(PROBS, 1).tolist() == [[1, 3]]


def test_a_wrong_answer_fails_the_trial(forced):
    forced.top_p_renorm_probs = lambda rows, mass: rows
    with pytest.warns(RuntimeWarning, match="wrong answer"):
        assert backend_name(CPU) == "torch"


def test_a_wrong_summary_fails_the_trial(forced):
    forced.summarise = lambda rows: torch_backend.summarise(rows) + 0.01
    with pytest.warns(RuntimeWarning, match="summary gave a wrong answer"):
        assert backend_name(CPU) == "torch"


def test_a_later_failure_falls_back_within_the_call_and_warns_once(forced):
    assert backend_name(CPU) == "triton"
    forced.top_k_renorm_probs = raising(RuntimeError("launch failed"))
    with pytest.warns(RuntimeWarning, match="launch failed") as caught:
        assert [top_k_renorm_probs(PROBS, 1).tolist() for _ in range(2)] == [BEST, BEST]
    assert (len(caught), backend_name(CPU)) == (1, "torch")


def test_running_out_of_memory_is_not_held_against_the_back_end(forced):
    assert backend_name(CPU) == "triton"
    forced.top_k_renorm_probs = raising(torch.OutOfMemoryError())
    with pytest.raises(torch.OutOfMemoryError):
        top_k_renorm_probs(PROBS, 1)
    assert backend_name(CPU) == "triton"


def test_a_run_goes_through_the_back_end_that_its_trace_names(forced, host):
    host.offer("tiny", "llama")
    assert backend_name(CPU) == "triton"
    forced.top_k_mask_logits = Mock(wraps=forced.top_k_mask_logits)
    forced.top_p_renorm_probs = Mock(wraps=forced.top_p_renorm_probs)
    with warnings.catch_warnings(action="ignore"):
        trace = playground.run({"kind": "sample", "model": "tiny", "prompt": "the", "max_new_tokens": 3})
    assert trace.model.kernels == "triton"
    assert forced.top_k_mask_logits.call_count == forced.top_p_renorm_probs.call_count == len(trace.steps) > 0
