"""Which masks to fill at a step: how many, by the schedule, and which, by the policy."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

from playground.decoding.records.base import TokenProbability
from playground.wording import decimal, percent


class Proposal(NamedTuple):
    """The candidate that was drawn for one masked position."""

    position: int
    token: int
    confidence: float
    margin: float
    entropy: float
    roll: float
    """A die of its own, for the random policy."""
    leaders: list[TokenProbability]


def cosine(masks: int, step: int, steps: int) -> float:
    """Masks left after `step` of `steps`, before rounding: slow at first, then fast (MaskGIT, arXiv 2202.04200)."""
    return masks * math.cos(step / steps * math.pi / 2) if step < steps else 0.0


def quota(left: int, scheduled: float) -> int:
    """How many of the `left` masks the schedule fills: always at least one."""
    return left - min(left - 1, math.floor(scheduled + 1e-9))


@dataclass(frozen=True)
class Policy:
    priority: Callable[[Proposal], float]
    """Higher goes first, and a tie goes to the leftmost."""
    measure: Callable[[Proposal], str]
    adaptive: bool = False


def _confidence(proposal: Proposal) -> str:
    return f"its confidence of {percent(proposal.confidence)}"


POLICIES = {
    "confidence": Policy(lambda it: it.confidence, _confidence),
    "adaptive": Policy(lambda it: it.confidence, _confidence, adaptive=True),
    "left_to_right": Policy(lambda it: -it.position, lambda it: "counting from the left, it"),
    "margin": Policy(lambda it: it.margin, lambda it: f"its margin of {percent(it.margin)} between the top two tokens"),
    "entropy": Policy(lambda it: -it.entropy, lambda it: f"lowest first, its entropy of {decimal(it.entropy)} bits"),
    "random": Policy(lambda it: it.roll, lambda it: f"its roll of {decimal(it.roll, 3)}"),
}
