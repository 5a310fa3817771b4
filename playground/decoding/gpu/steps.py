"""The fixed steps of one device, and which rows go through which."""

import threading
from collections import defaultdict
from collections.abc import Callable, Sequence
from functools import lru_cache

import torch
from torch import Tensor

from playground.decoding.explain.measure import Measures
from playground.decoding.gpu.step import Chain, FixedStep, Row, Shape
from playground.decoding.stages.registry import STAGES
from playground.decoding.stages.stage import Stage
from playground.kernels.graphs import Graphs

MOST_ROWS = 32
MOST_GRAPHS = 64

Sampled = tuple[Measures, Chain]
"""A row's numbers, and the stages that it went through."""


class Steps:
    """Any thread may use them."""

    def __init__(self, device: torch.device) -> None:
        self.device = device
        self._graphs = Graphs(device)
        self._logits: dict[int, Tensor] = {}  # for each size of vocabulary, where its steps read their rows
        self._step = lru_cache(MOST_GRAPHS)(self._new_step)
        self._lock = threading.Lock()

    @torch.inference_mode()
    def start(self, rows: Sequence[Row], logits: Tensor) -> Callable[[], list[Sampled]]:
        """Start sampling each row with its own stages. The function returned waits for the results."""
        started = []
        with self._lock:
            for chain, members in _groups([row.chain for row in rows]):
                group = [rows[member] for member in members]
                own = logits if len(members) == len(rows) else torch.stack([logits[member] for member in members])
                started.append(
                    (chain, members, self._step(Shape.holding(group, chain, own.shape[1])).start(group, own))
                )

        def wait() -> list[Sampled]:
            found = {at: (it, chain) for chain, rows, read in started for at, it in zip(rows, read(), strict=True)}
            return [found[at] for at in range(len(found))]

        return wait

    def _new_step(self, shape: Shape) -> FixedStep:
        if shape.vocab not in self._logits:
            self._logits[shape.vocab] = torch.zeros(MOST_ROWS, shape.vocab, dtype=torch.float32, device=self.device)
        return FixedStep(shape, self._logits[shape.vocab][: shape.rows], self._graphs)


def _groups(chains: Sequence[Chain]) -> list[tuple[Chain, list[int]]]:
    """Rows whose stages are in the default order share one chain, of all the stages that any of them has on."""
    usual = {chain for chain in set(chains) if chain == _in_default_order(set(chain))}
    shared = _in_default_order({kind for chain in usual for kind in chain})
    members: dict[Chain, list[int]] = defaultdict(list)
    for row, chain in enumerate(chains):
        members[shared if chain in usual else chain].append(row)
    return [
        (chain, rows[first : first + MOST_ROWS])
        for chain, rows in members.items()
        for first in range(0, len(rows), MOST_ROWS)
    ]


def _in_default_order(kinds: set[type[Stage]]) -> Chain:
    return tuple(sorted(kinds, key=lambda kind: (STAGES[kind.name].place, kind.label)))
