"""What the typed models share. Each is its own `Tokenizer`, in which a word is a token."""

import threading
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any

from torch import Tensor

from playground.engines.engine import RunModel
from playground.engines.sharing.turns import Turns
from playground.errors import Cancelled, PlaygroundError
from playground.protocols import Ids

_turns = Turns(longest_turn=0.5)  # a run's reader may have paused, and never ask again
"""Toy runs are all Python, so they go one at a time. Thirty at once would hand Python's lock over at every small torch
operation, and take several times as long."""


@contextmanager
def taking_turns(model: Any, cancelled: threading.Event) -> Iterator[RunModel]:
    """One run's view of the model, which takes turns with all other toy runs."""
    thread = threading.get_ident()

    def check_stop() -> None:
        if cancelled.is_set():
            raise Cancelled

    def logits(*arguments: Any, **keywords: Any) -> Tensor:
        nonlocal thread
        if thread != threading.get_ident():  # another thread reads the run now
            _turns.leave(thread)
            thread = threading.get_ident()
        _turns.renew(check_stop)
        return model.logits(*arguments, **keywords)

    try:
        yield RunModel(model.vocab_size, model.context_length, logits)
    finally:
        _turns.leave(thread)


class Toy:
    start_id: int | None = None
    end_id: int | None = None
    mask_id: int | None = None
    opening_ids: Ids = ()
    reserved_ids: frozenset[int]
    context_length = 4096
    has_chat_template = False

    def __init__(self, words: Sequence[str], field: str) -> None:
        """`field` names what was typed, in a refusal."""
        self._words, self._field = words, field
        self._ids = {word: token for token, word in enumerate(words)}
        self.size = self.vocab_size = len(words)

    def encode(self, text: str) -> list[int]:
        if unknown := [word for word in text.split() if word not in self._ids]:
            raise PlaygroundError(f"{self._field} has no word {unknown[0][:30]!r}: add it, or use one of its words.")
        return [self._ids[word] for word in text.split()]

    def encode_prompt(self, text: str) -> list[int]:
        return [*self.opening_ids, *self.encode(text)]

    def encode_chat(self, messages: Sequence[Mapping[str, str]], reply: str = "") -> list[int]:
        raise PlaygroundError("A toy model cannot read messages: give it a prompt.")

    def decode(self, ids: Ids) -> str:
        return "".join(map(self.label, ids))

    def label(self, token: int) -> str:
        return self._words[token] if token in self.reserved_ids else " " + self._words[token]

    def spelling(self, token: int) -> bytes:
        return b"" if token in self.reserved_ids else self.label(token).encode()
