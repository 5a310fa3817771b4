"""The tokens that are in play at one point of the chain of stages, for a batch of texts."""

import itertools
import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import torch
from torch import Tensor

from playground import kernels
from playground.kernels.compiled import is_wide
from playground.kernels.rows import Summary, largest

ROOM_FOR_TIES = 8


@dataclass(eq=False)
class Candidates:
    """Column j is token j, or token `ids[row, j]` once they have been narrowed. A token with no column is removed.

    Ids rise along a row, so "lowest column first" and "lowest id first" break a tie the same way.
    """

    logits: Tensor  # [batch, columns]
    vocab_size: int
    ids: Tensor | None = None
    skipped: Tensor | None = None  # [batch, 1]: the rows on which the last stage was skipped

    @cached_property
    def summary(self) -> Tensor:  # [batch, 5]
        """Each row's `kernels.rows.Summary`."""
        return kernels.summarise(self.logits)

    def replaced(self, logits: Tensor) -> "Candidates":
        return Candidates(logits, self.vocab_size, self.ids)

    def unless_empty(self, before: "Candidates") -> "Candidates":
        """Each row that has no token left goes back to what it was before."""
        if self.logits.is_cpu and all(Summary(*it).size for it in self.summary.tolist()):  # A GPU would have to wait.
            return self
        empty = self.logits.amax(-1, keepdim=True) == -math.inf
        return Candidates(before.logits.where(empty, self.logits), self.vocab_size, self.ids, empty)

    def narrowed(self, count: int) -> "Candidates":
        """Few columns, which hold the `count` largest logits and all their ties. A GPU gains nothing by this."""
        if not is_wide(self.logits) or 4 * count > self.logits.shape[-1]:
            return self
        values, columns = largest(self.logits, count + ROOM_FOR_TIES)
        if any(row[count - 1] == row[-1] > -math.inf for row in values.tolist()):  # The tie may go on outside.
            return self
        columns = columns.sort().values
        return Candidates(self.logits.gather(-1, columns), self.vocab_size, self.tokens_at(columns))

    def tokens_at(self, columns: Tensor) -> Tensor:
        return columns if self.ids is None else self.ids.gather(-1, columns)

    def whole(self) -> Tensor:  # [batch, vocab]
        if self.ids is None:
            return self.logits
        return self.logits.new_full((len(self.ids), self.vocab_size), -math.inf).scatter_(-1, self.ids, self.logits)


def logits_along(chain: Sequence[Candidates], tokens: Tensor) -> Tensor:  # [batch, tokens, chain]
    """The logits of these tokens at every point of the chain. Points that share their columns share one look-up."""
    parts = []
    for _, alike in itertools.groupby(chain, lambda it: id(it.ids)):
        points = list(alike)
        if (ids := points[0].ids) is None:
            parts.append(torch.stack([it.logits.gather(-1, tokens) for it in points], -1))
            continue
        columns = torch.searchsorted(ids, tokens).clamp_(max=ids.shape[-1] - 1)
        found = torch.stack([it.logits.gather(-1, columns) for it in points], -1)
        parts.append(found.masked_fill_((ids.gather(-1, columns) != tokens)[..., None], -math.inf))
    return torch.cat(parts, -1)
