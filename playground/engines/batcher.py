"""One thread owns a model, and merges the calls of many runs into one forward pass (Orca, OSDI 2022)."""

import atexit
import threading
from collections import deque
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from math import inf
from time import monotonic

import torch
from torch import Tensor

from playground.engines.admission import POLL_SECONDS, Admission, Seat
from playground.engines.cores import use_threads
from playground.errors import Cancelled, PlaygroundError
from playground.protocols import Ids, LanguageModel

_PATIENCE_SECONDS = 0.003  # for each run that was just answered and is expected back
_PASS_TOKENS = 256  # unless the engine knows better
_ATTENTION_TOKENS = 2048  # attending to this many costs a token about as much as the rest of the model
_WIDEST_STEP = 32


@dataclass(eq=False)
class _Call:
    seat: Seat
    cancelled: threading.Event
    todo: deque[tuple[Ids, int]]  # each sequence, and how many rows it wants
    rows: list[Tensor] = field(default_factory=list)
    error: BaseException | None = None
    abandoned: bool = False
    done: threading.Event = field(default_factory=threading.Event)


@dataclass(frozen=True)
class _Share:
    """What one call puts into one pass: its next `whole` sequences, and perhaps the start of another."""

    call: _Call
    pieces: list[tuple[Ids, int]]
    whole: int


class Batcher:
    """A `LanguageModel` that many threads may call. `admit` also keeps their texts within the cache's budget."""

    def __init__(self, engine: LanguageModel) -> None:
        self.engine = engine
        self.vocab_size, self.context_length = engine.vocab_size, engine.context_length
        self._admission = Admission(getattr(engine, "token_capacity", None))
        self._changed = threading.Condition()
        self._calls: list[_Call] = []
        self._expected: set[Seat] = set()
        self._closed = False
        self._thread = threading.Thread(target=self._serve, name="batcher", daemon=True)
        self._thread.start()
        atexit.register(self.close)  # a daemon thread that is inside torch when Python ends aborts the process

    def logits(self, sequences: Sequence[Ids], last: Sequence[int] | None = None) -> Tensor:
        with self.admit(0, threading.Event()) as model:
            return model.logits(sequences, last)

    @contextmanager
    def admit(self, tokens: int, cancelled: threading.Event) -> Iterator[LanguageModel]:
        """One run's view of the model, once the cache has room for `tokens` more. A run too large for it runs alone."""
        with self._admission.seat(tokens, cancelled) as seat:
            # OpenMP gives each calling thread a team of its own, which would spin on the cores that the model needs.
            threads = use_threads(1)
            try:
                yield _RunModel(self, seat, cancelled, self.vocab_size, self.context_length)
            finally:
                if threads > 1 and seat.thread == threading.get_ident():
                    use_threads(threads)
                with self._changed:
                    self._expected.discard(seat)
                    self._changed.notify()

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
            self._expected.discard(call.seat)
            if len(self._calls) == 1 or not self._expected:
                self._changed.notify()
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
        """Wait for a call, and then briefly for the runs of the last pass: a pass costs little more with them in it."""
        with self._changed:
            deadline = inf
            while self._expected and (now := monotonic()) < deadline:
                deadline = min(deadline, now + _PATIENCE_SECONDS * len(self._expected))
                self._changed.wait(_PATIENCE_SECONDS)
            self._expected.clear()
            self._changed.wait_for(lambda: self._closed or self._calls)
            calls, self._calls = self._calls, []
        return [call for call in calls if not call.abandoned and not call.cancelled.is_set()]

    def _schedule(self, calls: list[_Call]) -> list[_Share]:
        """Every run that only needs a step gets it. Longer readings share a budget of tokens, taking turns."""
        budget = getattr(self.engine, "pass_tokens", _PASS_TOKENS)
        shares, passed_over = [], []
        for call in calls:
            try:
                share, cost = self._share(call, budget)
            except Exception as error:
                self._fail(call, error)
                continue
            budget -= cost
            if share.pieces:
                shares.append(share)
            else:
                passed_over.append(call)
        with self._changed:
            self._calls[:0] = passed_over
        return shares

    def _share(self, call: _Call, budget: int) -> tuple[_Share, int]:
        pieces: list[tuple[Ids, int]] = []
        spent = 0
        for ids, rows in call.todo:
            known = self._known(ids, pieces[-1][0] if pieces else ())
            unread = 0 if known is None else max(len(ids) - rows - known, 0)
            room = budget - spent
            room = -(-room // (1 + (known or 0) // _ATTENTION_TOKENS))
            is_step = not unread and rows == 1 and len(pieces) < _WIDEST_STEP
            if not is_step and room <= 0:
                break
            if known is not None and unread > max(room, 0):
                return _Share(call, [*pieces, (ids[: known + room], 0)], len(pieces)), budget
            pieces.append((ids, rows))
            spent += 0 if is_step else unread + rows
        return _Share(call, pieces, len(pieces)), spent

    def _known(self, ids: Ids, neighbour: Ids) -> int | None:
        """How many of the first tokens are cached, or come with the sequence before. None if the engine cannot say."""
        known = self.engine.cached(ids) if hasattr(self.engine, "cached") else None
        if known is not None and known < len(ids) - 1:
            pairs = enumerate(zip(ids, neighbour, strict=False))
            known = max(known, next((i for i, (a, b) in pairs if a != b), min(len(ids), len(neighbour))))
        return known

    def _run(self, shares: list[_Share]) -> None:
        if not shares:
            return
        pieces = [piece for share in shares for piece in share.pieces]
        try:
            logits = self.engine.logits([ids for ids, _ in pieces], [rows for _, rows in pieces])
            self._deliver(shares, logits.split([sum(rows for _, rows in share.pieces) for share in shares]))
            return
        except BaseException as error:
            if len(shares) == 1:
                self._fail(shares[0].call, error)
                return
        for share in shares:  # find out whose fault it was
            self._run([share])

    def _deliver(self, shares: list[_Share], parts: Sequence[Tensor]) -> None:
        with self._changed:
            for share, rows in zip(shares, parts, strict=True):
                call = share.call
                call.rows.append(rows)
                for _ in range(share.whole):
                    call.todo.popleft()
                if call.todo:
                    self._calls.append(call)
                else:
                    self._expected.add(call.seat)
                    call.done.set()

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
        todo = deque[tuple[Ids, int]](zip(map(tuple, sequences), rows, strict=True))
        if not todo:
            return torch.empty(0, self.vocab_size, dtype=torch.float32)
        self.seat.idle_since = None
        try:
            return self.batcher._ask(_Call(self.seat, self.cancelled, todo))
        finally:
            self.seat.idle_since = monotonic()
