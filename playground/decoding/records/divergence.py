"""Records of two models that read the same text. A is the request's `model`, and B its `other_model`."""

from dataclasses import dataclass
from typing import Literal

from playground.decoding.records.base import TokenProbability

NEAR_TIE = 1.5
"""A flip is a near tie if neither model finds its own favourite this many times as likely as the other's."""

Flip = Literal["near_tie", "change_of_mind"]


@dataclass(slots=True)
class TwoProbabilities(TokenProbability):
    """`p` is A's probability of the token, and `q` is B's."""

    q: float


@dataclass(slots=True)
class Divergence:
    """How the two differ at one token, before any knob."""

    kl: float
    """From A to B, in nats: sum(p ln(p / q))."""
    token: TwoProbabilities
    """The text's own."""
    other_logprob: float
    favourite: TwoProbabilities
    other_favourite: TwoProbabilities
    flip: Flip | None
    """None if the two have the same favourite."""
    leaders: list[TwoProbabilities]
    """The likeliest tokens of either, in A's order."""
