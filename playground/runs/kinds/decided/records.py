"""Records of the `decided` kind. A place is a number of the reply's tokens: 0 is before the first, and 1 after it."""

from dataclasses import dataclass
from typing import Literal

from playground.decoding.records.base import Token, TokenProbability

Purpose = Literal["survey", "closer", "test", "rivals"]
Finding = Literal["moved", "noise", "steady", "no_rivals", "no_answer", "stopped"]


@dataclass(slots=True)
class StudiedReply:
    tokens: list[TokenProbability]
    """With the model's probability of each. They end where the answer can no longer change."""
    text: str
    answer: str | None
    """None if it gives none, or is not finished."""
    finished: bool
    stops: bool
    """Whether its last token is a stop token."""


@dataclass(slots=True)
class Continuation:
    given: int
    """How many tokens it was given to begin with."""
    follows: int
    """For how many tokens it is the same as the reply. It counts at every place from `given` to this one."""
    length: int
    """In tokens, with those that it was given."""
    rival: int | None
    """The token with which it leaves the reply."""
    answer: str | None
    text: str
    cut_off: bool


@dataclass(slots=True)
class AnswerShare:
    answer: str | None
    """None stands for the continuations that give no answer."""
    votes: int
    low: float
    high: float
    """The ends of the share's 95% interval."""


@dataclass(slots=True)
class Point:
    place: int
    continuations: int
    shares: list[AnswerShare]
    """Of the reply's answer and the commonest others, in the same order at every point."""


@dataclass(slots=True)
class Batch:
    """A step: some more continuations, and the chart once they have been counted."""

    purpose: Purpose
    continuations: list[Continuation]
    points: list[Point]


@dataclass(slots=True)
class Check:
    """The test of one token, on fresh continuations."""

    step: int
    answer: str
    p_value: float
    passed: bool


@dataclass(slots=True)
class TokenPath:
    """Where the continuations went that took one token, in the place of the named one."""

    token: Token | None
    """None stands for all rarer rivals together."""
    continuations: int
    shares: list[AnswerShare]
    """Of their commonest answers."""
    example: str
    """One of their texts that gives the commonest answer."""


@dataclass(slots=True)
class Decision:
    finding: Finding
    verdict: str
    step: int | None
    """The token at which the answer moved, from 0. None if no token is named."""
    points: list[Point]
    checks: list[Check]
    paths: list[TokenPath]
    """The named token's own, and then its rivals'."""
