"""Cuts a long pass of stock torch into short pieces, so that on a CPU it can pause for Stop and for other models.

Nearly all of a transformer's time goes on linear layers and attention. In both, each token's result can be worked out
without the other tokens' results, so they are done a few tokens at a time.
"""

import math
from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext
from typing import Any

import torch
from torch import Tensor
from torch.nn.functional import linear, scaled_dot_product_attention
from torch.overrides import TorchFunctionMode

from playground.engines.sharing.cores import share_cores

PIECE_PRODUCTS = 10**9
"""Multiplications in one piece, in float32. That is a few hundredths of a second."""
_FEWEST_ROWS = 32  # a piece of fewer is hardly quicker, since it reads all the weights anyway
_SHORT_PASS = 4  # tokens


def slowdown(dtype: torch.dtype) -> int:
    """About how many times as long as in float32 a CPU may take. Most have no instructions for half precision."""
    return 1 if dtype == torch.float32 else 8


def tokens_per_cpu_pass(products_a_token: int) -> int:
    """About a fifth of a second's work: the longest that one run's prompt should hold up the others."""
    return min(max(35 * 10**9 // products_a_token, 32), 512)


def in_pieces(
    device: torch.device, tokens: int, check: Callable[[], None] = lambda: None
) -> AbstractContextManager[Any]:
    """Around the calling thread's pass over that many new tokens. Each pause calls `check`, which may raise to stop."""
    return _InPieces(check) if device.type == "cpu" and tokens > _SHORT_PASS else nullcontext()


class _InPieces(TorchFunctionMode):
    """torch hands each of its operations to `__torch_function__`, so this works for any architecture."""

    def __init__(self, check: Callable[[], None]) -> None:
        super().__init__()
        self._check = check

    def __torch_function__(self, func: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        self._pause()
        if func is scaled_dot_product_attention:
            return self._attention(*args, **kwargs or {})
        if func is linear and not kwargs:
            return self._linear(*args)
        if func is torch.addmm and not kwargs and args[0].dim() == 1 and args[0].dtype != torch.float32:
            bias, x, weight = args  # GPT-2's linear layer. In half precision this form is over ten times slower.
            return self._linear(x, weight.T.contiguous(), bias)
        return func(*args, **kwargs or {})

    def _linear(self, x: Tensor, weight: Tensor, bias: Tensor | None = None) -> Tensor:
        if x.dim() == 1:
            return linear(x, weight, bias)
        return self._by_rows(x, weight.numel(), lambda rows: linear(x[..., rows, :], weight, bias))

    def _attention(
        self,
        query: Tensor,  # [..., heads, queries, head size]
        key: Tensor,
        value: Tensor,
        attn_mask: Tensor | None = None,  # [..., queries or 1, keys]
        dropout_p: float = 0.0,
        is_causal: bool = False,
        **options: Any,
    ) -> Tensor:
        queries, keys = query.shape[-2], key.shape[-2]

        def attend(rows: slice) -> Tensor:
            mask = None if attn_mask is None else attn_mask.expand(*attn_mask.shape[:-2], queries, keys)[..., rows, :]
            if is_causal:
                mask = torch.arange(queries)[rows, None] >= torch.arange(keys)
            return scaled_dot_product_attention(query[..., rows, :], key, value, mask, dropout_p, **options)

        return self._by_rows(query, 2 * keys * query.shape[-1], attend)

    def _by_rows(self, x: Tensor, products_a_row: int, compute: Callable[[slice], Tensor]) -> Tensor:
        """`x` is [..., rows, width], and `compute` gives the result for some of its rows."""
        work = math.prod(x.shape[:-2]) * products_a_row * slowdown(x.dtype)
        size = max(PIECE_PRODUCTS // max(work, 1), _FEWEST_ROWS)
        parts = [compute(slice(size))]
        for start in range(size, x.shape[-2], size):
            self._pause()
            parts.append(compute(slice(start, start + size)))
        return torch.cat(parts, -2) if len(parts) > 1 else parts[0]

    def _pause(self) -> None:
        self._check()
        share_cores()
