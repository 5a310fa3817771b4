"""What the stages against repetition share: which text they look at, and where its ending has occurred before."""

from __future__ import annotations

import functools
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Literal

from playground.decoding.stages.by_token import ByToken
from playground.decoding.stages.knob import knob
from playground.decoding.stages.stage import History


@dataclass(kw_only=True)
class LooksBack(ByToken):
    penalty_scope: Literal["all", "output"] = knob(
        "all", "Penalties look at", "Whether repeats count in all the text, or only in the model's own output."
    )

    def start(self, history: History) -> int:
        return history.output_start if self.penalty_scope == "output" else 0

    def repeats(self, history: History, at_least: int) -> Mapping[int, int]:
        """Position -> length, for each earlier token that followed the text's last `at_least` tokens or more."""
        return self._repeats(tuple(history.ids), self.start(history), at_least)

    @functools.cached_property
    def _repeats(self) -> Callable[[tuple[int, ...], int, int], Mapping[int, int]]:
        """A stage asks once to act, once for its reason, and once for each token explained."""
        return functools.lru_cache(16)(_find_repeats)


@dataclass(kw_only=True)
class SparesStops(LooksBack):
    penalize_stop: bool = knob(
        False, "Penalise the stop token", "Let the penalties and DRY push down the token that ends the text, too."
    )
    stop_ids: frozenset[int] = frozenset()
    context_length: int = 0  # llama.cpp wants to be told how far to look back

    @property
    def spared(self) -> frozenset[int]:
        return frozenset() if self.penalize_stop else self.stop_ids


def repeat_lengths(ids: Sequence[int]) -> list[int]:
    """For each position, how many of the tokens just before it match the end of `ids`.

    The token at that position would extend a repeat of that length. This is the Z-algorithm, run from the end.
    """
    back, size = list(reversed(ids)), len(ids)
    match = [0] * (size + 1)
    left = right = 0
    for shift in range(1, size):
        length = min(right - shift, match[shift - left]) if shift < right else 0
        while shift + length < size and back[length] == back[shift + length]:
            length += 1
        match[shift] = length
        if shift + length > right:
            left, right = shift, shift + length
    return match[:0:-1]


def _find_repeats(ids: tuple[int, ...], start: int, at_least: int) -> Mapping[int, int]:
    return {start + place: length for place, length in enumerate(repeat_lengths(ids[start:])) if length >= at_least}
