"""What a back end provides."""

from typing import Literal, Protocol

from torch import Tensor

Kernel = Literal["top_k_renorm_probs", "top_p_renorm_probs", "top_k_mask_logits"]


class Backend(Protocol):
    """A module with these functions. None writes into its input, and all keep every tie with the last one kept.

    Rows are contiguous float32, [batch, vocab], and not empty. `k` is int32 [batch], from 1 to vocab. `mass` is float64
    [batch]: the nucleus ends at the first token whose running share exceeds it, and 1 keeps everything. `k` and `mass`
    are on the rows' device or on the CPU.
    """

    def top_k_renorm_probs(self, probs: Tensor, k: Tensor) -> Tensor: ...

    def top_p_renorm_probs(self, probs: Tensor, mass: Tensor) -> Tensor: ...

    def top_k_mask_logits(self, logits: Tensor, k: Tensor) -> Tensor: ...

    def inverse_cdf(self, probs: Tensor, shares: Tensor, keys: Tensor | None = None) -> tuple[Tensor, Tensor]:
        """See `playground.kernels.cdf.inverse_cdf`."""
        ...

    def summarise(self, logits: Tensor) -> Tensor:  # [batch, 5]
        """Each row's `rows.Summary`."""
        ...
