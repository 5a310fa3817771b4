"""Everyday operations on [batch, vocab], spelt so that a CPU runs them several times faster than the obvious way.

torch's `exp` leaves its vector unit at every -inf, booleans are handled one at a time, and `topk` copies the row.
"""

import math
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from playground.kernels.compiled import is_wide, loops_for

_CACHED = 2**18  # values that stay in a core's cache from one operation to the next
_GROUP = 64
_FEW = 64  # values that a loop keeps in order more quickly than torch finds them


def blank(rows: Tensor) -> Tensor:
    """`empty_like`. Fresh pages cost more than the arithmetic, and numpy's memory is recycled where torch's is not."""
    if rows.is_cpu and rows.dtype == torch.float32 and rows.numel() > _CACHED:
        return torch.from_numpy(np.empty(rows.shape, np.float32))
    return torch.empty_like(rows)


def at_least(rows: Tensor, floor: Tensor | float) -> Tensor:
    return torch.ge(rows, floor, out=blank(rows))


def count_above(rows: Tensor, floor: Tensor) -> Tensor:  # [batch, 1]
    if not is_wide(rows):
        return (rows > floor).sum(-1, keepdim=True)
    pairs = zip(rows.numpy(), floor.numpy(), strict=True)
    return torch.tensor([[int(np.count_nonzero(row > least))] for row, least in pairs])


def keep(logits: Tensor, kept: Tensor) -> Tensor:
    """The logits where `kept` is 1, and -inf where it is 0. The result takes the place of `kept`."""
    return kept.sub_(0.5).mul_(math.inf).clamp_(max=logits)


def largest(rows: Tensor, k: int) -> tuple[Tensor, Tensor]:
    """`rows.topk(k)`. The k largest values lie in the k groups with the largest maxima, or among the left-overs."""
    batch, vocab = rows.shape
    if 0 < k <= _FEW and (loops := loops_for(rows)):
        top, where = loops.largest(rows.detach().contiguous().numpy(), k)
        return torch.from_numpy(top), torch.from_numpy(where)
    groups = vocab // _GROUP
    if not is_wide(rows) or groups < 4 * k:
        return rows.topk(k)
    best_groups = rows[:, : groups * _GROUP].unflatten(1, (groups, _GROUP)).amax(-1).topk(k, sorted=False).indices
    members = best_groups[:, :, None] * _GROUP + torch.arange(_GROUP)
    columns = torch.cat([members.flatten(1), torch.arange(groups * _GROUP, vocab).expand(batch, -1)], 1)
    values, places = rows.gather(1, columns).topk(k)
    return values, columns.gather(1, places)


class Summary(NamedTuple):
    """What a record needs to know about one row of logits as a whole."""

    best: float  # the largest logit
    total: float  # the softmax's denominator, kept apart from the best logit: their log-sum would lose digits
    entropy: float  # in bits
    size: float  # how many tokens are in play
    least: float  # the smallest logit of those

    def probability(self, logit: float) -> float:
        return math.exp(logit - self.best) / self.total
