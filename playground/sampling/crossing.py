"""Lay a row out by falling probability, and find the token at which the running total passes a share of the whole.

Top-p asks this of p, and the draw asks it of the dart.
"""

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

SORTABLE = 1024
"""Up to this many tokens, sorting is quicker than bucketing."""

# Non-negative floats rank as their bits do. These are a float32's 31 bits in three digits, as (shift, width).
_DIGITS = ((19, 12), (8, 11), (0, 8))


def crossing(probs: Tensor, shares: Tensor) -> tuple[Tensor, Tensor]:  # [batch, n], float64 [batch]
    """Each row's first column whose running total exceeds its share, and the share laid out before that column.

    A tie is laid out lowest column first, sums are float64, and a column of probability zero is never chosen.
    A row with no positive, finite sum gives some valid column, since a GPU could not refuse it without being read.
    """
    if probs.is_mps:  # Apple's GPUs have no float64.
        probs = probs.cpu()
    if not probs.is_cpu or not len(probs) or (probs.shape[1] <= SORTABLE and len(probs) > 1):
        return _by_sorting(probs, shares.to(probs.device, non_blocking=probs.is_cuda))
    rows = probs.detach().to(torch.promote_types(probs.dtype, torch.float32)).numpy()
    columns, before = zip(*map(_by_bucketing, rows, shares.tolist()), strict=True)
    return torch.tensor(columns), torch.tensor(before, dtype=torch.float64)


def _by_sorting(probs: Tensor, shares: Tensor) -> tuple[Tensor, Tensor]:
    ranked, columns = probs.sort(dim=-1, descending=True, stable=True)
    running = torch.nn.functional.pad(ranked.cumsum(-1, dtype=torch.float64), (1, 0))  # [batch, 1 + n], from 0
    total = running[:, -1:]
    passed = (running[:, 1:] <= shares[:, None] * total) & (ranked > 0)
    rank = passed.sum(-1, keepdim=True).minimum((ranked > 0).sum(-1, keepdim=True) - 1).clamp(min=0)
    return columns.gather(1, rank)[:, 0], (running.gather(1, rank) / total)[:, 0]


def _by_bucketing(row: NDArray[np.floating], share: float) -> tuple[int, float]:
    """Radix selection: weigh the buckets, keep the one that crosses, and sort only what is left at the end."""
    total = float(row.sum(dtype=np.float64))
    if not 0 < total < np.inf:
        return 0, np.nan
    # Tokens this small cannot fill what lies past the share even all together. In a peaked row that is nearly all.
    weighty = row > (1 - share) * total / (2 * len(row))
    columns, before = np.flatnonzero(weighty) if np.count_nonzero(weighty) < len(row) / 2 else None, 0.0
    row = row if columns is None else row[columns]
    for shift, width in _DIGITS:
        if len(row) <= SORTABLE:
            break
        buckets = (row.astype(np.float32, copy=False).view(np.int32) >> shift) & (2**width - 1)
        masses = torch.bincount(torch.from_numpy(buckets), torch.from_numpy(row).double()).numpy()
        rank, before = _first_past(masses[::-1], before, share * total)
        inside = np.flatnonzero(buckets == len(masses) - 1 - rank)
        row, columns = row[inside], inside if columns is None else columns[inside]
    order = np.argsort(-row, kind="stable")
    rank, before = _first_past(row[order], before, share * total)
    return int(order[rank] if columns is None else columns[order[rank]]), before / total


def _first_past(masses: NDArray[np.floating], start: float, target: float) -> tuple[int, float]:
    running = np.cumsum(masses, dtype=np.float64)
    # Rounding can put the target at the very end, where it would choose nothing, or an empty bucket.
    within = min(max(target - start, 0.0), np.nextafter(running[-1], 0))
    index = int(np.searchsorted(running, within, side="right"))
    return index, start + (float(running[index - 1]) if index else 0.0)
