"""Who may use the key-value cache now. Small runs have a part of their own, and large ones take turns at the rest."""

import threading
from collections import deque
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from time import monotonic

from playground.engines.sharing.turns import POLL_SECONDS
from playground.errors import Cancelled
from playground.progress import Progress, silent

IDLE_SECONDS = 2.0
"""A run that has made no call for this long no longer keeps others out."""
RESERVED = 1 / 4
"""The share of the cache that only small runs may use."""
SMALL = 1 / 16
"""A run is small if it needs at most this share of the cache."""
TURN_SECONDS = 10.0
TURN_READINGS = 3
"""A turn also lasts this many times as long as its first call, which may have had to read the whole text again."""


@dataclass(eq=False)
class Reservation:
    expected: int  # tokens, if the run goes on to its limit
    cancelled: threading.Event
    progress: Progress
    used: int = 0  # tokens so far
    tokens: int = 0  # those that are reserved now
    thread: int = field(default_factory=threading.get_ident)
    idle_since: float | None = None  # None while the run waits for the model
    admitted_at: float = 0.0
    calls: int = 0  # in this turn
    turn_seconds: float = 0.0


class Admission:
    """Lets runs start only while the cache has room for the tokens that they expect to need.

    This is for speed, and not to limit memory. A full cache never grows: it forgets texts, which the model must then
    read again. So it is safe to ignore the reservation of a run that has paused or been abandoned.
    """

    def __init__(self, capacity: int | None) -> None:
        self._capacity = capacity
        self._changed = threading.Condition()  # re-entrant: the garbage collector may close a run at any point
        self._waiting: deque[Reservation] = deque()
        self._small: set[Reservation] = set()
        self._general: set[Reservation] = set()

    @contextmanager
    def reserve(self, tokens: int, cancelled: threading.Event, progress: Progress = silent) -> Iterator[Reservation]:
        """For a run that may come to need `tokens` tokens. It is admitted at its first call."""
        reservation = Reservation(tokens, cancelled, progress)
        try:
            yield reservation
        finally:
            self._leave(reservation)

    @contextmanager
    def during_call(self, reservation: Reservation, longest: int, rows: int) -> Iterator[None]:
        """Around each call to the model, whose longest text has `longest` tokens and which wants `rows` rows.

        The run first queues if it needs more room than it has, or if its turn is over and another is waiting.
        """
        reservation.used = max(reservation.used + rows, longest)
        if reservation.calls == 1:
            reservation.turn_seconds = max(TURN_SECONDS, TURN_READINGS * (monotonic() - reservation.admitted_at))
        turn_is_over = reservation.calls and monotonic() - reservation.admitted_at > reservation.turn_seconds
        outgrown = reservation.tokens < min(reservation.used, reservation.expected)
        if outgrown or (turn_is_over and self._waiting and reservation in self._general):
            self._leave(reservation)
            reservation.tokens = self._to_reserve(reservation)
            self._queue(reservation)
        reservation.calls += 1
        reservation.idle_since = None
        try:
            yield
        finally:
            reservation.idle_since = monotonic()

    def _to_reserve(self, reservation: Reservation) -> int:
        """Most runs with a high limit end long before it. So a run counts as small until it has really grown large."""
        small = int(SMALL * (self._capacity or 0))
        if reservation.used <= small < reservation.expected:
            return min(2 * reservation.used, small)
        return reservation.expected

    def _queue(self, reservation: Reservation) -> None:
        """A run that has to wait tells `progress` its place, and then an empty message when the wait is over."""
        with self._changed:
            self._waiting.append(reservation)
        told = 0
        while place := self._place(reservation, patience=POLL_SECONDS if told else 0):
            if place != told:
                message = f"The model is full, so runs take turns. You are number {place} in the queue."
                reservation.progress(message, None)
                told = place
            if reservation.cancelled.is_set():
                raise Cancelled
        if told:
            reservation.progress("", None)

    def _leave(self, reservation: Reservation) -> None:
        with self._changed:
            self._small.discard(reservation)
            self._general.discard(reservation)
            if reservation in self._waiting:
                self._waiting.remove(reservation)
            self._changed.notify_all()

    def _place(self, reservation: Reservation, patience: float) -> int:
        """Its place in the queue, from 1. It is 0 once the run has been admitted."""
        with self._changed:
            if not self._changed.wait_for(lambda: self._admit(reservation), patience):
                return self._waiting.index(reservation) + 1
            reservation.idle_since = reservation.admitted_at = monotonic()
            reservation.calls = 0
            self._waiting.remove(reservation)
            self._changed.notify_all()
            return 0

    def _admit(self, reservation: Reservation) -> bool:
        """A small run may skip the queue if the part for small runs has room. Any other must be first in it."""
        if self._capacity is None:
            return True
        for_small, is_small = RESERVED * self._capacity, reservation.tokens <= SMALL * self._capacity
        if is_small and _taken(self._small, reservation) + reservation.tokens <= for_small:
            self._small.add(reservation)
            return True
        taken = _taken(self._general, reservation)
        # A run that could never fit is admitted when it is alone.
        fits = not taken or taken + reservation.tokens <= self._capacity - for_small
        if fits and self._waiting[0] is reservation:
            self._general.add(reservation)
            return True
        return False


def _taken(reservations: set[Reservation], newcomer: Reservation) -> int:
    """How many tokens the active runs among these have reserved."""
    now = monotonic()
    # Another run on the newcomer's own thread cannot finish while the newcomer waits, so it is not counted.
    others = [other for other in tuple(reservations) if other.thread != newcomer.thread]
    return sum(other.tokens for other in others if now - (other.idle_since or now) < IDLE_SECONDS)
