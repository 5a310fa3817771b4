"""Everyday operations on [batch, vocab], spelt so that a CPU runs them several times faster than the obvious way.

torch's `exp` leaves its vector unit at every -inf, booleans are handled one at a time, and `topk` copies the row.
"""

import math
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

_CACHED = 2**18  # values that stay in a core's cache from one operation to the next
_GROUP = 64


def blank(rows: Tensor) -> Tensor:
    """`empty_like`. Fresh pages cost more than the arithmetic, and numpy's memory is recycled where torch's is not."""
    if rows.is_cpu and rows.dtype == torch.float32 and rows.numel() > _CACHED:
        return torch.from_numpy(np.empty(rows.shape, np.float32))
    return torch.empty_like(rows)


def log2_odds(logits: Tensor, best: Tensor) -> Tensor:
    """(logits - best) in bits, so that `exp2` of it is exp(logits - best)."""
    return (logits - best).mul_(math.log2(math.e))


def at_least(rows: Tensor, floor: Tensor | float) -> Tensor:
    return torch.ge(rows, floor, out=blank(rows))


def count_above(rows: Tensor, floor: Tensor) -> Tensor:  # [batch, 1]
    if not _wide(rows):
        return (rows > floor).sum(-1, keepdim=True)
    pairs = zip(rows.numpy(), floor.numpy(), strict=True)
    return torch.tensor([[int(np.count_nonzero(row > least))] for row, least in pairs])


def keep(logits: Tensor, kept: Tensor) -> Tensor:
    """The logits where `kept` is 1, and -inf where it is 0. The result takes the place of `kept`."""
    return kept.sub_(0.5).mul_(math.inf).clamp_(max=logits)


def group_maxima(rows: Tensor) -> Tensor:
    """The largest value of each whole group of columns, and then the columns that are left over."""
    groups = rows.shape[1] // _GROUP
    if not _wide(rows):
        return rows
    whole, rest = rows.tensor_split([groups * _GROUP], 1)
    return torch.cat([whole.unflatten(1, (groups, _GROUP)).amax(-1), rest], 1)


def largest(rows: Tensor, k: int, maxima: Tensor | None = None) -> tuple[Tensor, Tensor]:
    """`rows.topk(k)`. The k largest values lie in the k groups with the largest maxima, or among the left-overs."""
    batch, vocab = rows.shape
    groups = vocab // _GROUP
    if not _wide(rows) or groups < 4 * k:
        return rows.topk(k)
    best_groups = (group_maxima(rows) if maxima is None else maxima)[:, :groups].topk(k, sorted=False).indices
    members = best_groups[:, :, None] * _GROUP + torch.arange(_GROUP)
    columns = torch.cat([members.flatten(1), torch.arange(groups * _GROUP, vocab).expand(batch, -1)], 1)
    values, places = rows.gather(1, columns).topk(k)
    return values, columns.gather(1, places)


def _wide(rows: Tensor) -> bool:
    """On a GPU, and on short rows, the obvious way is the fastest."""
    return rows.is_cpu and rows.shape[1] >= 4096


class Summary(NamedTuple):  # each [batch, 1]
    total: Tensor  # the softmax's denominator, kept apart from the best logit: their log-sum would lose digits
    entropy: Tensor  # in bits
    size: Tensor
    least: Tensor  # the smallest logit still in play


def summary_of(logits: Tensor, best: Tensor) -> Summary:
    gaps = log2_odds(logits, best)
    weights, alive = gaps.exp2(), logits > -math.inf
    total = weights.sum(-1, keepdim=True)
    entropy = total.log2() - gaps.mul_(weights).nansum(-1, keepdim=True) / total  # A removed token gives -inf × 0.
    least = logits.nan_to_num(neginf=math.inf).amin(-1, keepdim=True)
    return Summary(total, entropy, alive.sum(-1, keepdim=True), least)
