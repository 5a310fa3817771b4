"""A first-come, first-served lock. A plain lock would let a busy thread take turn after turn."""

import math
import threading
import time
from collections import deque
from collections.abc import Callable, Iterator
from contextlib import contextmanager

POLL_SECONDS = 0.05  # Stop is an Event, which cannot wake a Condition, so a waiting thread looks at it this often
TURN_SECONDS = 0.1

Waiting = Callable[[], None]
"""Called now and then during a wait. It may raise, to give up."""


class Turns:
    def __init__(self, longest_turn: float = math.inf) -> None:
        """After `longest_turn` seconds, the next thread goes ahead. That is only for work that is safe to overlap."""
        self._longest_turn = longest_turn
        self._changed = threading.Condition()  # re-entrant: the garbage collector may close a run at any point
        self._queue: deque[int] = deque()  # of threads. It is the first one's turn.
        self._since = 0.0

    @contextmanager
    def turn(self, waiting: Waiting = lambda: None) -> Iterator[None]:
        try:
            self._join(waiting)
            yield
        finally:
            self.leave(threading.get_ident())

    def renew(self, waiting: Waiting) -> None:
        """Before each small step: get a turn, or keep it for `TURN_SECONDS` and then go behind the others."""
        if time.monotonic() - self._since > TURN_SECONDS:
            self.leave(threading.get_ident())
        if threading.get_ident() not in self._queue.copy():
            self._join(waiting)

    def share(self) -> None:
        """Inside a long turn: if others are waiting, stand back for as long as the turn has lasted."""
        held = time.monotonic() - self._since
        if held > TURN_SECONDS and len(self._queue) > 1:
            self.leave(threading.get_ident())
            time.sleep(held)
            self._join(lambda: None)

    def leave(self, thread: int) -> None:
        with self._changed:
            if thread in self._queue:
                if thread == self._queue[0]:
                    self._since = time.monotonic()
                self._queue.remove(thread)
                self._changed.notify_all()

    def _join(self, waiting: Waiting) -> None:
        with self._changed:
            if not self._queue:
                self._since = time.monotonic()
            self._queue.append(thread := threading.get_ident())
        while not self._gets_turn(thread):
            waiting()

    def _gets_turn(self, thread: int) -> bool:
        with self._changed:
            if self._queue and self._queue[0] != thread and time.monotonic() - self._since > self._longest_turn:
                self.leave(self._queue[0])
            # A thread that is no longer in the queue slept through its whole turn.
            return self._changed.wait_for(lambda: thread not in self._queue or self._queue[0] == thread, POLL_SECONDS)
