"""When the true texts are known, a run can be held against them."""

import math
import re
from collections.abc import Callable, Mapping, Sequence
from typing import NamedTuple

from playground.decoding.denoise.records import Clash
from playground.protocols import Tokenizer
from playground.wording import quoted

MOST_NAMED = 6
_DIGITS = re.compile(r"\d(?: \d)*")


class Word(NamedTuple):
    """One token of a text."""

    place: int
    """Among all its tokens, from 0."""
    token: int
    position: int | None = None
    """Among the positions to fill. None if it was given."""
    step: int = -1
    """The index of the step that filled it. -1 if it was given or pinned."""


class Truth:
    """Those of the texts that have `length` tokens."""

    def __init__(self, texts: Mapping[str, float], tokenizer: Tokenizer, length: int) -> None:
        self.tokens = {text: ids for text in texts if len(ids := tokenizer.encode(text)) == length}
        self.weights = {text: texts[text] for text in self.tokens}
        self._length, self._label = length, tokenizer.label

    def columns(self) -> int | None:
        """The side of the square, if every text is a square of digits."""
        side, digits = math.isqrt(self._length), all(_DIGITS.fullmatch(text) for text in self.tokens)
        return side if self.tokens and digits and side > 2 and side * side == self._length else None

    def given(self, shown: Sequence[Word]) -> dict[str, float]:
        """The probability of each text that has these words."""
        fits = (text for text, ids in self.tokens.items() if all(ids[it.place] == it.token for it in shown))
        fitting = {text: self.weights[text] for text in fits}
        total = sum(fitting.values())
        return {text: weight / total for text, weight in fitting.items()}

    def clash(self, words: Sequence[Word]) -> Clash | None:
        """Go back to the step from which no text fitted, and leave out every word that the clash does not need."""
        steps = sorted({it.step for it in words})
        so_far = ([it for it in words if it.step <= step] for step in steps)
        if not self.tokens or not (needed := next((it for it in so_far if not self.given(it)), None)):
            return None
        # A word that cannot be there even alone is tried last, and the oldest words first.
        for word in sorted(needed, key=lambda it: (not self.given([it]), it.step, -it.place)):
            if not self.given(rest := [it for it in needed if it != word]):
                needed = rest
        step = max(it.step for it in needed)
        positions = [it.position for it in needed if it.step >= 0 and it.position is not None]
        return Clash(step if step >= 0 else None, positions, _why(needed, step, self._label))


def _why(words: Sequence[Word], step: int, label: Callable[[int], str]) -> str:
    named = [f"{quoted(label(it.token).strip())} {_where(it)}" for it in words]
    if len(named) > MOST_NAMED:
        named[MOST_NAMED - 1 :] = [f"{len(named) - MOST_NAMED + 1} other words of this text"]
    fact = f"no true text has {_listed(named)}{' together' * (len(words) > 1)}."
    if step < 0:
        return f"It was wrong before the first step: {fact}"
    last = [str(it.position + 1) for it in words if it.step == step and it.position is not None]
    blind = f" That step filled positions {_listed(last)} at once, each blind to the {'other' + 's' * (len(last) > 2)}."
    return f"It went wrong at step {step + 1}: {fact}{blind * (len(last) > 1)}"


def _where(word: Word) -> str:
    return "where it was given" if word.position is None else f"at position {word.position + 1}"


def _listed(parts: Sequence[str]) -> str:
    return " and ".join(filter(None, (", ".join(parts[:-1]), parts[-1])))
