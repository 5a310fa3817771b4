"""DRY, for "don't repeat yourself", penalises repeated phrases and spares single words. It follows llama.cpp's."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass

from playground.decoding.stages.knob import knob
from playground.decoding.stages.repeats import SparesStops
from playground.decoding.stages.stage import Effect, History
from playground.wording import count

LONGEST_BREAKER = 40  # characters


@dataclass
class Dry(SparesStops):
    """A token that would extend a repeat pays a price that grows with the repeat's length.

    A repeat is counted only from the latest breaker on. Otherwise a chat's template would count as one.
    """

    name, label, place, keeps_all = "dry", "DRY", 60, True
    dry_multiplier: float = knob(
        0.0,
        "DRY strength",
        "Pushes down a token that would extend a repeat (DRY: don't repeat yourself). 0 is off.",
        slider=(0, 5, 0.05),
        on=0.8,
        ge=0,
        le=100,
    )
    dry_base: float = knob(
        1.75,
        "DRY growth",
        "Each further repeated token multiplies the DRY penalty by this.",
        slider=(1, 4, 0.05),
        ge=1,
        le=100,
    )
    dry_allowed_length: int = knob(
        2, "DRY free length", "A repeat may grow this long before DRY acts.", slider=(1, 20, 1), ge=1, le=1024
    )
    dry_sequence_breakers: list[str] = knob(
        ["\n", ":", '"', "*"],
        "DRY breakers",
        "DRY counts a repeat afresh after each of these texts, and after a special token.",
        max_length=32,
    )
    text_of: Callable[[int], str] = str
    special_ids: frozenset[int] = frozenset()

    def amounts(self, history: History) -> dict[int, float]:
        return {token: -price for token, price in self.prices(history).items()}

    def prices(self, history: History) -> dict[int, float]:
        prices: dict[int, float] = {}
        for place, length in self._punished(history).items():
            growth = min((length - self.dry_allowed_length) * math.log(self.dry_base), 30)  # stays finite in float32
            prices[history.ids[place]] = max(prices.get(history.ids[place], 0), self.dry_multiplier * math.exp(growth))
        return prices

    def _punished(self, history: History) -> dict[int, int]:
        """Position -> length, for each earlier token that would extend a repeat if it came again."""
        repeats = self.repeats(history, self.dry_allowed_length)
        if not repeats:
            return {}
        limit = self._unbroken(history.ids[-max(repeats.values()) - LONGEST_BREAKER :])
        if limit < self.dry_allowed_length:
            return {}
        spared = {token for token in {history.ids[place] for place in repeats} if self._is_spared(token)}
        return {place: min(length, limit) for place, length in repeats.items() if history.ids[place] not in spared}

    def _is_spared(self, token: int) -> bool:
        return not self.penalize_stop if token in self.stop_ids else self._is_breaker(token)

    def _is_breaker(self, token: int) -> bool:
        text = self.text_of(token)
        return token in self.special_ids or any(breaker in text for breaker in self.dry_sequence_breakers)

    def _unbroken(self, ids: Sequence[int]) -> int:
        """How many tokens follow the last breaker. A breaker may begin inside one token, and fill the next few."""
        longest = max(map(len, self.dry_sequence_breakers), default=0)
        for last in reversed(range(len(ids))):
            tail = ""
            for first in range(last, 0, -1):
                if len(tail := self.text_of(ids[first]) + tail) >= longest:
                    break
                heads = (it.removesuffix(tail) for it in self.dry_sequence_breakers if it.endswith(tail))
                if any(head and self.text_of(ids[first - 1]).endswith(head) for head in heads):
                    return len(ids) - 1 - last
            if self._is_breaker(ids[last]):
                return len(ids) - 1 - last
        return len(ids)

    def reason(self, effect: Effect, history: History) -> str:
        if not (prices := self.prices(history)):
            return f"no token would extend a repeat of {count(self.dry_allowed_length, 'token')} or more"
        return f"{count(len(prices), 'token')} would extend a repeat, at a cost of up to {max(prices.values()):.3g}"

    def occurrences(self, token: int, history: History) -> list[int]:
        return [place for place in self._punished(history) if history.ids[place] == token]
