"""The fixed steps of one device, and which rows go through which."""

import threading
from collections import defaultdict
from collections.abc import Callable, Sequence
from functools import lru_cache

import torch
from torch import Tensor

from playground.decoding.fast.batched.step import Chain, FixedStep, RowOrder, Shape
from playground.decoding.fast.measures import Measures, unpacked
from playground.decoding.fast.twins import TWINS
from playground.kernels.graphs import Graphs

MOST_ROWS = 32
MOST_GRAPHS = 64


class Card:
    """Any thread may use it."""

    def __init__(self, device: torch.device) -> None:
        self.device = device
        self._graphs = Graphs(device)
        self._logits: dict[int, Tensor] = {}  # for each size of vocabulary, where its steps read their rows
        self._step = lru_cache(MOST_GRAPHS)(self._new_step)
        self._lock = threading.Lock()

    @torch.inference_mode()
    def start(self, rows: Sequence[tuple[Chain, RowOrder]], logits: Tensor) -> Callable[[], list[Measures]]:
        """Start sampling each row with its own chain. The function returned waits for their numbers."""
        started = []
        with self._lock:
            for chain, members in _groups([chain for chain, _ in rows]):
                orders = [rows[member][1] for member in members]
                step = self._step(Shape.holding(orders, chain, logits.shape[1]))
                own = logits if len(members) == len(rows) else torch.stack([logits[member] for member in members])
                started.append((chain, members, step, step.start(orders, own)))

        def wait() -> list[Measures]:
            found: dict[int, Measures] = {}
            for chain, members, step, numbers in started:
                found.update(zip(members, unpacked(numbers(), step.spans, [kind.name for kind in chain]), strict=True))
            return [found[row] for row in range(len(rows))]

        return wait

    def _new_step(self, shape: Shape) -> FixedStep:
        if shape.vocab not in self._logits:
            self._logits[shape.vocab] = torch.zeros(MOST_ROWS, shape.vocab, dtype=torch.float32, device=self.device)
        return FixedStep(shape, self._logits[shape.vocab][: shape.rows], self._graphs)


def _groups(chains: Sequence[Chain]) -> list[tuple[Chain, list[int]]]:
    """Rows whose stages are in the default order share one chain, of all the stages that any of them has on."""
    distinct = set(chains)
    usual = {chain for chain in distinct if chain == tuple(kind for kind in TWINS if kind in chain)}
    shared = tuple(kind for kind in TWINS if any(kind in chain for chain in usual))
    members: dict[Chain, list[int]] = defaultdict(list)
    for row, chain in enumerate(chains):
        members[shared if chain in usual else chain].append(row)
    return [
        (chain, rows[first : first + MOST_ROWS])
        for chain, rows in members.items()
        for first in range(0, len(rows), MOST_ROWS)
    ]
