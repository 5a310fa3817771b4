"""A stage takes the logits of one step, a score for every token, and gives new ones. -inf removes a token."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, fields
from typing import TYPE_CHECKING, Any, ClassVar, NamedTuple

from playground.decoding.records.sampling import Choice, Note
from playground.decoding.stages.knob import knobs_of

if TYPE_CHECKING:
    from torch import Tensor

SLACK = 1e-6
"""A token that lies exactly on a cut line must not fall off it through rounding."""


class History(NamedTuple):
    """The text so far."""

    ids: Sequence[int]
    output_start: int = 0  # where the prompt ends in `ids`
    seed: int = 0
    sequence: int = 0  # which of a run's texts this is

    @property
    def dice(self) -> tuple[int, int, int]:
        return self.seed, self.sequence, len(self.ids) - self.output_start


class Effect(NamedTuple):
    """What a stage was seen to do. The probabilities are those that reached it."""

    reached: int
    kept: int
    mass: float  # held by the tokens that it kept
    best: float
    least: float  # of the least likely token that it kept
    changed: int = 0  # how many of the kept tokens have a new logit


class Outcome(NamedTuple):
    """How a step ended, as one stage sees it."""

    token: int
    p: float  # the token's probability after this stage, or the model's own if it had been removed
    before: Tensor
    after: Tensor
    leaders: Sequence[int]  # the tokens that the page shows


@dataclass
class Stage(ABC):
    """Each text that is written gets its own copy of a stage, so a stage may keep state in its fields."""

    name: ClassVar[str]
    label: ClassVar[str]
    place: ClassVar[int]  # in the default order
    filters: ClassVar[bool] = False  # it only removes tokens, and leaves the other logits as they are

    @abstractmethod
    def __call__(self, logits: Tensor, history: History) -> Tensor:
        """New logits, [vocab]. The given ones are not written to."""

    @abstractmethod
    def reason(self, effect: Effect, history: History) -> str:
        """One clause for the page, with its numbers."""

    # Most stages need none of the rest.

    @classmethod
    def build(cls, values: Mapping[str, Any]) -> Stage:
        return cls(**{it.name: values[it.name] for it in fields(cls) if it.init and it.name in values})

    @property
    def is_on(self) -> bool:
        name, first = next(iter(knobs_of(self).items()))
        return bool(getattr(self, name) != first.default)

    @property
    def has_state(self) -> bool:
        return type(self).accept is not Stage.accept

    def accept(self, outcome: Outcome) -> None:
        """Update the state, now that the token is known."""
        return None

    def note(self, outcome: Outcome) -> Note | None:
        """What the step should record for this stage's picture."""
        return None

    def annotate(self, choice: Choice, logits: Tensor, history: History) -> None:
        """Add to the step's finished record. These logits are the model's own."""
        return None

    def occurrences(self, token: int, history: History) -> list[int]:
        """The earlier positions that make this stage act against `token`."""
        return []

    def spelling(self, library: str) -> dict[str, Any]:
        """Its knobs as arguments of another library that has this stage."""
        return {name: getattr(self, name) for name in knobs_of(self)}

    def lack(self, library: str) -> str:
        """What to say of a library that does not have this stage."""
        return f"It has no {self.label}."

    def gaps(self, library: str) -> list[str]:
        """Where that library would behave differently."""
        return []
