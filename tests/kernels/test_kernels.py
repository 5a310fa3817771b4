import math
from types import SimpleNamespace

import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st
from transformers import TopKLogitsWarper, TopPLogitsWarper

from playground.errors import PlaygroundError
from playground.kernels import (
    conformance,
    top_k_mask_logits,
    top_k_renorm_probs,
    top_p_renorm_probs,
    torch_backend,
)

CPU = torch.device("cpu")
PROBS = torch.tensor([[0.1, 0.4, 0.2, 0.3]])


@pytest.mark.parametrize(
    ("kernel", "setting", "kept"),
    [
        (top_k_renorm_probs, 1, [0, 4, 0, 0]),
        (top_k_renorm_probs, 3, [0, 4, 2, 3]),
        (top_k_renorm_probs, 0, [1, 4, 2, 3]),
        (top_k_renorm_probs, 10**30, [1, 4, 2, 3]),
        (top_p_renorm_probs, 0, [0, 4, 0, 0]),
        (top_p_renorm_probs, 0.7, [0, 4, 0, 3]),
        (top_p_renorm_probs, 0.71, [0, 4, 2, 3]),
        (top_p_renorm_probs, 1, [1, 4, 2, 3]),
    ],
)
def test_worked_examples(kernel, setting, kept):
    torch.testing.assert_close(kernel(PROBS, setting), torch.tensor([kept]) / sum(kept))


@pytest.mark.parametrize("case", list(conformance.cases(CPU)), ids=lambda case: case.name)
def test_the_torch_back_end_conforms(case):
    conformance.check(torch_backend, case)


@settings(max_examples=40, deadline=None, derandomize=True)
@given(st.integers(2, 4000), st.integers(1, 5000), st.floats(0.01, 0.99), st.integers(0, 1000))
def test_rows_without_ties_are_cut_as_transformers_cuts_them(vocab, k, p, seed):
    logits = torch.randn(2, vocab, dtype=torch.float64, generator=torch.Generator().manual_seed(seed)) * 3
    assert torch.equal(top_k_mask_logits(logits, k), TopKLogitsWarper(k)(None, logits))
    expected = TopPLogitsWarper(p - 1e-6)(None, logits).softmax(-1)
    torch.testing.assert_close(top_p_renorm_probs(logits.softmax(-1), p), expected)


@pytest.mark.parametrize(
    ("kernel", "wrong"),
    [
        ("top_k_mask_logits", lambda rows, k: torch.full_like(rows, -math.inf).scatter(1, *rows.topk(1)[::-1])),
        ("top_k_mask_logits", lambda rows, k: rows.copy_(torch_backend.top_k_mask_logits(rows, k))),
        ("top_k_renorm_probs", lambda rows, k: rows * (torch_backend.top_k_renorm_probs(rows, k) > 0)),
        ("top_p_renorm_probs", lambda rows, mass: torch_backend.top_p_renorm_probs(rows, mass + 1e-6)),
        ("top_p_renorm_probs", lambda rows, mass: torch_backend.top_p_renorm_probs(rows, mass.clamp(max=1 - 1e-6))),
    ],
    ids=["splits ties", "works in place", "does not rescale", "has no tolerance", "cuts at p = 1"],
)
def test_the_suite_catches_a_wrong_back_end(kernel, wrong, monkeypatch):
    monkeypatch.setattr(conformance, "VOCABULARIES", ())
    found = conformance.failures(SimpleNamespace(**vars(torch_backend) | {kernel: wrong}), CPU)
    assert any(kernel in line for line in found)


@pytest.mark.parametrize("kernel", [top_k_renorm_probs, top_p_renorm_probs, top_k_mask_logits])
@pytest.mark.parametrize("dtype", [torch.float16, torch.bfloat16, torch.float32, torch.float64])
@pytest.mark.parametrize(("batch", "device"), [(0, "cpu"), (2, "cpu"), (2, "meta")])
def test_shape_type_and_device_are_kept_and_a_device_is_never_read(kernel, dtype, batch, device):
    rows = torch.full((batch, 2000), 1 / 2000, dtype=dtype, device=device)
    for setting in (1, torch.ones(batch, device=device)):
        result = kernel(rows, setting)
        assert (result.shape, result.dtype, result.device) == (rows.shape, dtype, rows.device)


@pytest.mark.parametrize(
    ("kernel", "rows", "setting", "message"),
    [
        (top_k_renorm_probs, [[0.5, 0.5]], 1, "probs must be a torch tensor"),
        (top_k_mask_logits, PROBS[0], 1, r"logits must have the shape \[batch, vocabulary\]"),
        (top_k_mask_logits, PROBS[:, :0], 1, "shape"),
        (top_k_mask_logits, PROBS.long(), 1, "floating-point"),
        (top_k_renorm_probs, PROBS, -1, "top_k must be a whole number"),
        (top_k_renorm_probs, PROBS, 1.5, "not 1.5"),
        (top_k_renorm_probs, PROBS, [1, 2], r"one a row \(1\)"),
        (top_k_renorm_probs, PROBS, None, "top_k must be a number"),
        (top_p_renorm_probs, PROBS, "0.9", "top_p must be a number"),
        (top_p_renorm_probs, PROBS, 1.1, "between 0 and 1"),
        (top_p_renorm_probs, PROBS, math.nan, "between 0 and 1"),
    ],
)
def test_bad_arguments_are_refused_by_name(kernel, rows, setting, message):
    with pytest.raises(PlaygroundError, match=message):
        kernel(rows, setting)
