"""Rows of logits that were computed lately, kept so that a knob or a "why not" costs no model call."""

import hashlib
import threading
from array import array
from collections.abc import Hashable, Sequence
from functools import cached_property
from operator import attrgetter
from typing import NamedTuple

import torch
from cachetools import LRUCache
from torch import Tensor

from playground.protocols import Ids, LanguageModel
from playground.settings import settings
from playground.visitors import LOCAL, SHIPPED


class RowMissing(Exception):
    """The answer needs the model, and the caller asked for cached rows only."""


_Rows = LRUCache[tuple[str, Hashable], Tensor]  # by visitor and text


class _Parts(NamedTuple):
    shipped: _Rows
    studied: _Rows
    streamed: _Rows


class RowCache:
    """Three caches with a third of the budget each: shipped rows, rows that a visitor asked about, and the rest.

    In a single cache, the runs of a whole class would push out a row that someone is studying within seconds.
    """

    def __init__(self) -> None:
        self.clear()

    def clear(self) -> None:
        self._lock = threading.Lock()  # a new one, since a forked worker may inherit the old one held
        vars(self).pop("_parts", None)

    @cached_property
    def _parts(self) -> _Parts:
        """Made at first use, which is when the setting is read."""
        size = settings().row_cache_mb * 2**20 // 3
        return _Parts(*(LRUCache(size, attrgetter("nbytes")) for _ in range(3)))

    def get(self, visitor: str, text: Hashable) -> Tensor | None:
        with self._lock:
            shipped, studied, streamed = self._parts
            if (key := (visitor, text)) in streamed:
                studied[key] = streamed.pop(key)
            return studied[key] if key in studied else shipped.get((SHIPPED, text))

    def put(self, visitor: str, text: Hashable, row: Tensor, *, studied: bool) -> None:
        with self._lock:
            parts, key = self._parts, (visitor, text)
            own = parts.studied if studied or key in parts.studied else parts.streamed
            part = parts.shipped if visitor == SHIPPED else own
            if row.nbytes <= part.maxsize:
                part[key] = row

    def contents(self) -> list[tuple[Hashable, Tensor]]:
        """Each row with its text, whoever's it is."""
        with self._lock:
            return [(text, row) for part in self._parts for (_, text), row in part.items()]


ROWS = RowCache()


class CachedModel:
    """A model that leaves each next-token row in the cache and, with `recall`, looks there first.

    A call for several rows of one text goes past the cache, which a long text would flood, unless `every_row` is set.
    """

    def __init__(
        self, model: LanguageModel, name: Hashable, *, recall: bool, every_row: bool = False, visitor: str = LOCAL
    ) -> None:
        self._model, self._name, self._recall, self._every_row = model, name, recall, every_row
        self._visitor = visitor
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
            rows = [row for key in keys if (row := ROWS.get(self._visitor, key)) is not None]
            if len(rows) == len(keys):
                return torch.stack(rows)
        logits = self._model.logits(sequences, several)
        for key, row in zip(keys, logits, strict=True):
            ROWS.put(self._visitor, key, row.clone(), studied=self._recall)  # a view would keep the whole batch alive
        return logits
