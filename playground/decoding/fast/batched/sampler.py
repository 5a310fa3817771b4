"""A run's sampler, which hands its rows to the card together with those of all other runs."""

import logging
import threading
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cache, cached_property

import numpy as np
import torch
from torch import Tensor

from playground.decoding.dice import dart
from playground.decoding.fast.batched.card import Card
from playground.decoding.fast.batched.step import Chain, RowOrder
from playground.decoding.fast.measures import Measures
from playground.decoding.fast.sampler import FastSampler
from playground.decoding.fast.twins import TWINS, Edit
from playground.decoding.records.sampling import Choice
from playground.decoding.sampler import Sampler
from playground.decoding.stages.min_p import MinP
from playground.decoding.stages.penalties import Penalties
from playground.decoding.stages.stage import History, Stage
from playground.decoding.stages.temperature import Temperature
from playground.decoding.stages.top_k import TopK
from playground.decoding.stages.top_p import TopP
from playground.kernels import backend_name
from playground.protocols import LanguageModel, sampling_request
from playground.settings import settings

_log = logging.getLogger(__name__)
_trying = threading.Lock()


@dataclass(eq=False)
class _Order:
    """One run's rows for one step: a `SamplingRequest`."""

    card: Card
    rows: list[tuple[Chain, RowOrder]]
    measures: list[Measures] | None = None

    def start_together(self, requests: Sequence["_Order"], logits: Tensor) -> Callable[[], None]:
        wait = self.card.start([row for order in requests for row in order.rows], logits)

        def share_out() -> None:
            found = iter(wait())
            for order in requests:
                order.measures = [next(found) for _ in order.rows]

        return share_out


class BatchedSampler(FastSampler):
    def __init__(
        self,
        stages: Sequence[Stage],
        label: Callable[[int], str],
        stop_ids: frozenset[int] = frozenset(),
        *,
        card: Card,
    ) -> None:
        super().__init__(stages, label, stop_ids)
        self.card = card

    def choose_next(self, model: LanguageModel, histories: Sequence[History], forced: int | None) -> list[Choice]:
        order = _Order(self.card, [(self._chain, self._row(history, forced)) for history in histories])
        earlier = sampling_request.set(order)
        try:
            logits = model.logits([history.ids for history in histories])
        finally:
            sampling_request.reset(earlier)
        if order.measures is None:  # There is no batcher, or the rows came from a cache.
            order.start_together([order], logits)()
        found = zip(order.measures or (), histories, order.rows, strict=True)
        return [self.record(measures, history, row.dart, forced) for measures, history, (_, row) in found]

    @cached_property
    def _chain(self) -> Chain:
        return tuple(map(type, self.stages))

    def _row(self, history: History, forced: int | None) -> RowOrder:
        row = RowOrder(dart(*history.dice), -1 if forced is None else forced, sorted(self.stop_ids), {}, {})
        for kind, stage in zip(self._chain, self.stages, strict=True):
            if isinstance(twin := TWINS[kind], Edit):
                amounts = twin.amounts(stage, history)
                row.knobs[kind] = twin.knobs(stage)
                row.amounts[kind] = np.fromiter(amounts, np.float64), np.fromiter(amounts.values(), np.float64)
            elif (value := twin.knob(stage, history)) is not None:
                row.knobs[kind] = 1, value, 0
        return row


def working_card(device: torch.device) -> Card | None:
    """The device's card, if the batched sampler has passed its trial there."""
    if device.type != "cuda" or settings().fast_path == "off" or backend_name(device) != "triton":
        return None
    with _trying:
        return _card(device.type)


@cache
def _card(device: str) -> Card | None:
    try:
        trial(card := Card(torch.device(device)))
    except torch.OutOfMemoryError:
        raise  # The card is full just now. A later run will try again.
    except Exception as error:
        _log.warning("Sampling each run by itself, not on the GPU fast path: %s", error)
        return None
    return card


def trial(card: Card) -> None:
    """Raise unless the card chooses as the plain sampler does on the CPU."""
    stages = [Penalties(1.2), Temperature(0.8), TopK(40), MinP(0.05), TopP(0.9)]
    logits = torch.randn(2, 8192, generator=torch.Generator().manual_seed(0), device="cpu") * 3
    histories = [History(logits[row].topk(2).indices.tolist(), sequence=row) for row in range(len(logits))]
    batched = BatchedSampler(stages, str, card=card)
    order = _Order(card, [(batched._chain, batched._row(history, None)) for history in histories])
    order.start_together([order], logits.to(card.device))()
    for measures, history, expected in zip(
        order.measures or (), histories, Sampler(stages, str).choose(logits, histories), strict=True
    ):
        found = batched.record(measures, history, expected.dart, None)
        same = (found.token.id, found.kept) == (expected.token.id, expected.kept)
        if not (same and abs(found.token.final - expected.token.final) < 1e-4):
            raise ArithmeticError("its choices differ")
