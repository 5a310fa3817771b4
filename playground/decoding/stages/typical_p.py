"""Typical sampling prefers tokens that are about as surprising as the model expects (arXiv 2202.00666)."""

from __future__ import annotations

import math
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
    typical_p: float = knob(
        1.0,
        "Typical-p",
        "Keeps the tokens nearest to average surprise until they pass p. 1 is off.",
        slider=(0, 1, 0.01),
        on=0.9,
        ge=0,
        le=1,
    )

    def __call__(self, logits: Tensor, history: History) -> Tensor:
        logprobs = logits.log_softmax(-1)
        probs = logprobs.exp()
        entropy = -(probs * logprobs).nansum(-1, keepdim=True)
        order = (logprobs + entropy).abs().argsort(dim=-1, stable=True)
        in_order = probs.gather(-1, order)
        too_late = in_order.cumsum(-1) - in_order > self.typical_p + SLACK
        return logits.masked_fill(too_late.scatter(-1, order, too_late), -math.inf)

    def reason(self, effect: Effect, history: History) -> str:
        kept = count(effect.kept, "token")
        return f"{percent(effect.mass)} is already held by the {kept} nearest to average surprise"

    def gaps(self, library: str) -> list[str]:
        return ["Its typical_p must be above 0."] if library == "transformers" and self.typical_p == 0 else []
