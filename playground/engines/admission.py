"""Runs enter in order of arrival, when the key-value cache has room for them."""

import threading
from collections import deque
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from time import monotonic

from playground.errors import Cancelled
from playground.progress import Progress

POLL_SECONDS = 0.05  # an Event cannot wake a Condition, so waiters look at it this often
IDLE_SECONDS = 2.0


@dataclass(eq=False)
class Seat:
    tokens: int
    thread: int = field(default_factory=threading.get_ident)
    idle_since: float | None = field(default_factory=monotonic)  # None while the run waits for the model


class Admission:
    """A seat is a promise of speed, not of memory: the cache keeps its budget anyway, by reading a text again.

    So it is safe to ignore the seat of a run that has paused or been abandoned, and nobody waits for ever.
    """

    def __init__(self, capacity: int | None) -> None:
        self._capacity = capacity
        self._changed = threading.Condition()  # re-entrant: the garbage collector may close a run at any point
        self._line: deque[Seat] = deque()
        self._seated: set[Seat] = set()

    @contextmanager
    def seat(self, tokens: int, cancelled: threading.Event, progress: Progress | None = None) -> Iterator[Seat]:
        """A run that has to wait tells `progress` its place, and then an empty message when the wait is over."""
        seat, told = Seat(tokens), 0
        try:
            with self._changed:
                self._line.append(seat)
            while True:
                place = self._place(seat, patience=POLL_SECONDS if told else 0)
                if progress and place != told:
                    progress(f"The model is full. You are number {place} in the queue." if place else "", None)
                if not (told := place):
                    break
                if cancelled.is_set():
                    raise Cancelled
            yield seat
        finally:
            with self._changed:
                self._seated.discard(seat)
                if seat in self._line:
                    self._line.remove(seat)
                self._changed.notify_all()

    def _place(self, seat: Seat, patience: float) -> int:
        """Its place in the line from 1, or 0 now that it is seated."""
        with self._changed:
            if not self._changed.wait_for(lambda: self._line[0] is seat and self._has_room(seat), patience):
                return self._line.index(seat) + 1
            seat.idle_since = monotonic()
            self._seated.add(self._line.popleft())
            self._changed.notify_all()
            return 0

    def _has_room(self, seat: Seat) -> bool:
        now = monotonic()
        # The waiting thread's own runs cannot end while it waits.
        others = [other for other in tuple(self._seated) if other.thread != seat.thread]
        taken = sum(other.tokens for other in others if now - (other.idle_since or now) < IDLE_SECONDS)
        return self._capacity is None or not taken or taken + seat.tokens <= self._capacity  # too large: runs alone
