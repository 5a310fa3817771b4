"""One sampling step on tensors of a fixed size, so that it can be recorded as a graph.

All that the host knows (darts, forced tokens, stop tokens, knobs and picked tokens) goes up in one float64 array, and
all the numbers for the records come back in another.
"""

from collections.abc import Callable, Mapping, Sequence
from functools import cache
from typing import NamedTuple

import torch
from torch import Tensor

from playground.decoding.dice import dart
from playground.decoding.draw import draw
from playground.decoding.explain.measure import Layout, Measures, measure
from playground.decoding.sampler import run_stages
from playground.decoding.stages.by_token import ByToken
from playground.decoding.stages.knob import knobs_of
from playground.decoding.stages.stage import Effect, History, Stage
from playground.decoding.stages.xtc import Xtc
from playground.kernels.graphs import Graphs
from playground.kernels.transfers import download, padded, upload_into

Chain = tuple[type[Stage], ...]


class Row(NamedTuple):
    """What one row is to be sampled with."""

    chain: Chain
    dart: float
    forced: int  # -1 for none
    stop_ids: Sequence[int]
    knobs: Mapping[type[Stage], Sequence[float]]  # of each stage that acts on it
    picked: Mapping[type[Stage], Mapping[int, float]]  # the tokens of each `ByToken` stage

    @classmethod
    def of(cls, stages: Sequence[Stage], history: History, forced: int | None, stop_ids: frozenset[int]) -> "Row":
        acting = [stage for stage in stages if not isinstance(stage, Xtc) or stage.fires(history)]
        knobs = {type(stage): [getattr(stage, name) for name in _numeric_knobs(type(stage))] for stage in acting}
        picked = {type(stage): stage.amounts(history) for stage in stages if isinstance(stage, ByToken)}
        chain = tuple(map(type, stages))
        return cls(chain, dart(*history.dice), -1 if forced is None else forced, [*stop_ids], knobs, picked)  # type: ignore[arg-type]


class Shape(NamedTuple):
    """Sizes are rounded up, so that a few graphs serve all steps."""

    chain: Chain
    vocab: int
    rows: int
    stops: int
    picked: int

    @classmethod
    def holding(cls, rows: Sequence[Row], chain: Chain, vocab: int) -> "Shape":
        stops = max(4, *(len(row.stop_ids) for row in rows))
        picked = max([256, *(len(tokens) for row in rows for tokens in row.picked.values())])
        return cls(chain, vocab, _power(2, len(rows)), _power(4, stops), _power(4, picked))


class FixedStep:
    _layout: Layout

    def __init__(self, shape: Shape, logits: Tensor, graphs: Graphs) -> None:
        """The step reads its logits from `logits`, [shape.rows, shape.vocab]."""
        self._shape, self._logits = shape, logits
        self._input = self._packed([]).to(logits.device)
        self._run = graphs.record(self._work)

    def start(self, rows: Sequence[Row], logits: Tensor) -> Callable[[], list[Measures]]:
        """The function returned waits for the results."""
        upload_into(self._input, self._packed(rows))
        self._logits[: len(rows)] = logits
        numbers = download(self._run()[: len(rows)])
        return lambda: self._layout.read(numbers())

    def _packed(self, rows: Sequence[Row]) -> Tensor:
        shape, settings = self._shape, list[float]()
        rows = [*rows, *[Row((), 0, -1, (), {}, {})] * (shape.rows - len(rows))]
        for row in rows:
            settings += (row.dart, row.forced, *row.stop_ids, *[0] * (shape.stops - len(row.stop_ids)))
            for kind in shape.chain:
                settings += (kind in row.knobs, *row.knobs.get(kind, _numeric_knobs(kind).values()))
        by_token = [kind for kind in shape.chain if issubclass(kind, ByToken)]
        tables = [padded([row.picked.get(kind, {}) for row in rows], shape.picked).flatten() for kind in by_token]
        return torch.cat([torch.tensor(settings, dtype=torch.float64, device="cpu"), *tables])

    def _work(self) -> Tensor:
        shape = self._shape
        widths = [1, 1, shape.stops, *(1 + len(_numeric_knobs(kind)) for kind in shape.chain)]
        settings, picked = self._input.tensor_split([shape.rows * sum(widths)])
        darts, forced, stops, *knobs = settings.view(shape.rows, -1).split(widths, 1)
        tables = iter(picked.split(2 * shape.rows * shape.picked))
        stages = [
            _Shared(kind, columns, next(tables).view(2, shape.rows, -1) if issubclass(kind, ByToken) else None)
            for kind, columns in zip(shape.chain, knobs, strict=True)
        ]
        chain = run_stages(stages, self._logits, [])
        numbers, self._layout = measure(stages, chain, draw(chain[-1], darts), forced.long(), stops.long())
        return numbers


class _Shared(Stage):
    """A stage whose knobs are columns, with one value for each row. It leaves alone the rows that have it off."""

    def __init__(self, kind: type[Stage], columns: Tensor, picked: Tensor | None) -> None:
        on, *knobs = columns.float().split(1, 1)
        self._stage = kind(**dict(zip(_numeric_knobs(kind), knobs, strict=True)))
        self._on, self._picked = on > 0, picked
        vars(self).update(name=kind.name, filters=kind.filters, keeps_all=kind.keeps_all)

    def __call__(self, logits: Tensor, histories: Sequence[History]) -> Tensor:
        if self._picked is not None and isinstance(self._stage, ByToken):
            return self._stage.edit(logits, self._picked)  # A row that has it off picks no token.
        return self._stage(logits, histories).where(self._on, logits)

    def reason(self, effect: Effect, history: History) -> str:
        raise TypeError("Each run's own stage gives the reason.")


@cache
def _numeric_knobs(kind: type[Stage]) -> dict[str, float]:
    """With their defaults."""
    return {name: knob.default for name, knob in knobs_of(kind).items() if type(knob.default) in (int, float)}


def _power(base: int, least: int) -> int:
    power = 1
    while power < least:
        power *= base
    return power
