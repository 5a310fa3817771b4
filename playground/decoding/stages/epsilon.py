"""Epsilon and eta sampling both drop every token under a fixed line. Eta lowers it when the model is unsure.

See arXiv 2210.15191.
"""

from __future__ import annotations

import math
from dataclasses import dataclass
from typing import TYPE_CHECKING

from playground.decoding.stages.knob import knob
from playground.decoding.stages.stage import SLACK, Effect, History, Stage
from playground.wording import percent

if TYPE_CHECKING:
    from torch import Tensor


def drop_below(logits: Tensor, line: float) -> Tensor:
    """The best token stays, however high the line."""
    return logits.masked_fill((logits.softmax(-1) < line * (1 - SLACK)) & (logits < logits.max()), -math.inf)


def _needs(line: float, effect: Effect) -> str:
    exception = ", and though none has that, the best one stays" if effect.best < line * (1 - SLACK) else ""
    return f"a token needs {percent(line)}{exception}"


@dataclass
class Epsilon(Stage):
    """Drop tokens whose probability is under a fixed line."""

    name, label, place, filters = "epsilon", "epsilon", 140, True
    epsilon_cutoff: float = knob(
        0.0,
        "Epsilon cutoff",
        "Removes tokens less likely than this. 0 is off.",
        slider=(0, 0.2, 0.001),
        on=0.02,
        ge=0,
        le=1,
    )

    def __call__(self, logits: Tensor, history: History) -> Tensor:
        return drop_below(logits, self.epsilon_cutoff)

    def reason(self, effect: Effect, history: History) -> str:
        return _needs(self.epsilon_cutoff, effect)


@dataclass
class Eta(Stage):
    """Drop tokens under a line that falls as the entropy rises."""

    name, label, place, filters = "eta", "eta", 150, True
    eta_cutoff: float = knob(
        0.0,
        "Eta cutoff",
        "Removes tokens less likely than this, or than a lower line when the model is unsure. 0 is off.",
        slider=(0, 0.2, 0.001),
        on=0.02,
        ge=0,
        le=1,
    )
    entropy: float = 0.0  # of the latest step, in nats

    def __call__(self, logits: Tensor, history: History) -> Tensor:
        logprobs = logits.log_softmax(-1)
        self.entropy = -float((logprobs.exp() * logprobs).nansum())
        return drop_below(logits, self.line())

    def line(self) -> float:
        return min(self.eta_cutoff, math.sqrt(self.eta_cutoff) * math.exp(-self.entropy))

    def reason(self, effect: Effect, history: History) -> str:
        return f"at an entropy of {abs(self.entropy) / math.log(2):.2f} bits, {_needs(self.line(), effect)}"
