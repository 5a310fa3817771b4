"""The kernels in plain torch, for any device. Each finds the smallest value that stays, and cuts below it."""

import math
from typing import Any

import numpy as np
import torch
from torch import Tensor

from playground.kernels.cdf import inverse_cdf
from playground.kernels.compiled import loops_for
from playground.kernels.rows import at_least, keep, largest


def top_k_renorm_probs(probs: Tensor, k: Tensor) -> Tensor:
    return _renormalise(probs, kth_largest(probs, k))


def top_p_renorm_probs(probs: Tensor, mass: Tensor) -> Tensor:
    last, _ = inverse_cdf(probs, mass)
    floor = probs.gather(1, last.to(probs.device)[:, None])
    return _renormalise(probs, floor.masked_fill((mass >= 1).to(probs.device, non_blocking=probs.is_cuda)[:, None], 0))


def top_k_mask_logits(logits: Tensor, k: Tensor) -> Tensor:
    return keep(logits, at_least(logits, kth_largest(logits, k)))


def summarise(logits: Tensor) -> Tensor:
    if loops := loops_for(logits):
        return torch.from_numpy(loops.summarise(logits.contiguous().numpy(), logits.amax(-1).numpy()))
    if logits.is_cpu:  # On short rows, numpy's calls take a fifth as long as torch's.
        with np.errstate(all="ignore"):
            return torch.from_numpy(_summary(np, logits.numpy().astype(np.float64)))
    return _summary(torch, logits)


def _summary(library: Any, logits: Any) -> Any:
    best, alive = library.amax(logits, -1), logits != -math.inf
    gaps = library.where(alive, logits - best[:, None], 0) * math.log2(math.e)  # in bits
    weights = library.exp2(gaps) * alive
    total = weights.sum(-1)
    entropy = library.log2(total) - (gaps * weights).sum(-1) / total
    least = library.amin(library.where(alive, logits, math.inf), -1)
    return library.stack([best, total, entropy, alive.sum(-1), least], -1)


def kth_largest(rows: Tensor, k: Tensor) -> Tensor:  # [batch, 1]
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
