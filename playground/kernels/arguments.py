"""Check what a caller gave, and put it in the one form that every back end takes."""

from collections.abc import Sequence

import torch
from torch import Tensor

from playground.errors import PlaygroundError
from playground.kernels.backend import Kernel

PerRow = float | Sequence[float] | Tensor

REACHED = 1e-6
"""Mass this close to p has reached it: 0.4 + 0.3 must make 0.7 however float32 rounds them."""


def checked(kernel: Kernel, rows: Tensor, setting: PerRow) -> tuple[Tensor, Tensor]:
    rows = _rows("logits" if kernel == "top_k_mask_logits" else "probs", rows)
    return rows, _mass(setting, rows) if kernel == "top_p_renorm_probs" else checked_k(setting, rows)


def _rows(name: str, rows: Tensor) -> Tensor:
    if not isinstance(rows, Tensor):
        raise PlaygroundError(f"{name} must be a torch tensor, not {type(rows).__name__}.")
    if rows.dim() != 2 or not rows.shape[1]:
        raise PlaygroundError(f"{name} must have the shape [batch, vocabulary], not {list(rows.shape)}.")
    if not rows.is_floating_point():
        raise PlaygroundError(f"{name} must hold floating-point numbers, not {rows.dtype}.")
    return rows.detach().to(torch.promote_types(rows.dtype, torch.float32)).contiguous()


def checked_k(top_k: PerRow, rows: Tensor) -> Tensor:
    vocab = rows.shape[1]
    if isinstance(top_k, int) and top_k > 0:  # The usual case, in one call where the rest takes ten.
        return torch.full((len(rows),), min(top_k, vocab), dtype=torch.int32)
    k = _per_row("top_k", top_k, rows)
    if k.is_cpu and (wrong := k[~(k >= 0) | (k != k.floor())]).numel():
        raise PlaygroundError(f"top_k must be a whole number, 0 (off) or more, not {wrong[0].item():g}.")
    return k.masked_fill((k < 1) | (k > vocab), vocab).to(torch.int32)


def _mass(top_p: PerRow, rows: Tensor) -> Tensor:
    if isinstance(top_p, float) and REACHED < top_p < 1:
        return torch.full((len(rows),), top_p - REACHED, dtype=torch.float64)
    p = _per_row("top_p", top_p, rows)
    if p.is_cpu and (wrong := p[~((p >= 0) & (p <= 1))]).numel():
        raise PlaygroundError(f"top_p must be between 0 and 1, not {wrong[0].item():g}.")
    return (p - REACHED).clamp(min=0).masked_fill(p >= 1, 1)


def _per_row(name: str, value: PerRow, rows: Tensor) -> Tensor:  # float64 [batch]
    """Values that are already on the rows' GPU stay there unread, since reading them would wait for it."""
    if isinstance(value, Tensor) and (value.is_mps or value.device != rows.device):
        value = value.cpu()
    try:
        values = torch.as_tensor(value, dtype=torch.float64)
    except (TypeError, ValueError, OverflowError):
        raise PlaygroundError(f"{name} must be a number, or one number for each row.") from None
    if values.shape not in ((), (len(rows),), (len(rows), 1)):
        raise PlaygroundError(f"{name} must be one number, or one a row ({len(rows)}), not {list(values.shape)}.")
    return values.reshape(-1).expand(len(rows))
