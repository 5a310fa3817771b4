"""Top-k keeps a fixed number of tokens (arXiv 1805.04833)."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

from playground.decoding.stages.knob import knob
from playground.decoding.stages.stage import Effect, History, Stage
from playground.wording import percent

if TYPE_CHECKING:
    from torch import Tensor


@dataclass
class TopK(Stage):
    """Keep the k likeliest tokens, and any that tie with the last."""

    name, label, place, filters = "top_k", "top-k", 100, True
    ignores_ids = True
    top_k: int = knob(0, "Top-k", "Keeps the k likeliest tokens. 0 is off.", slider=(0, 200, 1), ge=0, le=2**31 - 1)

    def __call__(self, logits: Tensor, histories: Sequence[History]) -> Tensor:
        from playground import kernels

        if kernels.has_gpu_kernels(logits):  # A GPU does the last two lines in one launch.
            return kernels.top_k_mask_logits(logits, self.top_k)
        last = kernels.kth_largest(logits, self.top_k)  # [batch, 1]
        return logits.masked_fill(logits < last, -math.inf)

    @property
    def most_kept(self) -> int:
        return self.top_k

    def reason(self, effect: Effect, history: History) -> str:
        ties = f" (and {effect.kept - self.top_k:,} in a tie)" if effect.kept > self.top_k else ""
        return f"there is room for the best {self.top_k:,}{ties}, and the last one in had {percent(effect.least)}"
