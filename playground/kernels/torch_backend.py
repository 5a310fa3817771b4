"""The kernels in plain torch, for any device. Each finds the smallest value that stays, and cuts below it."""

import math

import torch
from torch import Tensor

from playground.kernels.cdf import inverse_cdf
from playground.kernels.rows import at_least, keep, largest, summary_of


def top_k_renorm_probs(probs: Tensor, k: Tensor) -> Tensor:
    return _renormalise(probs, _kth_largest(probs, k))


def top_p_renorm_probs(probs: Tensor, mass: Tensor) -> Tensor:
    last, _ = inverse_cdf(probs, mass)
    floor = probs.gather(1, last.to(probs.device)[:, None])
    return _renormalise(probs, floor.masked_fill((mass >= 1).to(probs.device, non_blocking=probs.is_cuda)[:, None], 0))


def top_k_mask_logits(logits: Tensor, k: Tensor) -> Tensor:
    return keep(logits, at_least(logits, _kth_largest(logits, k)))


def summarise(logits: Tensor) -> Tensor:
    best = logits.amax(-1, keepdim=True)
    return torch.cat([best, *summary_of(logits, best)], -1)


def _kth_largest(rows: Tensor, k: Tensor) -> Tensor:  # [batch, 1]
    vocab = rows.shape[1]
    depths = set(k.tolist()) if k.is_cpu else None  # Reading a GPU's k would wait for it.
    deepest = vocab if depths is None else max(depths - {vocab}, default=1)
    leaders, _ = largest(rows, deepest)
    if depths == {deepest}:
        return leaders[:, -1:]
    k = k.to(rows.device, torch.int64, non_blocking=rows.is_cuda)[:, None]
    return leaders.gather(1, k.clamp(max=deepest) - 1).masked_fill(k == vocab, -math.inf)


def _renormalise(probs: Tensor, floor: Tensor) -> Tensor:
    kept = at_least(probs, floor).mul_(probs)
    return kept.div_(kept.sum(-1, keepdim=True))
