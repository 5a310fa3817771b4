"""One thread owns a model, and merges the calls of many runs into one forward pass (Orca, OSDI 2022)."""

import atexit
import threading
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from time import monotonic

import torch
from torch import Tensor

from playground.engines.engine import TextEngine
from playground.engines.sharing.admission import POLL_SECONDS, Admission, Reservation
from playground.engines.sharing.cores import one_thread
from playground.engines.sharing.scheduler import Budget, Piece, Share
from playground.errors import Cancelled, PlaygroundError
from playground.progress import Progress, silent
from playground.protocols import Ids, LanguageModel, SamplingRequest, sampling_request
from playground.visitors import LOCAL

_PATIENCE_SECONDS = 0.05
"""How long a pass waits for the next call of a run that was just answered. A paused run may never make one."""
_LONG_TOKENS = 400  # reading a text of this many shows its progress
_TWO_SHIFTS = 16  # runs; with fewer, a second pass costs a GPU more time than the overlap saves


@dataclass(eq=False)
class _Call:
    todo: deque[Piece]
    cancelled: threading.Event
    progress: Progress
    visitor: str
    thread: int = field(default_factory=threading.get_ident)
    sampling: SamplingRequest | None = field(default_factory=sampling_request.get)
    rows: list[Tensor] = field(default_factory=list)
    error: BaseException | None = None
    reading: tuple[int, int] | None = None  # of a text that is read in pieces: tokens so far, and in all
    abandoned: bool = False
    done: threading.Event = field(default_factory=threading.Event)


