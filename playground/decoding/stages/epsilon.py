"""Epsilon and eta sampling both drop every token under a fixed line. Eta lowers it when the model is unsure.

See arXiv 2210.15191.
"""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from playground.decoding.stages.knob import knob
from playground.decoding.stages.stage import SLACK, Effect, History, Stage
from playground.wording import percent

if TYPE_CHECKING:
    from torch import Tensor


def drop(logits: Tensor, unlikely: Tensor) -> Tensor:
    """The best token stays, however high the line."""
    return logits.masked_fill(unlikely & (logits < logits.amax(-1, keepdim=True)), -math.inf)


def _needs(line: float, effect: Effect) -> str:
    exception = ", and though none has that, the best one stays" if effect.best < line * (1 - SLACK) else ""
    return f"a token needs {percent(line)}{exception}"


@dataclass
class Epsilon(Stage):
    """Drop tokens whose probability is under a fixed line."""

    name, label, place, filters = "epsilon", "epsilon", 140, True
    ignores_ids = True
    epsilon_cutoff: float = knob(
        0.0,
        "Epsilon cutoff",
        "Removes tokens less likely than this. 0 is off.",
        slider=(0, 0.2, 0.001),
        on=0.02,
        ge=0,
        le=1,
    )

    def __call__(self, logits: Tensor, histories: Sequence[History]) -> Tensor:
        return drop(logits, logits.softmax(-1) < self.epsilon_cutoff * (1 - SLACK))

    def reason(self, effect: Effect, history: History) -> str:
        return _needs(self.epsilon_cutoff, effect)


@dataclass
class Eta(Stage):
    """Drop tokens under a line that falls as the entropy rises."""

    name, label, place, filters = "eta", "eta", 150, True
    ignores_ids = True
    eta_cutoff: float = knob(
        0.0,
        "Eta cutoff",
        "Removes tokens less likely than this, or than a lower line when the model is unsure. 0 is off.",
        slider=(0, 0.2, 0.001),
        on=0.02,
        ge=0,
        le=1,
    )

    def __call__(self, logits: Tensor, histories: Sequence[History]) -> Tensor:
        probs = logits.softmax(-1)
        entropy = -(probs * probs.log2()).nansum(-1, keepdim=True)
        fixed, moving = self.lines(entropy)
        return drop(logits, (probs < fixed * (1 - SLACK)) & (probs < moving * (1 - SLACK)))

    def lines(self, entropy: Any) -> tuple[Any, Any]:
        """A token has to reach the lower of the two. The entropy is in bits."""
        return self.eta_cutoff, self.eta_cutoff**0.5 * 2**-entropy

    def reason(self, effect: Effect, history: History) -> str:
        return f"at an entropy of {effect.entropy:.2f} bits, {_needs(min(self.lines(effect.entropy)), effect)}"
