"""Which slot of the key-value pool holds which token, and what a forward pass has left to compute.

The cache is a trie with one node a token, so beams, branches and chat turns share the slots of what they have in
common (RadixAttention, arXiv 2312.07104). It holds no tensors.

Each node belongs to the visitor who added it. A text may follow its own visitor's nodes and the shipped ones.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import zip_longest

import numpy as np
from numpy.typing import NDArray

from playground.protocols import Ids
from playground.visitors import SHIPPED

Indices = NDArray[np.int64]

_Edge = tuple[int, int, str]  # the parent's slot, the token, and the visitor

_ROOT = -1
_NO_SLOTS: Indices = np.zeros(0, np.int64)
_MOST_RECENT = 256


@dataclass(frozen=True)
class Span:
    """`count` neighbouring tokens of a batch, from row `start`. They end the text whose slots are `slots`."""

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
        self._children: dict[_Edge, int] = {}  # the slot that each edge leads to
        self._edges: dict[int, _Edge] = {}  # the same, the other way round
        self._free = list(reversed(range(self.capacity)))
        self._depth = np.zeros(self.capacity, np.int64)
        self._last_used = np.zeros(self.capacity, np.int64)  # 0 marks a free slot
        self._clock = 0
        self._unwritten: list[int] = []
        # By visitor and text: the slots of texts that may soon grow by a token.
        self._recent: dict[tuple[str, tuple[int, ...]], Indices] = {}

    def match(self, ids: Ids, visitor: str) -> Indices:
        """The slots of the longest cached prefix. A step starts from its text's last token, and not from the root."""
        if (known := self._recent.get((visitor, text := tuple(ids)))) is None:
            known = self._recent.get((visitor, text[:-1]), _NO_SLOTS)
        slots, slot, child = [], int(known[-1]) if len(known) else _ROOT, self._children.get
        for token in ids[len(known) :]:
            if (found := child((slot, token, visitor))) is None and (found := child((slot, token, SHIPPED))) is None:
                break
            slots.append(slot := found)
        return np.concatenate([known, slots]) if slots else known

    def plan(self, sequences: Sequence[Ids], last: Sequence[int], visitors: Sequence[str]) -> Batch:
        """Give slots to as many of the sequences as fit together. A token that several share is computed once."""
        self._clock += 1
        self._unwritten = []
        row_of: dict[int, int] = {}  # slot -> row of the batch
        tokens: list[int] = []
        positions: list[int] = []
        spans: list[Span] = []
        wanted: list[int] = []
        tables: list[Indices] = []
        for ids, rows, visitor in zip(sequences, last, visitors, strict=True):
            cached = self.match(ids, visitor)
            if (table := self._extend(cached, ids, visitor)) is None:
                break
            self._last_used[table] = self._clock
            first = min(len(cached), len(ids) - rows)  # logits are not kept, so a wanted token is always computed
            slots, count = table[first:].tolist(), 0
            for position, (slot, following) in enumerate(zip_longest(slots, slots[1:]), first):
                if slot in row_of:
                    continue
                row_of[slot] = len(tokens)
                tokens.append(ids[position])
                positions.append(position)
                count += 1
                if following is None or following in row_of:
                    spans.append(Span(len(tokens) - count, count, table[: position + 1]))
                    count = 0
            wanted += [row_of[slot] for slot in slots[len(slots) - rows :]]
            tables.append(table)
        for ids, visitor, table in zip(sequences, visitors, tables, strict=False):
            self._remember(visitor, tuple(ids), table)
        slots = _indices(list(row_of))
        return Batch(_indices(tokens), _indices(positions), slots, spans, _indices(wanted), len(tables))

    def undo(self) -> None:
        """Forget the tokens that the last plan added, because its forward pass failed."""
        while self._unwritten:
            self._release(self._unwritten.pop())

    def _extend(self, cached: Indices, ids: Ids, visitor: str) -> Indices | None:
        """Add the rest of `ids` below its cached prefix, and give the slots of the whole. None if there is no room."""
        if (missing := len(ids) - len(cached) - len(self._free)) > 0:
            self._last_used[cached] = self._clock
            if not self._evict(missing):
                return None
        added, parent = [], int(cached[-1]) if len(cached) else _ROOT
        for position in range(len(cached), len(ids)):
            slot, edge = self._free.pop(), (parent, ids[position], visitor)
            self._children[edge], self._edges[slot], self._depth[slot] = slot, edge, position
            added.append(parent := slot)
        self._unwritten += added
        return np.concatenate([cached, added]) if added else cached

    def _remember(self, visitor: str, text: tuple[int, ...], table: Indices) -> None:
        self._recent.pop((visitor, text[:-1]), None)
        self._recent[visitor, text] = table
        if len(self._recent) > _MOST_RECENT:
            del self._recent[next(iter(self._recent))]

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
        self._recent.clear()
        del self._children[self._edges.pop(slot)]
        self._last_used[slot] = 0
        self._free.append(slot)


def _indices(values: Sequence[int]) -> Indices:
    return np.array(values, np.int64)
