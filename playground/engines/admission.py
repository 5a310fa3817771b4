"""Runs enter in order of arrival, when the key-value cache has room for them."""

import threading
from collections import deque
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from time import monotonic

from playground.errors import Cancelled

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
    def seat(self, tokens: int, cancelled: threading.Event) -> Iterator[Seat]:
        seat = Seat(tokens)
        try:
            self._wait(seat, cancelled)
            yield seat
        finally:
            with self._changed:
                self._seated.discard(seat)
                self._changed.notify_all()

    def _wait(self, seat: Seat, cancelled: threading.Event) -> None:
        with self._changed:
            self._line.append(seat)
            try:
                while self._line[0] is not seat or not self._has_room(seat):
                    if cancelled.is_set():
                        raise Cancelled
                    self._changed.wait(POLL_SECONDS)
                seat.idle_since = monotonic()
                self._seated.add(seat)
            finally:
                self._line.remove(seat)
                self._changed.notify_all()

    def _has_room(self, seat: Seat) -> bool:
        now = monotonic()
        # The waiting thread's own runs cannot end while it waits.
        others = [other for other in tuple(self._seated) if other.thread != seat.thread]
        taken = sum(other.tokens for other in others if now - (other.idle_since or now) < IDLE_SECONDS)
        return self._capacity is None or not taken or taken + seat.tokens <= self._capacity  # too large: runs alone
