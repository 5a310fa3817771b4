"""The kernels in Triton, with no sort: one program a row bisects for the smallest value that stays.

Floats rank as their bits do, so the search is over integers, and is exact after at most 32 passes over the row.
"""

from contextlib import nullcontext

import torch
import triton
import triton.language as tl
from torch import Tensor

BLOCK, WARPS = 8192, 32
"""Eight values a thread, which fits its registers, in the largest block of threads that CUDA allows."""

LOWEST, HIGHEST = tl.constexpr(-(2**31) + 1), tl.constexpr(2**31 - 1)


def top_k_renorm_probs(probs: Tensor, k: Tensor) -> Tensor:
    return _launch(probs, k, by_mass=False, renormalise=True)


def top_p_renorm_probs(probs: Tensor, mass: Tensor) -> Tensor:
    return _launch(probs, mass, by_mass=True, renormalise=True)


def top_k_mask_logits(logits: Tensor, k: Tensor) -> Tensor:
    return _launch(logits, k, by_mass=False, renormalise=False)


def _launch(rows: Tensor, setting: Tensor, by_mass: bool, renormalise: bool) -> Tensor:
    batch, vocab = rows.shape
    out = torch.empty_like(rows)
    setting = setting.to(rows.device, non_blocking=True).contiguous()
    with torch.cuda.device(rows.device) if rows.is_cuda else nullcontext():  # Triton launches on the current GPU.
        cut[(batch,)](rows, setting, out, vocab, by_mass, renormalise, BLOCK, num_warps=WARPS)
    return out


@triton.jit
def cut(
    rows: tl.tensor,
    settings: tl.tensor,
    out: tl.tensor,
    vocab: tl.tensor,
    BY_MASS: tl.constexpr,
    RENORMALISE: tl.constexpr,
    BLOCK: tl.constexpr,
) -> None:
    start = tl.program_id(0).to(tl.int64) * vocab
    row, setting = rows + start, tl.load(settings + tl.program_id(0)).to(tl.float64)

    total, low, _ = _split(row, vocab, LOWEST, BY_MASS, BLOCK)
    _, _, high = _split(row, vocab, HIGHEST, BY_MASS, BLOCK)
    target = setting * total if BY_MASS else setting - 1

    # The floor is the largest key at and above which the weight exceeds the target. Both bounds are keys of the row,
    # so the search leaps over empty stretches.
    while low < high:
        middle = (low >> 1) + (high >> 1) + ((low | high) & 1)  # Rounded up, and with no overflow.
        weight, next_up, next_down = _split(row, vocab, middle, BY_MASS, BLOCK)
        low = tl.where(weight > target, next_up, low)
        high = tl.where(weight > target, high, next_down)

    if RENORMALISE:
        mass, _, _ = _split(row, vocab, low, True, BLOCK)
    for offset in range(0, vocab, BLOCK):
        columns = offset + tl.arange(0, BLOCK)
        values = tl.load(row + columns, mask=columns < vocab, other=0.0)
        if RENORMALISE:
            result = tl.where(_key(values) >= low, values / mass.to(tl.float32), 0.0)
        else:
            result = tl.where(_key(values) >= low, values, -float("inf"))
        tl.store(out + start + columns, result, mask=columns < vocab)


@triton.jit
def _split(row: tl.tensor, vocab: tl.tensor, pivot: tl.tensor, BY_MASS: tl.constexpr, BLOCK: tl.constexpr) -> tl.tuple:
    """One pass: the mass or count of the keys from `pivot` up, the smallest of them, and the largest of the others."""
    weight = tl.zeros([BLOCK], tl.float32)
    next_up = tl.full([BLOCK], HIGHEST, tl.int32)
    next_down = tl.full([BLOCK], LOWEST, tl.int32)
    for offset in range(0, vocab, BLOCK):
        columns = offset + tl.arange(0, BLOCK)
        values = tl.load(row + columns, mask=columns < vocab, other=0.0)
        keys = _key(values)
        above, below = (columns < vocab) & (keys >= pivot), (columns < vocab) & (keys < pivot)
        weight += tl.where(above, values if BY_MASS else 1.0, 0.0)
        next_up = tl.where(above, tl.minimum(next_up, keys), next_up)
        next_down = tl.where(below, tl.maximum(next_down, keys), next_down)
    # A lane adds a few dozen values at most. Only the sum over lanes needs float64, which is slow on most cards.
    return tl.sum(weight.to(tl.float64)), tl.min(next_up), tl.max(next_down)


@triton.jit
def _key(values: tl.tensor) -> tl.tensor:
    """An int32 that ranks as the float does. The two zeros get the same key."""
    bits = values.to(tl.int32, bitcast=True)
    return tl.where(bits < 0, -(bits & HIGHEST), bits)
