"""What a stage is: a small, pure, named step from logits to logits."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import ClassVar, NamedTuple

from torch import Tensor


class History(NamedTuple):
    """What one row of logits follows."""

    ids: Sequence[int]
    output_start: int = 0
    """Where the prompt ends in `ids`."""
    seed: int = 0
    sequence: int = 0

    @property
    def dice(self) -> tuple[int, int, int]:
        return self.seed, self.sequence, len(self.ids) - self.output_start


class Effect(NamedTuple):
    """What a stage did to one row. Probabilities are those that reached the stage."""

    reached: int
    kept: int
    mass: float
    best: float
    least: float
    """The probability of the least likely survivor."""


class Stage(ABC):
    name: ClassVar[str]
    label: ClassVar[str]
    by_id: ClassVar[bool] = False
    """It addresses tokens by id, so its columns must be the whole vocabulary."""
    may_empty: ClassVar[bool] = False
    """It could remove every token, in which case the chain skips it."""

    @property
    def filters(self) -> bool:
        """Whether it removes tokens, by writing -inf, and leaves the other logits as they are."""
        return False

    @property
    def width(self) -> int | None:
        """If it keeps only the largest few logits, and their ties: how many."""
        return None

    @abstractmethod
    def __call__(self, logits: Tensor, histories: Sequence[History]) -> Tensor:  # [batch, vocab]
        """New logits. The given ones are not written to."""

    @abstractmethod
    def reason(self, effect: Effect, history: History) -> str:
        """One clause, with its numbers. For a filter, it says why the removed tokens had to go."""

    def occurrences(self, token: int, history: History) -> list[int]:
        """The earlier positions that make this stage act against `token`."""
        return []


class Filter(Stage):
    @property
    def filters(self) -> bool:
        return True
