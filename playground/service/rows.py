"""Rows of logits that were computed lately, kept so that a knob or a "why not" costs no model call."""

import hashlib
import threading
from array import array
from collections import OrderedDict
from collections.abc import Hashable, Sequence

import torch
from torch import Tensor

from playground.protocols import Ids, LanguageModel
from playground.settings import settings


class RowMissing(Exception):
    """The answer needs the model, and the caller asked for cached rows only."""


class _Shelf:
    """Rows by key. The longest unused go first."""

    def __init__(self) -> None:
        self.rows: OrderedDict[Hashable, Tensor] = OrderedDict()
        self.bytes = 0

    def take(self, key: Hashable) -> Tensor | None:
        if (row := self.rows.pop(key, None)) is not None:
            self.bytes -= row.nbytes
        return row

    def put(self, key: Hashable, row: Tensor, budget: int) -> None:
        self.take(key)
        self.rows[key] = row
        self.bytes += row.nbytes
        while self.bytes > budget:
            self.take(next(iter(self.rows)))


class RowCache:
    """Rows that someone looked at have a shelf of their own, or a class's streaming would flush them in seconds."""

    def __init__(self) -> None:
        self.clear()

    def clear(self) -> None:
        self._lock = threading.Lock()  # a new one, since a forked worker may inherit the old one held
        self._passing, self._studied = _Shelf(), _Shelf()

    @property
    def bytes(self) -> int:
        return self._passing.bytes + self._studied.bytes

    def get(self, key: Hashable, budget: int) -> Tensor | None:
        with self._lock:
            row = self._passing.take(key)
            row = self._studied.take(key) if row is None else row
            if row is not None:
                self._studied.put(key, row, budget // 2)
            return row

    def put(self, key: Hashable, row: Tensor, budget: int, *, studied: bool) -> None:
        with self._lock:
            (self._studied if studied or key in self._studied.rows else self._passing).put(key, row, budget // 2)

    def contents(self) -> list[tuple[Hashable, Tensor]]:
        with self._lock:
            return [*self._passing.rows.items(), *self._studied.rows.items()]


ROWS = RowCache()


class Remembering:
    """A model that leaves each next-token row in the cache and, with `recall`, looks there first."""

    def __init__(self, model: LanguageModel, name: Hashable, *, recall: bool) -> None:
        self._model, self._name, self._recall = model, name, recall
        self.vocab_size, self.context_length = model.vocab_size, model.context_length
        self._budget = settings().row_cache_mb * 2**20

    def logits(self, sequences: Sequence[Ids], last: Sequence[int] | None = None) -> Tensor:
        if last and max(last) > 1:
            return self._model.logits(sequences, last)
        keys = [(self._name, hashlib.blake2b(array("i", ids)).digest()) for ids in sequences]
        if self._recall:
            rows = [row for key in keys if (row := ROWS.get(key, self._budget)) is not None]
            if len(rows) == len(keys):
                return torch.stack(rows)
        logits = self._model.logits(sequences)
        for key, row in zip(keys, logits, strict=True):
            ROWS.put(key, row.clone(), self._budget, studied=self._recall)  # a view would keep the whole batch alive
        return logits
