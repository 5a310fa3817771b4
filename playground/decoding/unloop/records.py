"""Records of the `unloop` kind, and the settings that it tries."""

from dataclasses import dataclass
from typing import Literal

from playground.decoding.records.sampling import SampleOutput

RepeatKnob = Literal["repetition_penalty", "frequency_penalty", "dry_multiplier", "no_repeat_ngram_size"]
Setting = int | float

GRIDS: dict[RepeatKnob, tuple[Setting, ...]] = {
    "repetition_penalty": (1, 1.02, 1.05, 1.1, 1.15, 1.2, 1.3, 1.5, 2, 3),
    "frequency_penalty": (0, 0.05, 0.1, 0.2, 0.3, 0.5, 0.75, 1, 1.5, 2),
    "dry_multiplier": (0.05, 0.1, 0.2, 0.4, 0.8, 1.5, 3, 5),
    "no_repeat_ngram_size": (10, 8, 6, 5, 4, 3, 2, 1),
}
"""Weakest first. A block of longer n-grams forbids less."""
LOOK_AHEAD = 32
"""A setting is tried for this many tokens past the length limit, which may cut a text off on its way into a loop."""


def stronger_than(knob: RepeatKnob, now: Setting) -> list[Setting]:
    if knob == "no_repeat_ngram_size":
        return [setting for setting in GRIDS[knob] if setting < now or now == 0]
    return [setting for setting in GRIDS[knob] if setting > now]


@dataclass
class Rewrite(SampleOutput):
    """One text. If it loops, it ends where that showed, even past the length limit. If not, it keeps to the limit."""

    knob: RepeatKnob | None
    """None for the text under the run's own knobs, which comes first."""
    setting: Setting | None
    tokens: list[str]
    first_change: int | None
    """The first step at which its token is not the run's own."""
    error: str | None
    """Why it could not go on, as when a forced token has become impossible."""

    @property
    def is_free(self) -> bool:
        """Whether it reached its end, or went LOOK_AHEAD tokens past the length limit, with no loop."""
        return not (self.loop or self.error)


@dataclass(slots=True)
class Grids:
    grids: dict[RepeatKnob, list[Setting]]
    """Each knob's settings that are stronger than the run's own, weakest first."""


@dataclass(slots=True)
class Remedy:
    """What one knob does for the loop. With no `setting`, the text is empty too, and `why` gives the reason."""

    knob: RepeatKnob
    setting: Setting | None
    why: str
    text: str = ""
    first_change: int | None = None
