"""One thread owns a model, and merges the calls of many runs into one forward pass (Orca, OSDI 2022)."""

import atexit
import threading
from collections import deque
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import partial

import torch
from torch import Tensor

from playground.engines.engine import RunModel, TextEngine
from playground.engines.sharing.admission import Admission, Reservation
from playground.engines.sharing.call import Call
from playground.engines.sharing.cores import one_thread
from playground.engines.sharing.merged_pass import MergedPass
from playground.engines.sharing.scheduler import Budget, Piece, Share
from playground.progress import Progress, silent
from playground.protocols import Ids, LanguageModel
from playground.visitors import LOCAL

_PATIENCE_SECONDS = 0.05
"""How long a pass waits for the next call of a run that was just answered. A paused run may never make one."""
_TWO_GROUPS = 16  # runs; with fewer, a second pass costs a GPU more time than the overlap saves


class Batcher:
    """A `LanguageModel` that many threads may call. `admit` also keeps their texts within the cache's budget."""

    def __init__(self, engine: TextEngine) -> None:
        self.engine = engine
        self.vocab_size, self.context_length = engine.vocab_size, engine.context_length
        self._admission = Admission(engine.token_capacity)
        self._changed = threading.Condition()
        self._calls: list[Call] = []
        self._answered: deque[Call] = deque()  # their runs have not been woken yet
        self._to_wake = 0
        self._awaited: Call | None = None  # the one whose run was woken last
        self._closed = self._exiting = False
        self._thread = threading.Thread(target=self._serve, name="batcher", daemon=True)
        self._thread.start()
        atexit.register(self._exit)

    def logits(self, sequences: Sequence[Ids], last: Sequence[int] | None = None) -> Tensor:
        with self.admit(0, threading.Event()) as model:
            return model.logits(sequences, last)

    @contextmanager
    def admit(
        self, tokens: int, cancelled: threading.Event, progress: Progress = silent, visitor: str = LOCAL
    ) -> Iterator[LanguageModel]:
        """One run's view of the model. Its calls wait for room in the cache, of which it may need `tokens` tokens."""
        with self._admission.reserve(tokens, cancelled, progress) as reservation, one_thread():
            try:
                yield RunModel(self.vocab_size, self.context_length, partial(self._ask, reservation, visitor))
            finally:
                self._hand_on()

    def close(self) -> None:
        atexit.unregister(self._exit)
        with self._changed:
            self._closed = True
            self._changed.notify()
        if self._thread is not threading.current_thread():
            self._thread.join(timeout=10)

    def _exit(self) -> None:
        """A daemon thread inside torch aborts the process when Python ends. So ours ends, and runs keep waiting."""
        self._exiting = True
        self.close()

    def _ask(
        self, reservation: Reservation, visitor: str, sequences: Sequence[Ids], last: Sequence[int] | None = None
    ) -> Tensor:
        if not sequences:
            return torch.empty(0, self.vocab_size, dtype=torch.float32)
        todo = deque[Piece](zip(map(tuple, sequences), [1] * len(sequences) if last is None else last, strict=True))
        call = Call(todo, visitor, reservation.cancelled)
        with self._admission.during_call(reservation, max(map(len, sequences)), sum(rows for _, rows in todo)):
            with self._changed:
                self._calls.append(call)
                self._hand_on()
            return call.wait(reservation.progress, self._is_unloaded)

    def _is_unloaded(self) -> bool:
        return self._closed and not (self._exiting and threading.current_thread().daemon)

    def _serve(self) -> None:
        while not self._closed:
            self._run_pass()

    def _run_pass(self) -> None:
        """On a GPU, many runs form two groups: the card does one group's pass while the other prepares its next."""
        merged = MergedPass(self.engine, self._schedule(self._gather()))
        self._wake(len(self._answered))
        for call in merged.finish():
            with self._changed:
                (self._calls if call.todo else self._answered).append(call)
        runs = len(self._answered) + len(self._calls)
        self._wake(runs // 2 - len(self._calls) if merged.on_gpu and runs >= _TWO_GROUPS else len(self._answered))

    def _gather(self) -> list[Call]:
        with self._changed:
            self._changed.wait_for(lambda: self._closed or self._calls or self._answered)
            calls, self._calls = self._calls, []
        return [call for call in calls if not call.abandoned and not call.cancelled.is_set()]

    def _schedule(self, calls: list[Call]) -> dict[Call, Share]:
        """A call that gets nothing goes to the front of the queue, so long readings take turns."""
        budget, shares, passed_over = Budget(self.engine, len(calls)), {}, []
        for call in calls:
            try:
                share = budget.take(call.todo, call.visitor)
            except Exception as error:
                call.fail(error)
                continue
            if share.pieces:
                shares[call] = share
            else:
                passed_over.append(call)
        with self._changed:
            self._calls[:0] = passed_over
        return shares

    def _wake(self, count: int) -> None:
        """Wake that many runs, one by one. Each wakes the next when it is back with its next call.

        Woken together, they would take twice as long, fighting for Python's lock between small torch operations.
        """
        with self._changed:
            self._to_wake = count
            self._wake_next()
            while (awaited := self._awaited) is not None:
                self._changed.wait_for(lambda: self._awaited is None, _PATIENCE_SECONDS)
                if self._awaited is awaited:
                    self._wake_next()

    def _wake_next(self) -> None:
        self._awaited = None
        while self._awaited is None and self._to_wake > 0 and self._answered and not self._closed:
            self._to_wake -= 1
            if not (call := self._answered.popleft()).abandoned:
                self._awaited = call
                call.done.set()

    def _hand_on(self) -> None:
        """On a run's thread, which has made its next call or ended: wake the next run, or else the batcher."""
        with self._changed:
            if self._awaited is not None and self._awaited.thread == threading.get_ident():
                self._wake_next()
            if self._awaited is None:
                self._changed.notify()
