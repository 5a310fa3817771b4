"""A constraint removes every token after which the text could no longer match. See `decoding/constraints`."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

from playground.decoding.records.sampling import Allowance, Choice
from playground.decoding.stages.stage import Effect, History, Stage
from playground.wording import quoted

if TYPE_CHECKING:
    from torch import Tensor

    from playground.decoding.constraints.constraint import Constraint


@dataclass
class Constrain(Stage):
    """Keep the tokens that can lead to a match. It has no knob: the request's constraint turns it on."""

    name, label, place, filters = "constraint", "constraint", 10, True
    constraint: Constraint = None  # type: ignore[assignment]  # never None in a stage that is on

    def __post_init__(self) -> None:
        if self.constraint:
            self.label = self.constraint.noun  # type: ignore[misc]

    @property
    def is_on(self) -> bool:
        return self.constraint is not None

    def __call__(self, logits: Tensor, histories: Sequence[History]) -> Tensor:
        masked = logits.clone()
        for row, history in zip(masked, histories, strict=True):
            position = self.constraint.at(history.ids)
            if position.broken:  # Only a given text gets here. It is read on to its end.
                continue
            row.masked_fill_(~position.allowed.to(row.device), -math.inf)
            if row.max() == -math.inf:  # Any other stage would be skipped.
                raise self.constraint.dead_end(history.ids, "Loosen it, or any stage that comes before it.")
        return masked

    def reason(self, effect: Effect, history: History) -> str:
        if self.constraint.at(history.ids).broken:
            return "an earlier token was forbidden, so the text can no longer match, and the rest is read freely"
        if self.constraint.rule:
            return "only a token that can lead to a match stays"
        return "the first new token has to begin with the characters that were taken back from the prompt"

    def annotate(self, choice: Choice, logits: Tensor, history: History) -> None:
        allowance = choice.allowance = self.constraint.allowance(logits, history.ids)
        allowance.no_choice |= self.constraint.dictates(history.ids, choice.token.id)
        [row] = (row for row in choice.funnel if row.stage == self.name)
        if allowance.expected and row.mass < 1:
            row.reason += f", and here it expected {expectation(allowance)}"


def expectation(allowance: Allowance) -> str:
    """Such as: something like “yes”, “no” or “y”."""
    *others, last = (quoted(token.text) for token in allowance.expected)
    listed = f"{', '.join(others)} or {last}" if others else last
    return f"something like {listed}" if len(others) > 1 else listed
