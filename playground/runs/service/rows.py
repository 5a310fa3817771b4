"""Rows of logits that were computed lately, kept so that a knob or a "why not" costs no model call."""

import hashlib
import threading
from array import array
from collections.abc import Hashable, MutableMapping, Sequence
from functools import cached_property
from operator import attrgetter
from typing import NamedTuple

import torch
from torch import Tensor

from playground.protocols import Ids, LanguageModel
from playground.settings import settings


class RowMissing(Exception):
    """The answer needs the model, and the caller asked for cached rows only."""


class _Halves(NamedTuple):
    streamed: MutableMapping[Hashable, Tensor]
    studied: MutableMapping[Hashable, Tensor]
    size: int
    """Of each, in bytes."""


class RowCache:
    """Two caches with half the budget each: one for rows that a visitor asked about, and one for all the others.

    In a single cache, the runs of a whole class would push out a row that someone is studying within seconds.
    """

    def __init__(self) -> None:
        self.clear()

    def clear(self) -> None:
        self._lock = threading.Lock()  # a new one, since a forked worker may inherit the old one held
        vars(self).pop("_halves", None)

    @cached_property
    def _halves(self) -> _Halves:
        """Made at first use, which is when the setting is read."""
        try:
            from cachetools import LRUCache
        except ImportError:  # A bare checkout, as on a borrowed GPU, keeps no rows and calls the model again.
            return _Halves({}, {}, 0)
        size, size_of = settings().row_cache_mb * 2**20 // 2, attrgetter("nbytes")
        return _Halves(LRUCache(size, size_of), LRUCache(size, size_of), size)

    def get(self, key: Hashable) -> Tensor | None:
        with self._lock:
            halves = self._halves
            if key in halves.streamed:
                halves.studied[key] = halves.streamed.pop(key)
            return halves.studied.get(key)

    def put(self, key: Hashable, row: Tensor, *, studied: bool) -> None:
        with self._lock:
            halves = self._halves
            if row.nbytes <= halves.size:
                half = halves.studied if studied or key in halves.studied else halves.streamed
                half[key] = row

    def contents(self) -> list[tuple[Hashable, Tensor]]:
        with self._lock:
            return [*self._halves.streamed.items(), *self._halves.studied.items()]


ROWS = RowCache()


class CachedModel:
    """A model that leaves each next-token row in the cache and, with `recall`, looks there first.

    A call for several rows of one text goes past the cache, which a long text would flood, unless `every_row` is set.
    """

    def __init__(self, model: LanguageModel, name: Hashable, *, recall: bool, every_row: bool = False) -> None:
        self._model, self._name, self._recall, self._every_row = model, name, recall, every_row
        self.vocab_size, self.context_length = model.vocab_size, model.context_length

    def logits(self, sequences: Sequence[Ids], last: Sequence[int] | None = None) -> Tensor:
        texts, several = sequences, last if last and max(last) > 1 else None
        if several and not self._every_row:
            return self._model.logits(sequences, several)
        if several:
            pairs = zip(sequences, several, strict=True)
            texts = [ids[: len(ids) - back] for ids, wanted in pairs for back in reversed(range(wanted))]
        keys = [(self._name, hashlib.blake2b(array("i", ids)).digest()) for ids in texts]
        if self._recall:
            rows = [row for key in keys if (row := ROWS.get(key)) is not None]
            if len(rows) == len(keys):
                return torch.stack(rows)
        logits = self._model.logits(sequences, several)
        for key, row in zip(keys, logits, strict=True):
            ROWS.put(key, row.clone(), studied=self._recall)  # a view would keep the whole batch alive
        return logits
