"""The first half of an encoder-decoder model: it reads a source once, for every step that follows."""

import itertools
import threading
import weakref
from dataclasses import dataclass, field
from typing import Any

import torch
from torch import Tensor

from playground.engines.sharing.lanes import Lanes
from playground.progress import Progress
from playground.protocols import Ids


@dataclass(eq=False)
class Encoded:
    number: int
    """Negative, so that it is no token's id. No other source ever has it."""
    hidden: Tensor  # [1, source tokens, width]
    keys_and_values: list[tuple[Tensor, Tensor]] = field(default_factory=list)
    """What each layer of the decoder attends to. Its first pass works them out."""


class Encoder:
    """Any thread may call it. It keeps the latest sources, up to `capacity` tokens of them."""

    def __init__(self, module: Any, device: torch.device, capacity: int) -> None:
        self._module, self._device, self._capacity = module, device, capacity
        self._lanes = Lanes(device)
        self._lanes.pause_in(module)
        self._numbers = itertools.count(-1, -1)
        self._lock = threading.Lock()
        self._latest: dict[tuple[str, tuple[int, ...]], Encoded] = {}  # by visitor and source, oldest first
        self.by_number = weakref.WeakValueDictionary[int, Encoded]()
        """The latest sources, and those that a run still holds."""

    def encode(self, source: Ids, cancelled: threading.Event, progress: Progress, visitor: str) -> Encoded:
        key = visitor, tuple(source)
        if (encoded := self._latest.get(key)) is None:
            with self._lanes.forward_pass(len(source), cancelled, progress):
                # Another of the visitor's runs may have read the same source while this one waited.
                return self._keep(key, self._latest.get(key) or self._read(source))
        return self._keep(key, encoded)

    def forget(self) -> None:
        self._lock, self._latest = threading.Lock(), {}  # A forked worker may inherit the old lock held.

    def _read(self, source: Ids) -> Encoded:
        output = self._module(input_ids=torch.tensor([source], device=self._device))
        return Encoded(next(self._numbers), output.last_hidden_state)

    def _keep(self, key: tuple[str, tuple[int, ...]], encoded: Encoded) -> Encoded:
        with self._lock:
            self._latest.pop(key, None)
            self._latest[key] = self.by_number[encoded.number] = encoded
            while sum(len(source) for _, source in self._latest) > self._capacity:
                del self._latest[next(iter(self._latest))]
        return encoded
