"""XTC, for "exclude top choices", throws the obvious tokens away to make a text less predictable."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

from playground.decoding.dice import dart
from playground.decoding.stages.knob import knob
from playground.decoding.stages.stage import SLACK, Effect, History, Stage
from playground.wording import percent

if TYPE_CHECKING:
    from torch import Tensor


@dataclass
class Xtc(Stage):
    """By chance, drop every token that reaches the threshold but the least likely of them."""

    name, label, place, filters = "xtc", "XTC", 160, True
    ignores_ids = True
    xtc_probability: float = knob(
        0.0,
        "XTC chance",
        "How often the top choices are thrown away (XTC: exclude top choices). 0 is off.",
        slider=(0, 1, 0.05),
        on=0.5,
        ge=0,
        le=1,
    )
    xtc_threshold: float = knob(
        0.1,
        "XTC threshold",
        "Of the tokens at least this likely, only the least likely stays. Above 0.5 is off.",
        slider=(0, 1, 0.01),
        ge=0,
        le=1,
    )

    @property
    def is_on(self) -> bool:
        return self.xtc_probability > 0 and self.xtc_threshold <= 0.5

    def __call__(self, logits: Tensor, histories: Sequence[History]) -> Tensor:
        top = (logits.softmax(-1) >= self.xtc_threshold * (1 - SLACK)) & logits.isfinite()
        from_the_right = logits.masked_fill(~top, math.inf).flip(-1)  # of a tie, the highest id counts as least likely
        spared = logits.shape[-1] - 1 - from_the_right.argmin(-1, keepdim=True)
        removed = top.scatter(-1, spared, False)
        for row, history in enumerate(histories):
            if not self.fires(history):
                removed[row].fill_(False)
        return logits.masked_fill(removed, -math.inf)

    def fires(self, history: History) -> bool:
        return dart(*history.dice, "xtc") < self.xtc_probability

    def reason(self, effect: Effect, history: History) -> str:
        rolled = f"its die rolled {dart(*history.dice, 'xtc'):.3f}"
        if not self.fires(history):
            return f"{rolled}, not under {self.xtc_probability:g}, so it sat this step out"
        rule = f"of the tokens with {percent(self.xtc_threshold)} or more, only the least likely stays"
        return f"{rolled}, under {self.xtc_probability:g}, so {rule}"
