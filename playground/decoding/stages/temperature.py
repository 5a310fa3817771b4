"""Temperature makes the probabilities sharper or flatter. At 0 it is greedy decoding."""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from playground.decoding.stages.knob import MAX_TEMPERATURE, knob
from playground.decoding.stages.stage import Effect, History, Stage
from playground.wording import percent

if TYPE_CHECKING:
    from torch import Tensor


def zero_if_greedy(temperature: float) -> float:
    """A temperature too small to divide by means "take the best token"."""
    return temperature if temperature > 1e-6 else 0.0


@dataclass
class Temperature(Stage):
    """Divide the logits: below 1 the likely get likelier, above 1 the probabilities even out."""

    name, label, place = "temperature", "temperature", 80
    keeps_all = ignores_ids = True
    temperature: float = knob(
        1.0,
        "Temperature",
        "Below 1 favours likely tokens, above 1 evens them out. 0 takes the best.",
        slider=(0, 5, 0.05),
        ge=0,
        le=MAX_TEMPERATURE,
    )

    def __call__(self, logits: Tensor, histories: Sequence[History]) -> Tensor:
        return logits / self.temperature

    def reason(self, effect: Effect, history: History) -> str:
        result = "sharpens" if self.temperature < 1 else "flattens"
        return f"every logit is divided by {self.temperature:g}, which {result} the probabilities"

    @classmethod
    def build(cls, values: Mapping[str, Any]) -> Stage:
        return cls(values["temperature"]) if zero_if_greedy(values["temperature"]) else Greedy()


@dataclass
class Greedy(Stage):
    """Keep the largest logit, the lowest id of a tie."""

    name, label, filters, is_on = "temperature", "temperature 0", True, True
    ignores_ids, most_kept = True, 1

    def __call__(self, logits: Tensor, histories: Sequence[History]) -> Tensor:
        best = logits.argmax(-1, keepdim=True)
        return logits.new_full(logits.shape, -math.inf).scatter(-1, best, logits.gather(-1, best))

    def reason(self, effect: Effect, history: History) -> str:
        return f"only the likeliest token stays, which had {percent(effect.best)}"
