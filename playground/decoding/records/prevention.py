"""Records of "What would have prevented this?", for our own runs and for another server's."""

from dataclasses import dataclass
from typing import Literal

CutKnob = Literal["top_k", "top_p", "min_p"]


@dataclass(slots=True)
class Threshold:
    """Where one cut, by itself, begins to remove one token. Top-k and top-p do so at or below it, and min-p above."""

    knob: CutKnob
    surely: float
    maybe: float
    """The same as `surely`, unless only the likeliest few tokens are known."""
    setting: float | None
    """A round value at which it surely does. None if no value is known to."""


@dataclass(slots=True)
class Prevention:
    """One knob's answer for one token."""

    knob: CutKnob
    step: int
    setting: float | None
    also: list[int]
    """The other steps whose tokens go with that setting, and stay without it."""
    why: str = ""
    """What trying the setting showed, or why there is none. Empty if it was not tried."""
