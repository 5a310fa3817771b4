"""Lay a row out by falling probability, and find the token at which the running total passes a share of the whole.

Top-p asks this of p, and the draw asks it of the dart.
"""

import torch
from torch import Tensor

from playground.kernels.compiled import loops_for
from playground.kernels.transfers import upload


def inverse_cdf(probs: Tensor, shares: Tensor, keys: Tensor | None = None) -> tuple[Tensor, Tensor]:
    """Each row's first column whose running total exceeds its share, and the share laid out before that column.

    `probs` is [batch, n], and `shares` float64 [batch]. With `keys`, a row is laid out by falling key instead.
    A tie is laid out lowest column first, sums are float64, and a column of probability zero is never chosen.
    A row with no positive, finite sum gives some valid column, since a GPU could not refuse it without being read.
    """
    if probs.is_mps:  # Apple's GPUs have no float64.
        probs = probs.cpu()
    if keys is not None or not (loops := loops_for(probs)):
        return _by_sorting(probs, upload(shares, probs.device), probs if keys is None else keys)
    columns, before = loops.inverse_cdf(probs.detach().contiguous().numpy(), shares.contiguous().numpy())
    return torch.from_numpy(columns), torch.from_numpy(before)


def _by_sorting(probs: Tensor, shares: Tensor, keys: Tensor) -> tuple[Tensor, Tensor]:
    columns = keys.argsort(dim=-1, descending=True, stable=True)
    ranked = probs.gather(1, columns)
    running = torch.nn.functional.pad(ranked.cumsum(-1, dtype=torch.float64), (1, 0))  # [batch, 1 + n], from 0
    total = running[:, -1:]
    passed = (running[:, 1:] <= shares[:, None] * total) & (ranked > 0)
    rank = passed.sum(-1, keepdim=True).minimum((ranked > 0).sum(-1, keepdim=True) - 1).clamp(min=0)
    return columns.gather(1, rank)[:, 0], (running.gather(1, rank) / total)[:, 0]
