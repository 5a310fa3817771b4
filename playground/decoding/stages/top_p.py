"""Top-p, or nucleus sampling, keeps a fixed share of the probability (arXiv 1904.09751)."""

from __future__ import annotations

import math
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
    top_p: float = knob(
        1.0, "Top-p", "Keeps the likeliest tokens until they add up to p. 1 is off.", slider=(0, 1, 0.01), ge=0, le=1
    )

    def __call__(self, logits: Tensor, history: History) -> Tensor:
        probs = logits.softmax(-1)
        ranked = probs[probs > 0].sort(descending=True).values
        running = ranked.double().cumsum(0)
        last = ranked[running / running[-1] > self.top_p - SLACK][0]  # the token that crosses p
        return logits.masked_fill(probs < last, -math.inf)

    def reason(self, effect: Effect, history: History) -> str:
        who = "likeliest token already holds" if effect.kept == 1 else f"{effect.kept:,} likeliest tokens already hold"
        return f"the {who} {percent(effect.mass)}, and p is {self.top_p:g}"

    def gaps(self, library: str) -> list[str]:
        return ["Its top_p must be above 0."] if library == "vLLM" and self.top_p == 0 else []
