"""Records of the `infill` and `continue` kinds. A position counts the tokens to fill, from 0, over all gaps."""

from collections.abc import Iterable
from dataclasses import dataclass, field

from playground.decoding.records.base import FinishReason, Token, TokenProbability


@dataclass(slots=True)
class Recheck:
    """The model's view of a token once those that were committed with it are in place."""

    p: float
    best: TokenProbability
    clash: bool


@dataclass(slots=True)
class Cell(Token):
    """A masked position at one step, with the candidate that was drawn for it."""

    position: int
    confidence: float
    margin: float
    entropy: float
    """In bits."""
    rank: int
    """Its place in the policy's order, from 1."""
    committed: bool
    why: str
    leaders: list[TokenProbability]
    recheck: Recheck | None = None


@dataclass(slots=True)
class Remasked(Token):
    """A token that an earlier step had committed, and this one took out."""

    position: int
    why: str


@dataclass(slots=True)
class DenoiseStep:
    block: int
    step: int
    """From 0, within the block."""
    hidden: int
    """How many tokens at the start of the text lay outside the window."""
    cosine: float | None
    """Masks left on the cosine curve, before rounding. None with another schedule, or with none."""
    quota: int
    """How many masks the schedule asked for. 0 if the policy has no schedule."""
    remaining: int
    cells: list[Cell]
    remasked: list[Remasked] = field(default_factory=list)


def settled(steps: Iterable[DenoiseStep]) -> dict[int, tuple[int, Cell]]:
    """For each position that these steps leave filled, the index of the step that filled it, and its cell."""
    found: dict[int, tuple[int, Cell]] = {}
    for index, step in enumerate(steps):
        found |= {cell.position: (index, cell) for cell in step.cells if cell.committed}
        for lost in step.remasked:
            del found[lost.position]
    return found


def committed(steps: Iterable[DenoiseStep]) -> list[Cell]:
    """The cells that are in the text after these steps, in the order in which they were filled."""
    return [cell for _, cell in settled(steps).values()]


@dataclass(slots=True)
class Clash:
    """Where a text went wrong: words that no true text has together, and of which none could be left out."""

    step: int | None
    """The index of the step that filled the last of them. None if they were all given or pinned."""
    positions: list[int]
    """Those of them that the run filled."""
    why: str


@dataclass(slots=True)
class DenoiseOutput:
    text: str
    token_ids: list[int]
    remaining: list[int]
    finish_reason: FinishReason
    valid: bool | None = None
    """Whether it is one of `texts`, or of the lines that a trained model learnt. None with any other model."""
    clash: Clash | None = None


@dataclass(slots=True)
class Layout:
    """The text before any step: given[0], a gap of gaps[0] positions, given[1], and so on."""

    given: list[str]
    gaps: list[int]
    pins: dict[int, Token]
    columns: int | None = None
    """Set if every true text is a square of digits, as a Sudoku is, so that it can be drawn as a grid."""
