import math

import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st

from playground import kernels
from playground.kernels import rows as fast


def awkward(batch: int, vocab: int, removed: float, seed: int) -> torch.Tensor:
    """Logits with ties and holes, whose best token may be the very last."""
    generator = torch.Generator().manual_seed(seed)
    logits = (torch.randn(batch, vocab, generator=generator) * 40).round() / 10
    logits[torch.rand(batch, vocab, generator=generator) < removed] = -math.inf
    logits[:, -1] = torch.tensor([0.0, 25.0]).repeat(batch)[:batch]
    return logits


ROWS = st.builds(
    awkward,
    st.sampled_from([1, 2, 7]),
    st.sampled_from([1, 5, 4096, 8191, 50_257]),
    st.sampled_from([0, 0.5, 0.9999]),
    st.integers(0, 1000),
)


@settings(max_examples=60, deadline=None, derandomize=True)
@given(ROWS, st.sampled_from([1, 10, 41, 500]))
def test_largest_is_topk(logits, k):
    k = min(k, logits.shape[1])
    values, columns = fast.largest(logits, k)
    assert torch.equal(values, logits.topk(k).values)
    assert torch.equal(values, logits.gather(1, columns))
    assert all(len(set(row)) == k for row in columns.tolist())


@settings(max_examples=40, deadline=None, derandomize=True)
@given(ROWS)
def test_the_fast_spellings_equal_the_obvious_ones(logits):
    floor = logits[:, :1]
    assert torch.equal(fast.count_above(logits, floor), (logits > floor).sum(-1, keepdim=True))
    assert torch.equal(fast.keep(logits, fast.at_least(logits, floor)), logits.masked_fill(logits < floor, -math.inf))


@settings(max_examples=40, deadline=None, derandomize=True)
@given(ROWS)
def test_a_summary_measures_the_softmax_as_float64_does(logits):
    for row, numbers in zip(logits, kernels.summarise(logits).tolist(), strict=True):
        found, exact = fast.Summary(*numbers), torch.distributions.Categorical(logits=row.double())
        assert list(map(found.probability, row[-50:].tolist())) == pytest.approx(exact.probs[-50:].tolist(), rel=1e-5)
        assert found.entropy == pytest.approx(float(exact.entropy()) / math.log(2), abs=1e-5)
        assert (found.best, found.size, found.least) == (row.max(), row.isfinite().sum(), row[row.isfinite()].min())


def test_the_largest_values_show_a_nan_as_topk_does():
    logits = torch.randn(2, 5000, generator=torch.Generator().manual_seed(0))
    logits[0, 3] = logits[1, 4999] = torch.nan
    assert torch.equal(fast.largest(logits, 10)[1], logits.topk(10).indices)
