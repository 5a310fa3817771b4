import hashlib
import itertools
import math

import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st

from playground.decoding.dice import dart
from playground.kernels.cdf import inverse_cdf

ALMOST_ONE = math.nextafter(1, 0)


def draw(probs, darts):
    return inverse_cdf(probs, torch.tensor(darts, dtype=torch.float64))


def by_the_rule(probs: list[float], u: float) -> tuple[int, float]:
    order = sorted((i for i, p in enumerate(probs) if p), key=lambda i: (-probs[i], i))
    running = [0, *itertools.accumulate(probs[i] for i in order)]
    rank = next((r for r in range(len(order)) if running[r + 1] > u * running[-1]), len(order) - 1)
    return order[rank], running[rank] / running[-1]


def test_a_dart_is_the_first_53_bits_of_the_hash():
    bits = f"{int(hashlib.sha256(b'42:0:xtc').hexdigest(), 16):0256b}"
    assert dart(42, 0, "xtc") == int(bits[:53], 2) / 2**53


@pytest.mark.parametrize("padding", [0, 4096])
@pytest.mark.parametrize(
    ("u", "column", "before"),
    [(0, 3, 0), (0.499, 3, 0), (0.5, 1, 0.5), (0.749, 1, 0.5), (0.75, 4, 0.75), (ALMOST_ONE, 4, 0.75)],
)
def test_tokens_are_laid_out_likeliest_first_and_lowest_id_first(padding, u, column, before):
    found = draw(torch.tensor([[0, 0.25, 0, 0.5, 0.25] + [0] * padding]), [u])
    assert (found[0].item(), found[1].item()) == (column, before)


@settings(max_examples=120, deadline=None, derandomize=True)
@given(
    n=st.sampled_from([1, 2, 7, 1024, 4097, 6000]),
    spread=st.sampled_from([0, 1e-6, 1e-3, 1, 40]),
    zeros=st.sampled_from([0, 0.5, 0.999]),
    ties=st.booleans(),
    dtype=st.sampled_from([torch.float32, torch.float64, torch.bfloat16]),
    seed=st.integers(0, 1000),
)
def test_the_draw_follows_the_rule_on_any_row(n, spread, zeros, ties, dtype, seed):
    generator = torch.Generator().manual_seed(seed)
    logits = torch.randn(3, n, generator=generator, dtype=torch.float64)
    logits = (logits.round() if ties else logits) * spread
    logits[:, 1:][torch.rand(3, n - 1, generator=generator) < zeros] = -math.inf
    probs, darts = logits.softmax(-1).to(dtype), [0.0, dart(seed, 0), dart(seed, 1)]
    columns, before = draw(probs, darts)
    expected = [by_the_rule(row, u) for row, u in zip(probs.tolist(), darts, strict=True)]
    assert columns.tolist() == [column for column, _ in expected]
    assert before.tolist() == pytest.approx([start for _, start in expected], abs=1e-11)
    assert (probs.gather(1, draw(probs, [ALMOST_ONE] * 3)[0][:, None]) > 0).all()


def test_the_widest_row_is_drawn_from_without_sorting_it(monkeypatch):
    probs = (torch.randn(1, 262_144, generator=torch.Generator().manual_seed(0)) * 0.3).softmax(-1)
    monkeypatch.setattr(torch.Tensor, "argsort", None)
    assert draw(probs, [0.6])[0].item() == by_the_rule(probs[0].tolist(), 0.6)[0]


def test_a_device_is_never_read():
    columns, before = draw(torch.empty(4, 50_000, device="meta"), [0.1] * 4)  # Reading a meta tensor raises.
    assert (columns.shape, columns.device.type, before.dtype) == ((4,), "meta", torch.float64)


@pytest.mark.parametrize("value", [0, math.nan, math.inf])
@pytest.mark.parametrize("n", [5, 5000])
def test_a_row_that_is_no_distribution_still_gives_a_column_that_can_be_indexed(value, n):
    columns, _ = draw(torch.full((2, n), float(value)), [0.5, 0.5])
    assert all(0 <= column < n for column in columns.tolist())
