"""The setting at which top-k, top-p or min-p removes a token.

`threshold` works out where one cut begins to remove it. The other stages can move that point, so it is only a
proposal: `weakest_setting` starts there, and finds the answer by trying settings.
"""

import math
from bisect import bisect_left, bisect_right
from collections.abc import Callable
from typing import NamedTuple

from playground.decoding.records.prevention import CutKnob, Threshold
from playground.decoding.stages.stage import SLACK

KNOBS: tuple[CutKnob, ...] = ("top_k", "top_p", "min_p")


class Standing(NamedTuple):
    """One token in one distribution."""

    above: int  # how many tokens are likelier
    mass_above: float  # and what they hold
    ratio: float  # its probability, over the best token's
    p: float


def threshold(knob: CutKnob, best_case: Standing, worst_case: Standing) -> Threshold:
    """The token stood somewhere between the two. If the whole distribution is known, they are the same."""
    surely = _limit(knob, best_case)
    setting = _round_setting(knob, surely, best_case.p) if best_case.above else None
    return Threshold(knob, surely, _limit(knob, worst_case), setting)


def weakest_setting(proposal: Threshold, now: float, removes: Callable[[float], bool]) -> float | None:
    """A setting that removes the token, while the next weaker one keeps it. None if the strictest keeps it.

    `now` is the knob's present setting, which keeps the token. Only stricter ones are tried.
    """
    knob, every, sign = proposal.knob, range(2**31), -1 if proposal.knob == "min_p" else 1
    decimals = max(3, len(f"{proposal.setting or 0:.6f}".rstrip("0")) - 2)

    def setting(place: int) -> float:
        """The settings in order, from the strictest. Min-p has three figures: 1, 0.999 ... 0.1, 0.0999 ..."""
        if knob == "min_p":
            return float(f"{100 + -place % 900}e{-place // 900 - 2}")
        return 1 + place if knob == "top_k" else place / 10**decimals

    def weakness(place: int) -> float:
        return sign * setting(place)

    removing, keeping = -1, bisect_left(every, sign * now, key=weakness)
    proposed = 0 if proposal.setting is None else bisect_right(every, sign * proposal.setting, key=weakness) - 1
    while keeping - removing > 1:
        first = (place for place in (proposed, proposed + 1) if removing < place < keeping)
        place = next(first, (removing + keeping) // 2)
        removing, keeping = (place, keeping) if removes(setting(place)) else (removing, place)
    return setting(removing) if removing >= 0 else None


def _limit(knob: CutKnob, it: Standing) -> float:
    """The stages spare a token that misses their line by less than SLACK, so the limits allow for it."""
    if knob == "top_k":
        return it.above
    if knob == "top_p":
        return it.mass_above + SLACK / 2 if it.above else 0.0
    return it.ratio * (1 + 2 * SLACK)


def _round_setting(knob: CutKnob, limit: float, p: float) -> float | None:
    if knob == "top_k":
        return limit
    if knob == "top_p":  # with enough decimals that no likelier token goes needlessly
        scale = 10 ** min(6, max(3, math.ceil(-math.log10(max(p, SLACK)))))
        return min(math.floor(limit * scale), scale - 1) / scale or None
    scale = 10 ** (2 - math.floor(math.log10(max(limit, 1e-30))))  # three figures
    return (math.floor(limit * scale) + 1) / scale if limit < 1 else None
