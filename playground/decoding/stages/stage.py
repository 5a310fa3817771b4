"""A stage takes logits, a score for every token, and gives new ones. -inf removes a token.

It works on a batch, with one row for each text. A knob is a number, or on a GPU a column with one number for each row,
so that the same lines serve all visitors at once.
"""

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
    entropy: float = 0.0  # in bits
    changed: int = 0  # how many of the kept tokens have a new logit


class Outcome(NamedTuple):
    """How a step ended for one text, as one stage sees it."""

    token: int
    p: float  # the token's probability after this stage, or the model's own if it had been removed
    before: Tensor  # [vocab]
    after: Tensor
    leaders: Sequence[int]  # the tokens that the page shows
    row: int = 0  # the text's place in the batch


@dataclass
class Stage(ABC):
    name: ClassVar[str]
    label: ClassVar[str]
    place: ClassVar[int]  # in the default order
    filters: ClassVar[bool] = False  # it only removes tokens, and leaves the other logits as they are
    keeps_all: ClassVar[bool] = False  # it only changes logits, and removes no token
    ignores_ids: ClassVar[bool] = False  # it judges by the logits alone, so removed tokens can be left out of its rows

    @abstractmethod
    def __call__(self, logits: Tensor, histories: Sequence[History]) -> Tensor:
        """New logits, [batch, n]. The given ones are not written to."""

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

    @property
    def follows_steps(self) -> bool:
        """Whether it has to be told how each step ended."""
        return any(getattr(type(self), hook) is not getattr(Stage, hook) for hook in ("accept", "note", "annotate"))

    @property
    def one_text_at_a_time(self) -> bool:
        """If so, each text has its own copy of the stage, which gets batches of one row, on the CPU."""
        return self.has_state

    @property
    def most_kept(self) -> int | None:
        """If it keeps only the largest few logits and their ties: how many. It need not be shown the rest."""
        return None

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
