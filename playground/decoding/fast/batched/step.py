"""One sampling step on tensors of a fixed size, so that it can be recorded as a graph.

All that the host knows (darts, forced tokens, stop tokens, knobs and penalised tokens) goes up in one float64 array,
and all the numbers for the records come back in another.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from playground.decoding.fast.candidates import candidates_of
from playground.decoding.fast.measures import Spans, filtering, measure, packed
from playground.decoding.fast.twins import TWINS, Cut, Edit, edit
from playground.decoding.stages.stage import Stage
from playground.kernels.graphs import Graphs
from playground.kernels.transfers import download, upload_into

Chain = tuple[type[Stage], ...]

_KNOBS = 3
_OFF: dict[type[Cut] | type[Edit], tuple[float, ...]] = {Cut: (0, 0, 0), Edit: (1, 0, 0)}


@dataclass(slots=True)
class RowOrder:
    """What one row is to be sampled with."""

    dart: float
    forced: int  # -1 for none
    stop_ids: Sequence[int]
    knobs: dict[type[Stage], tuple[float, float, float]]  # an `Edit`'s three, or a `Cut`'s 1 for "on" and its value
    amounts: dict[type[Stage], tuple[np.ndarray, np.ndarray]]  # for each `Edit`, its tokens and their amounts


class Shape(NamedTuple):
    """Sizes are rounded up, so that a few graphs serve all steps."""

    chain: Chain
    vocab: int
    rows: int
    stops: int
    entries: int  # for each `Edit`, over all the rows

    @classmethod
    def holding(cls, orders: Sequence[RowOrder], chain: Chain, vocab: int) -> "Shape":
        rows = _power(2, len(orders))
        edited = [sum(len(it.amounts[kind][0]) for it in orders if kind in it.amounts) for kind in _edits(chain)]
        stops = max(4, *(len(order.stop_ids) for order in orders))
        return cls(chain, vocab, rows, _power(4, stops), rows * _power(4, max(256, max(edited, default=0) / rows)))

    @property
    def width(self) -> int:
        """Of a row's settings: its dart, its forced token, its stop tokens and its knobs."""
        return 2 + self.stops + _KNOBS * len(self.chain)


class FixedStep:
    def __init__(self, shape: Shape, logits: Tensor, graphs: Graphs) -> None:
        """The step reads its logits from `logits`, [shape.rows, shape.vocab]."""
        self._shape, self._logits = shape, logits
        self._input = torch.from_numpy(self._pack([])).to(logits.device)
        self.spans: Spans = {}
        self._run = graphs.record(self._work)

    def start(self, orders: Sequence[RowOrder], logits: Tensor) -> Callable[[], Tensor]:
        """The function returned waits for the numbers, [orders, all spans]."""
        upload_into(self._input, torch.from_numpy(self._pack(orders)))
        self._logits[: len(orders)] = logits
        return download(self._run()[: len(orders)])

    def _pack(self, orders: Sequence[RowOrder]) -> np.ndarray:
        shape = self._shape
        off = [(kind, _OFF[type(TWINS[kind])]) for kind in shape.chain]
        settings: list[float] = []
        for order in [*orders, *[RowOrder(0, -1, (), {}, {})] * (shape.rows - len(orders))]:
            settings += (order.dart, order.forced, *order.stop_ids, *[0] * (shape.stops - len(order.stop_ids)))
            for kind, unused in off:
                settings += order.knobs.get(kind, unused)
        parts = [np.array(settings, np.float64)]
        for kind in _edits(shape.chain):
            given = [(row, *order.amounts[kind]) for row, order in enumerate(orders) if kind in order.amounts]
            spare = shape.entries - sum(len(tokens) for _, tokens, _ in given)
            parts += [tokens + row * shape.vocab for row, tokens, _ in given]
            parts.append(np.full(spare, shape.rows * shape.vocab))
            parts += [*(amounts for _, _, amounts in given), np.zeros(spare)]
        return np.concatenate(parts, dtype=np.float64)

    def _work(self) -> Tensor:
        shape, size = self._shape, self._shape.rows * self._shape.width
        settings, entries = self._input[:size].view(shape.rows, -1), iter(self._input[size:].split(shape.entries))
        darts, forced, stops, *all_knobs = settings.split([1, 1, shape.stops, *[_KNOBS] * len(shape.chain)], 1)
        chain, filters = [candidates_of(self._logits)], {}
        for kind, knobs in zip(shape.chain, all_knobs, strict=True):
            twin, before, skipped = TWINS[kind], chain[-1], None
            if isinstance(twin, Edit):
                logits = edit(before.logits, knobs, next(entries).long(), next(entries))
            else:
                logits = torch.where(knobs[:, :1] > 0, twin.apply(before, knobs[:, 1:2]), before.logits)
            if isinstance(twin, Edit) and twin.filters:
                skipped = logits.amax(-1, keepdim=True).isinf()
                logits = torch.where(skipped, before.logits, logits)
            chain.append(candidates_of(logits, skipped=skipped))
            if twin.filters:
                filters[kind.name] = filtering(before, chain[-1])
        numbers, self.spans = packed(measure(chain, darts[:, 0], forced.long(), stops.long()) | filters)
        return numbers


def _edits(chain: Chain) -> list[type[Stage]]:
    return [kind for kind in chain if isinstance(TWINS[kind], Edit)]


def _power(base: int, least: float) -> int:
    power = 1
    while power < least:
        power *= base
    return power
