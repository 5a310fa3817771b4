"""Which slot of the key-value pool holds which token, and what a forward pass has left to compute.

The cache is a trie with one node a token, so beams, branches and chat turns share the slots of what they have in
common (RadixAttention, arXiv 2312.07104). It holds no tensors.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from playground.protocols import Ids

Indices = NDArray[np.int64]

_ROOT = -1


@dataclass(frozen=True)
class Span:
    """`count` neighbouring tokens of a batch, from row `start`. They are the last of the text that lies in `slots`."""

    start: int
    count: int
    slots: Indices


@dataclass(frozen=True)
class Batch:
    """The tokens of one forward pass, end to end, with no padding."""

    tokens: Indices
    positions: Indices
    slots: Indices  # where each token's key and value go
    spans: list[Span]
    wanted: Indices  # the rows whose logits were asked for
    sequences: int  # how many of the sequences offered found room

    @classmethod
    def alone(cls, ids: Ids, wanted: Sequence[int]) -> "Batch":
        """One whole text in the first slots, for a pass that needs no cache."""
        order = np.arange(len(ids), dtype=np.int64)
        return cls(_indices(ids), order, order, [Span(0, len(ids), order)], _indices(wanted), 1)


class PrefixCache:
    def __init__(self, capacity: int) -> None:
        self.capacity = capacity
        self.clear()

    def clear(self) -> None:
        self._children: dict[tuple[int, int], int] = {}  # (parent's slot, token) -> slot
        self._edges: dict[int, tuple[int, int]] = {}  # the same, the other way round
        self._free = list(reversed(range(self.capacity)))
        self._depth = np.zeros(self.capacity, np.int64)
        self._last_used = np.zeros(self.capacity, np.int64)  # 0 marks a free slot
        self._clock = 0
        self._unwritten: list[int] = []

    def __len__(self) -> int:
        return len(self._edges)

    def match(self, ids: Ids) -> list[int]:
        """The slots of the longest cached prefix."""
        slots, slot, child = [], _ROOT, self._children.get
        for token in ids:
            if (found := child((slot, token))) is None:
                break
            slots.append(slot := found)
        return slots

    def plan(self, sequences: Sequence[Ids], last: Sequence[int]) -> Batch:
        """Give slots to as many of the sequences as fit together. A token that several share is computed once."""
        self._clock += 1
        self._unwritten = []
        row_of: dict[int, int] = {}  # slot -> row of the batch
        tokens: list[int] = []
        positions: list[int] = []
        spans: list[Span] = []
        wanted: list[int] = []
        taken = 0
        for ids, rows in zip(sequences, last, strict=True):
            slots = self.match(ids)
            first = min(len(slots), len(ids) - rows)  # logits are not kept, so a wanted token is always computed
            if not self._extend(slots, ids):
                break
            table = np.array(slots, np.int64)
            self._last_used[table] = self._clock
            count = 0
            for position in range(first, len(ids)):
                if slots[position] in row_of:
                    continue
                row_of[slots[position]] = len(tokens)
                tokens.append(ids[position])
                positions.append(position)
                count += 1
                if position + 1 == len(ids) or slots[position + 1] in row_of:
                    spans.append(Span(len(tokens) - count, count, table[: position + 1]))
                    count = 0
            wanted += [row_of[slot] for slot in slots[len(ids) - rows :]]
            taken += 1
        return Batch(_indices(tokens), _indices(positions), _indices(list(row_of)), spans, _indices(wanted), taken)

    def undo(self) -> None:
        """Forget the tokens that the last plan added, because its forward pass failed."""
        while self._unwritten:
            self._release(self._unwritten.pop())

    def _extend(self, slots: list[int], ids: Ids) -> bool:
        """Add the rest of `ids` below its cached prefix, `slots`. False if there is no room."""
        if (missing := len(ids) - len(slots) - len(self._free)) > 0:
            self._last_used[slots] = self._clock
            if not self._evict(missing):
                return False
        for position in range(len(slots), len(ids)):
            slot, edge = self._free.pop(), (slots[-1] if slots else _ROOT, ids[position])
            self._children[edge], self._edges[slot], self._depth[slot] = slot, edge, position
            self._unwritten.append(slot)
            slots.append(slot)
        return True

    def _evict(self, count: int) -> bool:
        idle = np.flatnonzero((self._last_used > 0) & (self._last_used < self._clock))
        if len(idle) < count:
            return False
        # Oldest first, then deepest. Using a token uses its ancestors, so no token goes before its descendants.
        order = np.lexsort((-self._depth[idle], self._last_used[idle]))
        for slot in idle[order[: max(count, self.capacity // 64)]].tolist():  # a few more, to sort less often
            self._release(slot)
        return True

    def _release(self, slot: int) -> None:
        del self._children[self._edges.pop(slot)]
        self._last_used[slot] = 0
        self._free.append(slot)


def _indices(values: Sequence[int]) -> Indices:
    return np.array(values, np.int64)
