"""Taking turns at a pass that reads a whole text at once, as a masked model's or an encoder's does."""

import bisect
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from time import monotonic
from typing import Any

import torch
from torch import nn

from playground.engines.sharing.cores import forward_pass, share_cores
from playground.engines.sharing.pieces import in_pieces
from playground.engines.sharing.turns import Turns
from playground.errors import Cancelled
from playground.progress import Progress

Pause = Callable[[float], None]
"""Called between layers, with the share that is done. It obeys Stop, and lets other models use the cores."""

_LANE_TOKENS = (96, 256, 768, 2304)
"""Texts queue by length, so that none waits for a pass much longer than its own."""
_QUIET_SECONDS = 1.0  # a pass that takes longer reports its progress


class Lanes:
    """Callers queue here first, so that a crowd of them takes one turn at the cores, not one each."""

    def __init__(self, device: torch.device) -> None:
        self._device = device
        self._lanes = [Turns() for _ in range(len(_LANE_TOKENS) + 1)]
        self._this_thread = threading.local()

    def pause_in(self, model: nn.Module) -> None:
        """Make the model pause before each of its layers."""

        def pause(done: float, layer: nn.Module, inputs: Any) -> None:
            self._this_thread.pause(done)

        layers = max((part for part in model.modules() if isinstance(part, nn.ModuleList)), key=len, default=())
        for index, layer in enumerate(layers):
            layer.register_forward_pre_hook(partial(pause, index / len(layers)))

    @contextmanager
    def forward_pass(self, tokens: int, cancelled: threading.Event, progress: Progress) -> Iterator[Pause]:
        lane = self._lanes[bisect.bisect_left(_LANE_TOKENS, tokens)]
        started, reported, done = monotonic(), None, 0.0

        def report(message: str, share: float | None) -> None:
            nonlocal reported
            if cancelled.is_set():
                raise Cancelled
            if monotonic() - started > _QUIET_SECONDS and reported != (message, share):
                progress(message, share)
                reported = message, share

        def reading() -> None:
            report(f"Reading {tokens:,} tokens for this step", done)

        def pause(share: float) -> None:
            nonlocal done
            done = share
            reading()
            share_cores()

        waiting = partial(report, "The model is reading another text, so runs take turns.", None)
        with lane.turn(waiting), forward_pass(self._device), in_pieces(self._device, tokens, reading):
            self._this_thread.pause = pause
            yield pause
        if reported:
            progress("", None)
