"""Records of "What would have prevented this?", for our own runs and for another server's."""

from dataclasses import dataclass
from typing import Literal

CutKnob = Literal["top_k", "top_p", "min_p"]


@dataclass(slots=True)
class Threshold:
    """Where one knob begins to remove one token. Top-k and top-p do so at or below it, and min-p above it."""

    knob: CutKnob
    surely: float
    maybe: float
    """The same as `surely`, unless only the likeliest few tokens are known."""
    setting: float | None
    """The weakest round value that surely removes the token. None if no value is known to."""


@dataclass(slots=True)
class Prevention:
    """One knob's answer for one token."""

    knob: CutKnob
    step: int
    setting: float | None
    also: list[int]
    """The other steps of the text whose tokens that setting removes."""
