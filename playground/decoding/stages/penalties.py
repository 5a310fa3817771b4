"""The three classic penalties push down every token that the text already holds."""

from __future__ import annotations

from collections import Counter
from dataclasses import dataclass
from typing import TYPE_CHECKING

from playground.decoding.stages.knob import knob
from playground.decoding.stages.repeats import SparesStops
from playground.decoding.stages.stage import Effect, History
from playground.wording import count

if TYPE_CHECKING:
    from torch import Tensor


@dataclass
class Penalties(SparesStops):
    """Push down tokens that have appeared: by a ratio (arXiv 1909.05858), then by their count, then by a flat sum."""

    name, label, place, keeps_all = "penalties", "penalties", 50, True
    repetition_penalty: float = knob(
        1.0,
        "Repetition penalty",
        "Pushes down tokens that are already in the text. 1 is off.",
        slider=(0.5, 3, 0.01),
        on=1.15,
        ge=0.01,
        le=100,
    )
    frequency_penalty: float = knob(
        0.0,
        "Frequency penalty",
        "Taken off a token's raw score (logit) for each time that it has appeared. 0 is off.",
        slider=(-2, 2, 0.05),
        ge=-100,
        le=100,
    )
    presence_penalty: float = knob(
        0.0,
        "Presence penalty",
        "Taken off a token's raw score (logit) once, if it has appeared at all. 0 is off.",
        slider=(-2, 2, 0.05),
        ge=-100,
        le=100,
    )

    @property
    def is_on(self) -> bool:
        return (self.repetition_penalty, self.frequency_penalty, self.presence_penalty) != (1, 0, 0)

    def amounts(self, history: History) -> Counter[int]:
        """How often each token has appeared."""
        seen = Counter(history.ids[self.start(history) :])
        for token in self.spared:
            del seen[token]
        return seen

    def changed(self, logits: Tensor, amounts: Tensor) -> Tensor:
        scaled = (logits / self.repetition_penalty).where(logits > 0, logits * self.repetition_penalty)
        return scaled - (self.frequency_penalty * amounts + self.presence_penalty)

    def reason(self, effect: Effect, history: History) -> str:
        moves = []
        if self.repetition_penalty != 1:
            moves.append(f"is divided by {self.repetition_penalty:g} (multiplied, if negative)")
        if self.frequency_penalty:
            moves.append(f"loses {self.frequency_penalty:g} for each use")
        if self.presence_penalty:
            moves.append(f"loses {self.presence_penalty:g} once")
        seen = count(len(set(history.ids[self.start(history) :]) - self.spared), "token")
        return f"the logit of each of the {seen} already used {' and '.join(moves)}"

    def occurrences(self, token: int, history: History) -> list[int]:
        places = range(self.start(history), len(history.ids))
        return [] if token in self.spared else [place for place in places if history.ids[place] == token]

    def _additive(self) -> dict[str, float]:
        both = {"frequency_penalty": self.frequency_penalty, "presence_penalty": self.presence_penalty}
        return {name: value for name, value in both.items() if value}
