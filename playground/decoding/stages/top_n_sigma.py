"""Top-n-sigma cuts by the spread of the logits, so the temperature does not move its line (arXiv 2411.07641)."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

from playground.decoding.stages.knob import knob
from playground.decoding.stages.stage import SLACK, Effect, History, Stage
from playground.wording import count, percent

if TYPE_CHECKING:
    from torch import Tensor


@dataclass
class TopNSigma(Stage):
    """Drop logits more than n standard deviations below the best."""

    name, label, place, filters = "top_n_sigma", "top-n-sigma", 90, True
    ignores_ids = True
    top_n_sigma: float = knob(
        0.0,
        "Top-n-sigma",
        "Keeps logits within n standard deviations of the best. 0 is off.",
        slider=(0, 5, 0.05),
        on=1.0,
        ge=0,
        le=1000,
    )

    def __call__(self, logits: Tensor, histories: Sequence[History]) -> Tensor:
        gaps = logits - logits.amax(-1, keepdim=True)
        alive = gaps.masked_fill(gaps.isinf(), math.nan)  # nanmean then leaves out the removed tokens
        sigma = (alive - alive.nanmean(-1, keepdim=True)).square().nanmean(-1, keepdim=True).sqrt()
        return logits.masked_fill(gaps < -self.top_n_sigma * sigma * (1 + SLACK), -math.inf)

    def reason(self, effect: Effect, history: History) -> str:
        within = f"within {self.top_n_sigma:g} standard deviations of the best logit"
        return f"{count(effect.kept, 'token')} came {within}, the last with {percent(effect.least)}"
