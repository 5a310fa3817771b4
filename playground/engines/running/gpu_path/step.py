"""A forward pass with fixed shapes: a batch is padded to one of a few sizes, and each size is a CUDA graph."""

from collections.abc import Callable
from functools import partial
from importlib import import_module
from typing import cast

import numpy as np
import torch
from torch import Tensor

from playground.engines.running.gpu_path import llama
from playground.engines.running.gpu_path.places import Operations, Places
from playground.engines.running.paged import PagedModel, SlotAttention
from playground.engines.running.prefix_cache import Batch
from playground.kernels.graphs import Graphs
from playground.kernels.transfers import upload_into

SIZES = (16, 32, 128, 512)
"""Tokens in a pass. Reading the weights takes most of its time, so a few more rows cost next to nothing."""
MOST_WANTED = 128
MOST_KEYS = 2**20
"""Each token reads all its text's keys. Past this many, the plain pass takes over, whose tokens share them."""

_FIELDS = 5  # for each token: its id, slot, start and position. Then the rows that are wanted.


class FixedModel:
    """Does what `PagedModel` does, and hands it the batches that are too large. The pools' last slot is its own."""

    def __init__(self, paged: PagedModel) -> None:
        self._paged, device = paged, paged.model.device
        self._spare_slot = paged.capacity - 1
        backend = "plain" if device.type == "cpu" else "kernels"
        self._operations = cast(Operations, import_module(f"{__package__}.{backend}"))
        fused = llama.supports(paged.model)
        self._forward = (
            llama.Llama(paged.model, paged.layer_pools, self._operations) if fused else self._through_modules
        )
        self._input = torch.zeros(_FIELDS * SIZES[-1] + 1 + MOST_KEYS, dtype=torch.int64, device=device)
        self._graphs = Graphs(device)
        self._steps: dict[int, Callable[[], Tensor]] = {}

    def __call__(self, batch: Batch) -> Tensor:  # [wanted, vocab]
        size = next((size for size in SIZES if size >= len(batch.tokens)), None)
        keys = sum(span.count * len(span.slots) for span in batch.spans)
        if size is None or len(batch.wanted) > min(size, MOST_WANTED) or keys > MOST_KEYS:
            return self._paged(batch)
        step = self._step(size)
        upload_into(self._input, self._padded(batch, size))
        return step()[: len(batch.wanted)].to(torch.float32, copy=True)  # The next replay overwrites the graph's own.

    def record_all(self) -> None:
        for size in SIZES if self._input.is_cuda else ():
            self._step(size)

    def pools(self) -> list[Tensor]:
        return self._paged.pools()

    def _step(self, size: int) -> Callable[[], Tensor]:
        if size not in self._steps:
            upload_into(self._input, self._padded(None, size))  # Recording runs the step, here on padding alone.
            ids, slots, starts, positions, wanted = self._input[: _FIELDS * size].view(_FIELDS, size)
            places = Places(slots, starts, positions, self._input[_FIELDS * size :])
            self._steps[size] = self._graphs.record(partial(self._forward, ids, places, wanted[:MOST_WANTED]))
        return self._steps[size]

    def _padded(self, batch: Batch | None, size: int) -> Tensor:
        """A padding token is a text of its own, in a spare slot that comes first in the table."""
        fields, tables = np.zeros((_FIELDS, size), np.int64), [np.array([self._spare_slot])]
        fields[1] = self._spare_slot
        if batch is not None:
            tables += [span.slots for span in batch.spans]
            starts = np.repeat(np.cumsum([len(table) for table in tables[:-1]]), [span.count for span in batch.spans])
            fields[:4, : len(batch.tokens)] = batch.tokens, batch.slots, starts, batch.positions
            fields[4, : len(batch.wanted)] = batch.wanted
        return torch.from_numpy(np.concatenate([fields.ravel(), *tables]))

    def _through_modules(self, tokens: Tensor, places: Places, wanted: Tensor) -> Tensor:
        """Any other family: transformers' own layers, with our attention."""

        def attend(query: Tensor, pool: Tensor, scale: float, window: int | None) -> Tensor:
            return self._operations.attend(query, pool, places, scale, window)

        attention = SlotAttention(self._paged, lambda device: places.slots, attend)
        return self._paged.run(tokens, places.positions, wanted, attention)
