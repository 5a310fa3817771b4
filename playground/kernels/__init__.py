"""Top-k and top-p over a batch of rows, on the fastest back end that works on their device.

Each takes [batch, vocabulary] and one k or p, or one for each row. It returns a new tensor of the same shape and
type, with no gradient. Every token that ties with the last one kept is kept too.
"""

from torch import Tensor

from playground.kernels.arguments import PerRow
from playground.kernels.dispatch import backend_name, call, inverse_cdf

__all__ = ["backend_name", "inverse_cdf", "top_k_mask_logits", "top_k_renorm_probs", "top_p_renorm_probs"]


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
