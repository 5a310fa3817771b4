"""What the rest of the playground needs from an engine. An engine inherits from one of these, for their defaults."""

import threading
from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass
from typing import Any, Protocol

from torch import Tensor

from playground.progress import Progress, silent
from playground.protocols import Ids
from playground.visitors import LOCAL


@dataclass(frozen=True)
class RunModel:
    """The `LanguageModel` that one run sees. Its `logits` knows who is asking, so an algorithm need not."""

    vocab_size: int
    context_length: int
    logits: Callable[..., Tensor]


class Engine(Protocol):
    vocab_size: int
    context_length: int
    cache_bytes: int = 0

    def admit(
        self, tokens: int, cancelled: threading.Event, progress: Progress = silent, visitor: str = LOCAL
    ) -> AbstractContextManager[Any]:
        """The `LanguageModel` or `MaskedModel` of one run, which expects to keep `tokens` tokens in the cache."""
        return nullcontext(self)

    def claim_memory(self) -> None:
        """Take the cache's whole budget from the system now, so that a server's memory does not creep up to it."""
        return

    def forget(self) -> None:
        """Empty the cache."""
        return

    def close(self) -> None:
        """End any process that the engine started."""
        return


class TextEngine(Engine, Protocol):
    """Predicts next tokens. It is synchronous, and for one caller at a time: a `Batcher` shares it among many."""

    token_capacity: int | None = None
    """How many tokens its cache holds, if that is known."""
    pass_tokens: int = 256
    """How many new tokens one pass should read at most, since every other run waits for it."""
    batches: bool = True
    """Whether one pass can serve several sequences."""

    def logits(
        self, sequences: Sequence[Ids], last: Sequence[int] | None = None, visitors: Sequence[str] | None = None
    ) -> Tensor:
        """As `LanguageModel.logits`, where sequence i belongs to `visitors[i]` (by default, to `LOCAL`).

        A `last` of 0 only reads that sequence into the cache.
        """
        ...

    def cached(self, ids: Ids, visitor: str = LOCAL) -> int | None:
        """How many of the first tokens need no reading. None if this model cannot read a text in pieces."""
        return None

    def prepare(self) -> None:
        """Do now what the first pass would otherwise have to. It needs the card, which ZeroGPU lends only later."""
        return

    def admit(
        self, tokens: int, cancelled: threading.Event, progress: Progress = silent, visitor: str = LOCAL
    ) -> AbstractContextManager[Any]:
        """For a run that has the engine to itself."""

        def logits(sequences: Sequence[Ids], last: Sequence[int] | None = None) -> Tensor:
            return self.logits(sequences, last, [visitor] * len(sequences))

        return nullcontext(RunModel(self.vocab_size, self.context_length, logits))
