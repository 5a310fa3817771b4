"""Top-p, or nucleus sampling, keeps a fixed share of the probability (arXiv 1904.09751)."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

from playground.decoding.stages.knob import knob
from playground.decoding.stages.stage import SLACK, Effect, History, Stage
from playground.wording import percent

if TYPE_CHECKING:
    from torch import Tensor


@dataclass
class TopP(Stage):
    """Keep the likeliest tokens, up to the one that brings their total to p, and any that tie with it."""

    name, label, place, filters = "top_p", "top-p", 130, True
    ignores_ids = True
    top_p: float = knob(
        1.0, "Top-p", "Keeps the likeliest tokens until they add up to p. 1 is off.", slider=(0, 1, 0.01), ge=0, le=1
    )

    def __call__(self, logits: Tensor, histories: Sequence[History]) -> Tensor:
        from playground import kernels

        probs = logits.softmax(-1)
        if kernels.has_gpu_kernels(logits):  # A GPU does the last two lines in one launch.
            return logits.masked_fill(kernels.top_p_renorm_probs(probs, self.top_p) == 0, -math.inf)
        last, _ = kernels.inverse_cdf(probs, self.top_p - SLACK)  # the token at which the running total passes p
        return logits.masked_fill(probs < probs.gather(-1, last), -math.inf)

    def reason(self, effect: Effect, history: History) -> str:
        who = "likeliest token already holds" if effect.kept == 1 else f"{effect.kept:,} likeliest tokens already hold"
        return f"the {who} {percent(effect.mass)}, and p is {self.top_p:g}"
