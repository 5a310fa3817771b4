"""Typical sampling prefers tokens that are about as surprising as the model expects (arXiv 2202.00666)."""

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
class TypicalP(Stage):
    """Keep the tokens whose surprise is nearest the entropy, until their mass passes p."""

    name, label, place, filters = "typical_p", "typical-p", 110, True
    ignores_ids = True
    typical_p: float = knob(
        1.0,
        "Typical-p",
        "Keeps the tokens nearest to average surprise until they pass p. 1 is off.",
        slider=(0, 1, 0.01),
        on=0.9,
        ge=0,
        le=1,
    )

    def __call__(self, logits: Tensor, histories: Sequence[History]) -> Tensor:
        from playground import kernels

        logprobs = logits.log_softmax(-1)
        probs = logprobs.exp()
        entropy = -(probs * logprobs).nansum(-1, keepdim=True)
        distance = (logprobs + entropy).abs()  # between a token's surprise and the average
        last, _ = kernels.inverse_cdf(probs, self.typical_p + SLACK, keys=-distance)  # the nearest come first
        line = distance.gather(-1, last)
        too_late = (distance > line) | ((distance == line) & (kernels.column_numbers(logits) > last))
        return logits.masked_fill(too_late & (self.typical_p + SLACK < 1), -math.inf)

    def reason(self, effect: Effect, history: History) -> str:
        kept = count(effect.kept, "token")
        return f"{percent(effect.mass)} is already held by the {kept} nearest to average surprise"
