"""One run's call for logits. It may take several forward passes to answer."""

import threading
from collections import deque
from collections.abc import Callable
from dataclasses import dataclass, field

import torch
from torch import Tensor

from playground.engines.sharing.scheduler import Piece, Share
from playground.engines.sharing.turns import POLL_SECONDS
from playground.errors import Cancelled, PlaygroundError
from playground.progress import Progress
from playground.protocols import SamplingRequest, sampling_request

_LONG_TOKENS = 400  # reading a text of this many shows its progress


@dataclass(eq=False)
class Call:
    """The run's thread makes it and waits. The batcher's thread fills it in."""

    todo: deque[Piece]
    visitor: str
    cancelled: threading.Event
    thread: int = field(default_factory=threading.get_ident)
    sampling: SamplingRequest | None = field(default_factory=sampling_request.get)
    rows: list[Tensor] = field(default_factory=list)
    error: BaseException | None = None
    reading: tuple[int, int] | None = None  # of a text that is read in pieces: tokens so far, and in all
    abandoned: bool = False
    done: threading.Event = field(default_factory=threading.Event)

    def wait(self, progress: Progress, unloaded: Callable[[], bool]) -> Tensor:
        reported = None
        try:
            while not self.cancelled.is_set() and not self.done.wait(POLL_SECONDS):
                if unloaded():
                    raise PlaygroundError("The model was unloaded. Run the request again.")
                if (reading := self.reading) and reading != reported:
                    read, length = reported = reading
                    progress(f"Read {read:,} of {length:,} tokens", read / length)
        finally:
            self.abandoned = True
        if self.cancelled.is_set():
            raise Cancelled
        if self.error:
            raise self.error
        if reported:
            progress("", None)
        return self.rows[0] if len(self.rows) == 1 else torch.cat(self.rows)

    def receive(self, share: Share, rows: Tensor) -> None:
        """Keep the rows that a pass gave for this share of the call, and take the share off what is left to do."""
        self.rows.append(rows if rows.shape[0] else rows.clone())  # even an empty view holds the whole batch
        for _ in range(share.whole):
            self.todo.popleft()
        if share.whole < len(share.pieces):
            (start, answered), (ids, wanted) = share.pieces[-1], self.todo[0]
            self.todo[0] = ids, wanted - answered
            if len(ids) >= _LONG_TOKENS and not answered:
                self.reading = len(start), len(ids)

    def fail(self, error: BaseException) -> None:
        self.error = error
        self.done.set()
