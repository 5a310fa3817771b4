"""Texts that begin alike need the same rows of logits, and a knob changes none of those rows."""

from collections.abc import Sequence

import torch
from cachetools import LRUCache
from torch import Tensor

from playground.protocols import Ids, LanguageModel

MOST_LOGITS = 2**24
MOST_ROWS = 512


class SharedRows:
    """A model that keeps the next-token rows that it gave lately, and asks once for all that it lacks."""

    def __init__(self, model: LanguageModel) -> None:
        self._model = model
        self.vocab_size, self.context_length = model.vocab_size, model.context_length
        self._rows = LRUCache[tuple[int, ...], Tensor](max(8, min(MOST_ROWS, MOST_LOGITS // model.vocab_size)))

    def has(self, ids: Ids) -> bool:
        return tuple(ids) in self._rows

    def logits(self, sequences: Sequence[Ids], last: Sequence[int] | None = None) -> Tensor:
        assert last is None
        texts = list(map(tuple, sequences))
        rows = {text: self._rows[text] for text in texts if text in self._rows}
        if missing := [text for text in dict.fromkeys(texts) if text not in rows]:
            for text, row in zip(missing, self._model.logits(missing), strict=True):
                rows[text] = self._rows[text] = row.clone()  # a view would keep the whole batch alive
        return torch.stack([rows[text] for text in texts])
