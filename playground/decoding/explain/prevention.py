"""The setting at which top-k, top-p or min-p would have removed a token, from where it stood among the others."""

import math
from collections.abc import Sequence
from typing import NamedTuple

from playground.decoding.records.prevention import CutKnob, Prevention, Threshold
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


def removes(it: Threshold, setting: float) -> bool:
    return setting > it.surely if it.knob == "min_p" else setting <= it.surely


def preventions(text: Sequence[Sequence[Threshold]], step: int) -> list[Prevention]:
    """`text` has each token's thresholds."""
    answers = []
    for own in text[step]:
        others = ((at, it) for at, token in enumerate(text) for it in token if it.knob == own.knob and at != step)
        also = [at for at, it in others if own.setting is not None and removes(it, own.setting)]
        answers.append(Prevention(own.knob, step, own.setting, also))
    return answers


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
