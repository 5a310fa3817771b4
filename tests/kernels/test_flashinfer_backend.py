"""Without a GPU, FlashInfer's own Python functions run, and only the compiled module beneath them is stood in for."""

import inspect
from types import SimpleNamespace

import pytest
import torch

from playground.kernels import backend_name, conformance, dispatch, torch_backend
from tests.backends import needs

pytestmark = needs("flashinfer")

CPU = torch.device("cpu")


def require_form(rows, setting, dtype):
    assert (rows.dim(), rows.dtype, setting.shape, setting.dtype) == (2, torch.float32, rows.shape[:1], dtype)
    assert rows.is_contiguous()
    assert setting.is_contiguous()
    assert (setting > 0).all()


def top_k(kernel):
    def compiled(rows, k, scalar, row_states, **_):
        require_form(rows, k, torch.int32)
        return kernel(rows, k)

    return compiled


def top_p(probs, p, scalar, is_deterministic, workspace):
    """As in its CUDA source: float32 sums, no tolerance, and p taken as an amount."""
    require_form(probs, p, torch.float32)
    assert is_deterministic
    ranked = probs.sort(descending=True).values
    last = (ranked.cumsum(-1) < p[:, None]).sum(-1, keepdim=True).clamp(max=probs.shape[1] - 1)
    kept = probs * (probs >= ranked.gather(1, last))
    return kept / kept.sum(-1, keepdim=True)


@pytest.mark.parametrize("kernel", ["top_k_renorm_probs", "top_p_renorm_probs", "top_k_mask_logits"])
def test_our_calls_fit_the_real_signatures(kernel, monkeypatch):
    from flashinfer import sampling

    signature, calls = inspect.signature(getattr(sampling, kernel)), []
    monkeypatch.setattr(sampling, kernel, lambda *a, **k: calls.append(signature.bind(*a, **k).arguments) or a[0])
    getattr(dispatch.load("flashinfer"), kernel)(torch.full((1, 4), 0.25), torch.ones(1))
    assert list(calls[0])[:2] == [kernel.rpartition("_")[2], kernel[:5]]


def test_our_calls_conform_through_its_python_functions(monkeypatch):
    from flashinfer import sampling

    compiled = SimpleNamespace(
        top_k_renorm_probs=top_k(torch_backend.top_k_renorm_probs),
        top_k_mask_logits=top_k(torch_backend.top_k_mask_logits),
        top_p_renorm_probs=top_p,
    )
    monkeypatch.setattr(sampling, "get_sampling_module", lambda: compiled)
    monkeypatch.setattr(sampling, "_get_row_states_buffer", lambda name, device: None)
    assert conformance.failures(dispatch.load("flashinfer"), CPU) == []


def test_being_installed_is_not_enough(monkeypatch):
    monkeypatch.setattr(dispatch, "_verdicts", {})
    monkeypatch.setenv("PLAYGROUND_KERNELS", "flashinfer")
    with pytest.warns(RuntimeWarning, match="needs a CUDA GPU"):
        assert backend_name(CPU) == "torch"


@pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a CUDA GPU")
def test_it_conforms_on_a_gpu():
    assert conformance.failures(dispatch.load("flashinfer"), torch.device("cuda")) == []
