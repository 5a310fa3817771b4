"""Which of llama.cpp's numbered sequences holds which text, and what a pass has left to compute.

A text that goes on from a cached one takes over its sequence. One that branches off gets a new sequence, which shares
the tokens that the two have in common. A text may start from its own visitor's sequences and the shipped ones.
"""

from bisect import bisect_left
from collections.abc import Callable, Iterable, Iterator
from typing import NamedTuple

from playground.visitors import SHIPPED

_MOST_OF_ONE_VISITOR = 64  # Each step of a beam search leaves dead branches, which must not push out other visitors.


class Text(NamedTuple):
    visitor: str
    ids: tuple[int, ...]


class Ask(NamedTuple):
    text: Text
    rows: int
    """How many of its last tokens want logits. Logits are not kept, so those tokens are always computed."""

    @property
    def before(self) -> Text:
        return Text(self.text.visitor, self.text.ids[: len(self.text.ids) - self.rows])


class Reading(NamedTuple):
    ask: Ask
    sequence: int
    start: int
    """How many of the text's tokens the sequence holds already."""


class Sequences:
    def __init__(
        self, count: int, copy: Callable[[int, int, int], None], remove: Callable[[int], None], *, rewinds: bool
    ) -> None:
        """Unless the model `rewinds`, a cached text is of use only to those that start with all of it."""
        self._count, self._copy, self._remove, self._rewinds = count, copy, remove, rewinds
        self._free = list(reversed(range(count)))
        self._held: dict[Text, int] = {}  # the longest unused first
        self._busy: set[int] = set()  # those that the planned pass adds to

    def clear(self) -> None:
        for sequence in range(self._count):
            self._remove(sequence)
        self._free, self._held, self._busy = list(reversed(range(self._count))), {}, set()

    @property
    def is_crowded(self) -> bool:
        """Whether so many visitors hold sequences that one may lose its newest text."""
        return len({text.visitor for text in self._held}) > self._count // 2

    def match(self, text: Text) -> tuple[Text | None, int]:
        """The cached text that shares the most first tokens with this one, and how many."""
        if text in self._held:
            return text, len(text.ids)
        usable = (held for held in self._held if held.visitor in (text.visitor, SHIPPED))
        shares = ((held, _shared(held.ids, text.ids)) for held in usable)
        found = ((held, count) for held, count in shares if count and (self._rewinds or count == len(held.ids)))
        return max(found, key=lambda it: (it[1], -len(it[0].ids)), default=(None, 0))

    def plan(self, asks: Iterable[Ask]) -> list[Reading]:
        """Give sequences to the asks of the next pass. The first always gets one, and any other may have to wait."""
        readings: list[Reading] = []
        for ask in asks:
            source, start = self.match(ask.before)
            if start < len(ask.before.ids) and any(self._will_help(it.ask.text, ask.before, start) for it in readings):
                continue
            if (sequence := self._sequence_for(ask.text, source, start)) is None:
                break
            self._busy.add(sequence)
            readings.append(Reading(ask, sequence, start))
        return readings

    def keep(self, readings: Iterable[Reading]) -> None:
        """The planned pass is done."""
        self._end_pass()
        for (text, _), sequence, _ in readings:
            if text in self._held:
                self._release(self._held.pop(text))
            self._held[text] = sequence

    def undo(self) -> None:
        """The planned pass failed, and may have left its sequences half written."""
        for sequence in self._end_pass():
            self._release(sequence)

    def evict(self, visitor: str | None = None, spare: Text | None = None) -> bool:
        """Forget the text that has been unused longest, of one visitor or of any. False if there is none."""
        for text in self._idle():
            if text != spare and visitor in (None, text.visitor):
                self._release(self._held.pop(text))
                return True
        return False

    def _will_help(self, other: Text, text: Text, cached: int) -> bool:
        """Whether waiting for `other` to be read would save work, as when eight candidates follow one prompt."""
        shared = _shared(other.ids, text.ids) if other.visitor == text.visitor else 0
        return shared > cached and (self._rewinds or shared == len(other.ids))

    def _sequence_for(self, text: Text, source: Text | None, start: int) -> int | None:
        if source:
            self._held[source] = sequence = self._held.pop(source)
            if source == Text(text.visitor, text.ids[:start]) and sequence not in self._busy:
                return sequence
        if sum(held.visitor == text.visitor for held in self._held) >= _MOST_OF_ONE_VISITOR:
            self.evict(text.visitor, spare=source)
        if not self._free and not self.evict(spare=source):
            return None
        new = self._free.pop()
        if source:
            self._copy(self._held[source], new, start)
        return new

    def _idle(self) -> Iterator[Text]:
        return (text for text, sequence in self._held.items() if sequence not in self._busy)

    def _end_pass(self) -> set[int]:
        self._held = {text: self._held[text] for text in self._idle()}
        busy, self._busy = self._busy, set()
        return busy

    def _release(self, sequence: int) -> None:
        self._remove(sequence)
        self._free.append(sequence)


def _shared(a: tuple[int, ...], b: tuple[int, ...]) -> int:
    """How many first tokens are the same. Comparing whole slices is far quicker than a loop in Python."""
    return bisect_left(range(min(len(a), len(b))), True, key=lambda at: a[: at + 1] != b[: at + 1])
