"""Operations on a batch of rows, each on the fastest back end that works on the rows' device.

The three that the package exports take [batch, vocabulary] and one k or p, or one for each row. They return a new
tensor of the same shape and type, with no gradient. Every token that ties with the last one kept is kept too.
"""

import torch
from torch import Tensor

from playground.kernels.arguments import PerRow, checked_k
from playground.kernels.dispatch import backend_name, call, run
from playground.kernels.torch_backend import kth_largest as _kth_largest


def has_gpu_kernels(rows: Tensor) -> bool:
    return backend_name(rows.device) != "torch"


def kth_largest(rows: Tensor, k: PerRow) -> Tensor:  # [batch, 1]
    """-inf for a row that has no more than k values."""
    return _kth_largest(rows, checked_k(k, rows))


def inverse_cdf(probs: Tensor, shares: PerRow, keys: Tensor | None = None) -> tuple[Tensor, Tensor]:  # each [batch, 1]
    """Lay each row out by falling probability, and find the column at which the running total passes a share.

    It gives that column, and the share that lies before it. cdf.py has the definition.
    """
    each = torch.as_tensor(shares, dtype=torch.float64).reshape(-1).expand(len(probs)).clamp(min=0)
    columns, before = run("inverse_cdf", probs, each, keys)
    return columns[:, None], before[:, None]


def summarise(logits: Tensor) -> Tensor:  # [batch, 5]
    """Each row's `rows.Summary`."""
    return run("summarise", logits)


def column_numbers(rows: Tensor) -> Tensor:  # [n]
    return torch.arange(rows.shape[-1], device=rows.device)


def top_k_renorm_probs(probs: Tensor, top_k: PerRow) -> Tensor:
    """Keep the `top_k` likeliest tokens, and scale them to sum to 1. A `top_k` of 0 keeps all."""
    return call("top_k_renorm_probs", probs, top_k)


def top_p_renorm_probs(probs: Tensor, top_p: PerRow) -> Tensor:
    """Keep the likeliest tokens up to the one that reaches `top_p`, and scale them to sum to 1.

    Mass within 1e-6 of `top_p` has reached it. A `top_p` of 0 keeps the best token, and 1 keeps all.
    """
    return call("top_p_renorm_probs", probs, top_p)


def top_k_mask_logits(logits: Tensor, top_k: PerRow) -> Tensor:
    """Keep the `top_k` largest logits as they are, and set the others to -inf. A `top_k` of 0 keeps all."""
    return call("top_k_mask_logits", logits, top_k)
