"""Records of the `speculate` kind. p is the target's probability and q the draft's, both after the knobs."""

from dataclasses import dataclass
from typing import Literal

from playground.decoding.records.base import FinishReason, Token, TokenProbability
from playground.decoding.records.sampling import SampleOutput

Origin = Literal["kept", "replacement", "bonus", "undrafted"]
"""A guess that passed, a draw from the residual, a draw from p after a whole draft passed, or one with no draft."""


@dataclass(slots=True)
class Shares:
    p: float
    q: float
    overlap: float
    """min(p, q), token by token."""
    residual: float
    """max(0, p - q), scaled so that the whole vocabulary adds up to 1."""


@dataclass(slots=True)
class Bar(Shares):
    id: int
    text: str


@dataclass(slots=True)
class Test:
    """The guess is kept if `dart` is under p / q."""

    guess: int
    p: float
    q: float
    dart: float
    overlap: float
    """Over the whole vocabulary: the chance that a guess at this position is kept."""


@dataclass(slots=True)
class Position:
    """One written token."""

    step: int
    origin: Origin
    token: TokenProbability
    """Its `p` is the target's own, before the knobs."""
    logprob: float
    test: Test | None
    bars: list[Bar]
    """The leaders of both sides, the guess and the written token."""
    others: Shares
    text: str = ""
    reasoning: str = ""


@dataclass(slots=True)
class Round:
    """One draft, and the target's one check of it."""

    draft: list[Token]
    positions: list[Position]
    text: str
    reasoning: str
    finish_reason: FinishReason | None


@dataclass(slots=True)
class Counts:
    p: float
    guessed: int
    kept: int
    redrawn: int
    """How often it was drawn because no guess was kept. It was written `kept` + `redrawn` times."""


@dataclass(slots=True)
class TokenCounts(Counts):
    id: int
    text: str


@dataclass(slots=True)
class Draws:
    """Many rounds that all start at one position, and the first token of each."""

    step: int
    tokens: list[TokenCounts]
    others: Counts


@dataclass
class SpeculateOutput(SampleOutput):
    kept: list[int]
    """The guesses kept in each round."""
    tested: int
    drafted: int
    acceptance: float | None
    """The mean overlap of p and q at the tested positions."""
    draws: Draws | None


@dataclass(slots=True)
class Forecast:
    """What the formula expects of one length of draft."""

    draft_tokens: int
    tokens: float
    """For each round."""
    speedup: float | None
    """With the costs that were measured."""
    ideal_speedup: float | None
    """If a check cost no more than a plain step, as the textbook assumes."""


@dataclass(slots=True)
class Timing:
    """Neither side includes reading the prompt."""

    speculative_ms: float
    drafting_ms: float
    """The part of `speculative_ms` that went on guessing."""
    plain_ms: float
    """For the same tokens, one pass each."""
    guess_cost: float
    check_cost: float
    """One guess and one check, each in plain steps."""
    verdict: str
    """What this one timing can show."""


@dataclass(slots=True)
class Cost:
    forecasts: list[Forecast]
    """Empty if no guess was tested."""
    timing: Timing | None
    verdict: str = ""
    """What the counts show, whatever the times."""
