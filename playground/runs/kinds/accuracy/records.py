"""Records of the `accuracy` kind."""

from dataclasses import dataclass
from typing import Literal

from playground.decoding.records.base import FinishReason

Check = Literal["contains", "exact", "last_number", "json"]


@dataclass(slots=True)
class Attempt:
    """One text that a decoder wrote."""

    text: str
    token_ids: list[int]
    finish_reason: FinishReason
    answer: str | None
    """What it votes for. None if it gives no answer."""


@dataclass(slots=True)
class MarkedReply:
    """One decoder's reply to one question."""

    label: str
    question: int
    seed: int | None
    """That of the run which wrote it. A plain beam search has none."""
    texts: list[Attempt]
    """One, or all the samples of a vote."""
    winner: int
    """Which of them is the reply."""
    right: bool
    gist: str
    """A few characters of the reply, for the grid."""


@dataclass(slots=True)
class Difference:
    """A decoder against an earlier one."""

    rival: str
    wins: int
    """Questions that this decoder got right, and the rival got wrong."""
    losses: int
    p_value: float
    """How often luck alone would make wins and losses this uneven."""
    threshold: float
    """5%, divided by the number of pairs in the run."""
    more_than_noise: bool
    verdict: str


@dataclass(slots=True)
class Accuracy:
    """One decoder over the questions that all the decoders answered."""

    label: str
    answered: int
    right: int
    accuracy: float
    low: float
    high: float
    """The ends of the 95% interval."""
    texts: int
    cut_off: int
    """How many of its texts reached the length limit. Each sample of a vote counts."""
    differences: list[Difference]
