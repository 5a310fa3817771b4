"""Records of the `infill` and `continue` kinds. A position counts the tokens to fill, from 0, over all gaps."""

from collections.abc import Iterable
from dataclasses import dataclass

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
    rank: int
    """Its place in the policy's order, from 1."""
    committed: bool
    why: str
    leaders: list[TokenProbability]
    recheck: Recheck | None = None


@dataclass(slots=True)
class DenoiseStep:
    block: int
    step: int
    """From 0, within the block."""
    hidden: int
    """How many tokens at the start of the text lay outside the window."""
    cosine: float
    """Masks left on the cosine curve, before rounding."""
    quota: int
    remaining: int
    cells: list[Cell]


def committed(steps: Iterable[DenoiseStep]) -> list[Cell]:
    """The cells that went into the text, step by step."""
    return [cell for step in steps for cell in step.cells if cell.committed]


@dataclass(slots=True)
class DenoiseOutput:
    text: str
    token_ids: list[int]
    remaining: list[int]
    finish_reason: FinishReason


@dataclass(slots=True)
class Layout:
    """The text before any step: given[0], a gap of gaps[0] positions, given[1], and so on."""

    given: list[str]
    gaps: list[int]
    pins: dict[int, Token]
