"""The kernels on FlashInfer. Its top-k rules are ours; its top-p needs care at both ends."""

import torch
from flashinfer import sampling
from torch import Tensor

from playground.kernels.cdf import (
    inverse_cdf as inverse_cdf,  # Its own draw does not lay the tokens out in order.
)
from playground.kernels.torch_backend import summarise as summarise
from playground.kernels.transfers import upload

# Its search assumes that p > 0. The best of 2^24 tokens has more mass than this.
_ONLY_THE_BEST = 1e-8


def top_k_renorm_probs(probs: Tensor, k: Tensor) -> Tensor:
    return sampling.top_k_renorm_probs(probs, _beside(probs, k))


def top_p_renorm_probs(probs: Tensor, mass: Tensor) -> Tensor:
    # Below 2,048 tokens it takes p as an amount and not as a share, so each row must sum to 1.
    probs = probs / probs.sum(-1, keepdim=True)
    p = _beside(probs, mass.clamp(min=_ONLY_THE_BEST).float())
    # Otherwise its sums depend on the order in which threads arrive, and a seed would not repeat a run.
    nucleus = sampling.top_p_renorm_probs(probs, p, is_deterministic=True)
    # Its float32 sums reach 1 before the last tokens.
    return torch.where(p[:, None] >= 1, probs, nucleus)


def top_k_mask_logits(logits: Tensor, k: Tensor) -> Tensor:
    return sampling.top_k_mask_logits(logits, _beside(logits, k))


def _beside(rows: Tensor, setting: Tensor) -> Tensor:
    return upload(setting.contiguous(), rows.device)
