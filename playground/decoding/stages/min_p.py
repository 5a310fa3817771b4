"""Min-p draws its line in proportion to the best token (arXiv 2407.01082)."""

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
class MinP(Stage):
    """Drop tokens less than `min_p` times as likely as the best one."""

    name, label, place, filters = "min_p", "min-p", 120, True
    ignores_ids = True
    min_p: float = knob(
        0.0,
        "Min-p",
        "Keeps tokens at least this share as likely as the best. 0 is off.",
        slider=(0, 1, 0.01),
        ge=0,
        le=1,
    )

    def __call__(self, logits: Tensor, histories: Sequence[History]) -> Tensor:
        probs = logits.softmax(-1)
        line = self.min_p * probs.amax(-1, keepdim=True)
        return logits.masked_fill(probs < line * (1 - SLACK), -math.inf)

    def reason(self, effect: Effect, history: History) -> str:
        line = percent(self.min_p * effect.best)
        return f"a token needs {line}, which is {self.min_p:g} × the best one's {percent(effect.best)}"