class Batcher:
    """A `LanguageModel` that many threads may call. `admit` also keeps their texts within the cache's budget."""

    def __init__(self, engine: TextEngine) -> None:
        self.engine = engine
        self.vocab_size, self.context_length = engine.vocab_size, engine.context_length
        self._admission = Admission(engine.token_capacity)
        self._changed = threading.Condition()
        self._calls: list[_Call] = []
        self._answered: deque[_Call] = deque()  # their runs are still asleep
        self._to_wake = 0
        self._awaited: _Call | None = None  # the one whose run was woken last
        self._overlaps = False  # whether the engine's passes go on without the host, as a GPU's do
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
        """One run's view of the model, once the cache has room for `tokens` more. Large runs take turns at it."""
        with self._admission.reserve(tokens, cancelled, progress) as reservation, one_thread():
            try:
                yield _RunModel(self, reservation, visitor, self.vocab_size, self.context_length)
            finally:
                self._come_back()

    def close(self) -> None:
        atexit.unregister(self._exit)
        with self._changed:
            self._closed = True
            self._changed.notify()
        if self._thread is not threading.current_thread():
            self._thread.join(timeout=10)

    def _exit(self) -> None:
        """A daemon thread that is inside torch when Python ends aborts the process. So ours ends, and runs sleep on."""
        self._exiting = True
        self.close()

    def _ask(self, call: _Call) -> Tensor:
        with self._changed:
            self._calls.append(call)
            self._come_back()
        told = None
        try:
            while not call.cancelled.is_set() and not call.done.wait(POLL_SECONDS):
                if self._closed and not (self._exiting and threading.current_thread().daemon):
                    raise PlaygroundError("The model was unloaded. Run the request again.")
                if (reading := call.reading) and reading != told:
                    read, length = told = reading
                    call.progress(f"Read {read:,} of {length:,} tokens", read / length)
        finally:
            call.abandoned = True
        if call.cancelled.is_set():
            raise Cancelled
        if call.error:
            raise call.error
        if told:
            call.progress("", None)
        return call.rows[0] if len(call.rows) == 1 else torch.cat(call.rows)

    def _serve(self) -> None:
        while not self._closed:
            self._take_turn()

    def _take_turn(self) -> None:
        """On a GPU, many runs form two groups: the card does one group's pass while the other prepares its next."""
        finish = self._start(self._schedule(self._gather()))
        self._wake(len(self._answered))
        finish()
        runs = len(self._answered) + len(self._calls)
        self._wake(runs // 2 - len(self._calls) if self._overlaps and runs >= _TWO_SHIFTS else len(self._answered))

    def _gather(self) -> list[_Call]:
        with self._changed:
            self._changed.wait_for(lambda: self._closed or self._calls or self._answered)
            calls, self._calls = self._calls, []
        return [call for call in calls if not call.abandoned and not call.cancelled.is_set()]

    def _schedule(self, calls: list[_Call]) -> dict[_Call, Share]:
        """A call that gets nothing goes to the front of the queue, so long readings take turns."""
        budget, shares, passed_over = Budget(self.engine, len(calls)), {}, []
        for call in calls:
            try:
                share = budget.take(call.todo, call.visitor)
            except Exception as error:
                self._fail(call, error)
                continue
            if share.pieces:
                shares[call] = share
            else:
                passed_over.append(call)
        with self._changed:
            self._calls[:0] = passed_over
        return shares

    def _start(self, shares: dict[_Call, Share]) -> Callable[[], None]:
        """Start one pass, and the sampling that follows it. The function returned waits, and stores the answers."""
        if not (pieces := [piece for share in shares.values() for piece in share.pieces]):
            return lambda: None
        try:
            visitors = [call.visitor for call, share in shares.items() for _ in share.pieces]
            logits = self.engine.logits([ids for ids, _ in pieces], [rows for _, rows in pieces], visitors)
            sizes = [sum(rows for _, rows in share.pieces) for share in shares.values()]
            parts = dict(zip(shares, logits.split(sizes), strict=True))
            self._overlaps = logits.is_cuda
            wait = _start_sampling(shares, parts, logits)
        except BaseException as error:
            failure = error
            return lambda: self._blame(shares, failure)

        def finish() -> None:
            try:
                wait()
            except BaseException as error:
                self._blame(shares, error)
            else:
                self._file(shares, parts)

        return finish

    def _blame(self, shares: dict[_Call, Share], error: BaseException) -> None:
        """A merged pass failed. Run each of its calls alone, so that only the call that caused it gets the error."""
        for call, share in shares.items():
            if len(shares) == 1:
                self._fail(call, error)
            else:
                self._start({call: share})()

    def _file(self, shares: dict[_Call, Share], parts: dict[_Call, Tensor]) -> None:
        with self._changed:
            for call, share in shares.items():
                rows = parts[call]
                call.rows.append(rows if rows.shape[0] else rows.clone())  # even an empty view holds the whole batch
                for _ in range(share.whole):
                    call.todo.popleft()
                if share.whole < len(share.pieces):
                    (start, answered), (ids, wanted) = share.pieces[-1], call.todo[0]
                    call.todo[0] = ids, wanted - answered
                    if len(ids) >= _LONG_TOKENS and not answered:
                        call.reading = len(start), len(ids)
                (self._calls if call.todo else self._answered).append(call)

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

    def _come_back(self) -> None:
        with self._changed:
            if self._awaited is not None and self._awaited.thread == threading.get_ident():
                self._wake_next()
            if self._awaited is None:
                self._changed.notify()

    @staticmethod
    def _fail(call: _Call, error: BaseException) -> None:
        call.error = error
        call.done.set()


def _start_sampling(shares: dict[_Call, Share], parts: dict[_Call, Tensor], logits: Tensor) -> Callable[[], None]:
    """Of the calls that this one pass answers whole."""
    whole = [call for call, share in shares.items() if share.whole == len(call.todo) and not any(map(len, call.rows))]
    if not (requests := {call: call.sampling for call in whole if call.sampling}):
        return lambda: None
    rows = logits if len(requests) == len(shares) else torch.cat([parts[call] for call in requests])
    together = list(requests.values())
    return together[0].start_together(together, rows)


@dataclass(frozen=True)
class _RunModel:
    batcher: Batcher
    reservation: Reservation
    visitor: str
    vocab_size: int
    context_length: int

    def logits(self, sequences: Sequence[Ids], last: Sequence[int] | None = None) -> Tensor:
        rows = [1] * len(sequences) if last is None else last
        todo = deque[Piece](zip(map(tuple, sequences), rows, strict=True))
        if not todo:
            return torch.empty(0, self.vocab_size, dtype=torch.float32)
        self.batcher._admission.take_turns(self.reservation)
        self.reservation.idle_since = None
        try:
            return self.batcher._ask(_Call(todo, self.reservation.cancelled, self.reservation.progress, self.visitor))
        finally:
            self.reservation.idle_since = monotonic()
