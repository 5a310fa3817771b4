"""The records of the `detect` kind."""

from dataclasses import dataclass


@dataclass(slots=True)
class DetectStep:
    """One token of the text."""

    id: int
    text: str
    green: bool | None
    """None for the first token: the previous token picks the green list, and it has none."""
    counted: bool
    """False for the first token, and for one that has followed the same token before."""
    z: float
    """The z-score of the text up to and including this token."""


@dataclass(slots=True)
class DetectOutput:
    scored: int
    """How many distinct pairs of neighbouring tokens the text has."""
    green: int
    """How many of those pairs end in a green token."""
    z: float
    """How many standard deviations `green` is above what chance would give."""
    threshold: float
    """A z-score above this counts as a watermark."""
    p_value: float
    """The chance of at least this many green tokens in a text that has no watermark."""
    verdict: str
