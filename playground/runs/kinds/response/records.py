"""Records of the `response` kind. Where the server's list cannot settle a number, they hold its bounds."""

from dataclasses import dataclass

from playground.decoding.records.base import Loop
from playground.decoding.records.prevention import Threshold


@dataclass(slots=True)
class Listed:
    text: str
    p: float


@dataclass(slots=True)
class ResponseStep:
    sequence: int
    step: int
    token: str
    text: str
    """What it adds to the text."""
    p: float | None
    """None if the server did not say."""
    listed: list[Listed]
    place: int | None
    """The token's own place among them."""
    rest: float
    """What all the tokens that are not listed hold, the chosen one apart. Nothing is known of how it is shared."""
    unlisted_at_most: float
    """The most that any one of them can have."""
    best_rank: int
    worst_rank: int | None
    thresholds: list[Threshold]


@dataclass(slots=True)
class Suspect:
    step: int
    why: str


@dataclass(slots=True)
class ResponseOutput:
    text: str
    logprobs: list[float | None]
    """As the server reported them. None where it gave null, or -9999 for "very unlikely"."""
    finish_reason: str | None
    """In the server's own word."""
    suspects: list[Suspect]
    """The tokens that were drawn although another was likelier, the greatest upset first."""
    loop: Loop | None = None
