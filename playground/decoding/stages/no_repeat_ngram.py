"""N-gram blocking forbids repeats outright."""

from __future__ import annotations

import math
from dataclasses import dataclass

from playground.decoding.stages.knob import knob
from playground.decoding.stages.repeats import LooksBack
from playground.decoding.stages.stage import Effect, History
from playground.wording import count


@dataclass
class NoRepeatNgram(LooksBack):
    """Remove every token that would complete a run of n tokens that has occurred before."""

    name, label, place, filters = "no_repeat_ngram", "n-gram block", 70, True
    no_repeat_ngram_size: int = knob(
        0,
        "Block repeated n-grams",
        "No run of this many tokens may occur twice. 0 is off.",
        slider=(0, 10, 1),
        on=3,
        ge=0,
        le=1024,
    )

    def amounts(self, history: History) -> dict[int, float]:
        return {history.ids[place]: -math.inf for place in self.repeats(history, self.no_repeat_ngram_size - 1)}

    def reason(self, effect: Effect, history: History) -> str:
        size = self.no_repeat_ngram_size
        repeated = "a token" if size == 1 else f"a run of {size} tokens"
        return f"{count(effect.reached - effect.kept, 'token')} would repeat {repeated} that is already in the text"

    def occurrences(self, token: int, history: History) -> list[int]:
        return [place for place in self.repeats(history, self.no_repeat_ngram_size - 1) if history.ids[place] == token]
