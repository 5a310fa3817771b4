"""The kernels in Triton. Each is one launch of the selection in triton_select.py."""

import math
from contextlib import nullcontext

import torch
from torch import Tensor

from playground.kernels.transfers import upload
from playground.kernels.triton_select import HEADER, NOTES, select
from playground.kernels.triton_summary import summarise as summarise

BLOCK, WARPS = 4096, 8


def top_k_renorm_probs(probs: Tensor, k: Tensor) -> Tensor:
    kept = top_k_mask_logits(probs, k).clamp_(min=0)
    return kept.div_(kept.sum(-1, keepdim=True))


def top_p_renorm_probs(probs: Tensor, mass: Tensor) -> Tensor:
    return _launch(probs, probs, mass, torch.empty_like(probs), fill=0.0)


def top_k_mask_logits(logits: Tensor, k: Tensor) -> Tensor:
    return _launch(logits, None, k, torch.empty_like(logits), fill=-math.inf)


def inverse_cdf(probs: Tensor, shares: Tensor, keys: Tensor | None = None) -> tuple[Tensor, Tensor]:
    """See `playground.kernels.cdf.inverse_cdf`."""
    probs, found = probs.contiguous(), probs.new_empty(len(probs), 2, dtype=torch.float64)
    rows, fill = (probs, 0.0) if keys is None else (keys.contiguous(), -math.inf)
    columns, before = _launch(rows, probs, shares, found, fill, find=True).unbind(1)
    return columns.long(), before


def _launch(
    rows: Tensor, weights: Tensor | None, setting: Tensor, out: Tensor, fill: float, find: bool = False
) -> Tensor:
    batch, vocab = rows.shape
    workspace = rows.new_zeros(HEADER.value + batch * NOTES.value, dtype=torch.float64)
    if setting.is_cpu and len(values := set(setting.tolist())) == 1:  # One number travels with the launch.
        each, common = workspace, float(values.pop())  # `each` goes unread, but None would be compiled apart.
    else:
        each, common = upload(setting.double().contiguous(), rows.device), -1.0
    elsewhere = rows.is_cuda and rows.get_device() != torch.cuda.current_device()
    with torch.cuda.device(rows.device) if elsewhere else nullcontext():  # Triton launches on the current GPU.
        programs = 4 * batch * -(-vocab // BLOCK)
        select[(programs,)](
            rows, weights, each, common, out, workspace, batch, vocab, fill, find, BLOCK, num_warps=WARPS
        )
    return out
