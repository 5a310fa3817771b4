"""One thread owns a model, and merges the calls of many runs into one forward pass (Orca, OSDI 2022)."""

import atexit
import threading
from collections import deque
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from time import monotonic

import torch
from torch import Tensor

from playground.engines.admission import POLL_SECONDS, Admission, Seat
from playground.engines.cores import one_thread
from playground.engines.scheduler import Budget, Piece, Share
from playground.errors import Cancelled, PlaygroundError
from playground.progress import Progress
from playground.protocols import Ids, LanguageModel

_PATIENCE_SECONDS = 0.05  # for a run that was answered; one whose reader has paused does not come back


@dataclass(eq=False)
class _Call:
    todo: deque[Piece]
    cancelled: threading.Event
    thread: int = field(default_factory=threading.get_ident)
    rows: list[Tensor] = field(default_factory=list)
    error: BaseException | None = None
    abandoned: bool = False
    done: threading.Event = field(default_factory=threading.Event)


class Batcher:
    """A `LanguageModel` that many threads may call. `admit` also keeps their texts within the cache's budget."""

    def __init__(self, engine: LanguageModel) -> None:
        self.engine = engine
        self.vocab_size, self.context_length = engine.vocab_size, engine.context_length
        self._admission = Admission(getattr(engine, "token_capacity", None))
        self._changed = threading.Condition()
        self._calls: list[_Call] = []
        self._awaited: int | None = None  # the thread that was answered last
        self._closed = False
        self._thread = threading.Thread(target=self._serve, name="batcher", daemon=True)
        self._thread.start()
        atexit.register(self.close)  # a daemon thread that is inside torch when Python ends aborts the process

    def logits(self, sequences: Sequence[Ids], last: Sequence[int] | None = None) -> Tensor:
        with self.admit(0, threading.Event()) as model:
            return model.logits(sequences, last)

    @contextmanager
    def admit(
        self, tokens: int, cancelled: threading.Event, progress: Progress | None = None
    ) -> Iterator[LanguageModel]:
        """One run's view of the model, once the cache has room for `tokens` more. A run too large for it runs alone."""
        with self._admission.seat(tokens, cancelled, progress) as seat, one_thread():
            try:
                yield _RunModel(self, seat, cancelled, self.vocab_size, self.context_length)
            finally:
                self._come_back()

    def close(self) -> None:
        atexit.unregister(self.close)
        with self._changed:
            self._closed = True
            self._changed.notify()
        if self._thread is not threading.current_thread():
            self._thread.join(timeout=10)

    def _ask(self, call: _Call) -> Tensor:
        with self._changed:
            self._calls.append(call)
            self._come_back()
        try:
            while not call.cancelled.is_set() and not call.done.wait(POLL_SECONDS):
                if self._closed:
                    raise PlaygroundError("The model was unloaded. Run the request again.")
        finally:
            call.abandoned = True
        if call.cancelled.is_set():
            raise Cancelled
        if call.error:
            raise call.error
        return call.rows[0] if len(call.rows) == 1 else torch.cat(call.rows)

    def _serve(self) -> None:
        while not self._closed:
            self._run(self._schedule(self._gather()))

    def _gather(self) -> list[_Call]:
        with self._changed:
            self._changed.wait_for(lambda: self._closed or self._calls)
            calls, self._calls = self._calls, []
        return [call for call in calls if not call.abandoned and not call.cancelled.is_set()]

    def _schedule(self, calls: list[_Call]) -> dict[_Call, Share]:
        """A call that gets nothing goes to the front of the queue, so long readings take turns."""
        budget, shares, passed_over = Budget(self.engine, len(calls)), {}, []
        for call in calls:
            try:
                share = budget.take(call.todo)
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

    def _run(self, shares: dict[_Call, Share]) -> None:
        if not (pieces := [piece for share in shares.values() for piece in share.pieces]):
            return
        try:
            logits = self.engine.logits([ids for ids, _ in pieces], [rows for _, rows in pieces])
            self._deliver(shares, logits.split([sum(rows for _, rows in share.pieces) for share in shares.values()]))
            return
        except BaseException as error:
            if len(shares) == 1:
                self._fail(next(iter(shares)), error)
                return
        for call, share in shares.items():  # find out whose fault it was
            self._run({call: share})

    def _deliver(self, shares: dict[_Call, Share], parts: Sequence[Tensor]) -> None:
        """Wake the runs one by one, each when the last is back with its next call, and so fill the next pass.

        Woken together, they would take twice as long, fighting for Python's lock between small torch operations.
        """
        with self._changed:
            for (call, share), rows in zip(shares.items(), parts, strict=True):
                call.rows.append(rows if len(rows) else rows.clone())  # even an empty view holds the whole batch
                for _ in range(share.whole):
                    call.todo.popleft()
                if call.todo:
                    self._calls.append(call)
                elif not call.abandoned:
                    self._awaited = call.thread
                    call.done.set()
                    self._changed.wait_for(lambda: self._awaited is None, _PATIENCE_SECONDS)

    def _come_back(self) -> None:
        with self._changed:
            if self._awaited == threading.get_ident():
                self._awaited = None
            self._changed.notify()

    @staticmethod
    def _fail(call: _Call, error: BaseException) -> None:
        call.error = error
        call.done.set()


@dataclass(frozen=True)
class _RunModel:
    batcher: Batcher
    seat: Seat
    cancelled: threading.Event
    vocab_size: int
    context_length: int

    def logits(self, sequences: Sequence[Ids], last: Sequence[int] | None = None) -> Tensor:
        rows = [1] * len(sequences) if last is None else last
        todo = deque[Piece](zip(map(tuple, sequences), rows, strict=True))
        if not todo:
            return torch.empty(0, self.vocab_size, dtype=torch.float32)
        self.seat.idle_since = None
        try:
            return self.batcher._ask(_Call(todo, self.cancelled))
        finally:
            self.seat.idle_since = monotonic()
