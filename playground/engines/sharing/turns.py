"""A first-come, first-served lock. A plain lock would let a busy thread take turn after turn."""

import math
import threading
import time
import weakref
from collections import deque
from collections.abc import Callable, Iterator
from contextlib import contextmanager

POLL_SECONDS = 0.05  # Stop is an Event, which cannot wake a Condition, so a waiting thread looks at it this often
TURN_SECONDS = 0.1
FREE_SECONDS = 0.03
"""A fair turn that is shorter than this, such as one step of a small model, is neither cut short nor paid back."""
_LONGEST_REST = 0.25  # seconds. Stop is not heard during a rest.

Waiting = Callable[[], None]
"""Called now and then during a wait. It may raise, to give up."""

ALL_TURNS: "weakref.WeakSet[Turns]" = weakref.WeakSet()


class Turns:
    def __init__(self, longest_turn: float = math.inf) -> None:
        """After `longest_turn` seconds, the next thread goes ahead. That is only for work that is safe to overlap."""
        self._longest_turn = longest_turn
        self.reset()
        ALL_TURNS.add(self)

    def reset(self) -> None:
        """Forget who was queueing. After a fork, those threads are gone."""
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


class FairTurns(Turns):
    """Shares time, and not only turns: a thread that kept others waiting rests for as long before its next turn.

    Without that, each of a small model's quick steps would wait for one whole slow pass of a large model.
    """

    def __init__(self) -> None:
        super().__init__()
        self._this_thread = threading.local()

    def share(self) -> None:
        """Inside a long turn: if others are waiting, let them go first."""
        if self._keeps_others_waiting():
            self.leave(threading.get_ident())
            self._join(lambda: None)

    def leave(self, thread: int) -> None:
        if self._keeps_others_waiting():
            now = time.monotonic()
            self._this_thread.rests_until = now + min(now - self._since, _LONGEST_REST)
        super().leave(thread)

    def _keeps_others_waiting(self) -> bool:
        if len(self._queue) < 2:
            return False
        with self._changed:
            has_turn = len(self._queue) > 1 and self._queue[0] == threading.get_ident()
            return has_turn and time.monotonic() - self._since > FREE_SECONDS

    def _join(self, waiting: Waiting) -> None:
        if (rest := getattr(self._this_thread, "rests_until", 0) - time.monotonic()) > 0:
            time.sleep(rest)
        super()._join(waiting)
