"""Hugging Face's ZeroGPU, where the web process has no GPU and borrows one for a call, in a forked worker.

Models are loaded before any fork. A whole request goes to the worker, and its events come back pickled, with the rows
of logits behind them. A request that those rows can answer, or that must be refused, costs no GPU time.
"""

import itertools
import logging
import multiprocessing
import os
import threading
import time
from collections.abc import Callable, Generator, Hashable, Iterator
from contextlib import closing
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import torch

from playground.engines.loading import engine_of
from playground.engines.registry import DEFAULTS, registry
from playground.errors import PlaygroundError
from playground.requests import AnyRequest
from playground.service import run
from playground.service.caller import Caller
from playground.service.rows import ROWS, RowMissing
from playground.settings import settings, variable
from playground.trace import Step, Trace

SHORT_CALL, LONG_CALL = 20, 60  # seconds asked for; a visitor with less quota left than that is turned away
SHORT_RUN = 100  # new tokens
TIME_LIMIT = LONG_CALL - 5  # A run stops itself here, before the platform kills it and its trace is lost.
TICKETS = 4096

log = logging.getLogger("playground")

_relay: "_Relay | None" = None


@dataclass(frozen=True)
class _Order:
    request: AnyRequest
    recall: bool
    ticket: int


@dataclass(frozen=True)
class _Rows:
    """As arrays, because multiprocessing would pickle a tensor as a handle to the worker's memory."""

    rows: list[tuple[Hashable, np.ndarray]]

    def store(self) -> None:
        budget = settings().row_cache_mb * 2**20
        for key, row in self.rows:
            ROWS.put(key, torch.from_numpy(row), budget, studied=False)


def prepare() -> None:
    """Call on the main thread, before the page is built and before CUDA is touched. Does nothing off ZeroGPU."""
    global _relay
    if _relay or os.environ.get("SPACES_ZERO_GPU", "").lower() not in ("1", "t", "true"):
        return
    import spaces  # From here on, this thread's torch pretends to have a GPU.

    _preload()
    _relay = _Relay(spaces.GPU, settings().kernels)
    os.environ[variable("kernels")] = "torch"  # This process must never try a GPU kernel. Its rows are on the CPU.


def active() -> bool:
    return _relay is not None


def events(request: AnyRequest, caller: Caller) -> Generator[Trace | Step, None, None]:
    """`run.events`, on a borrowed GPU if this is ZeroGPU and the request needs one."""
    if _relay is None or caller.cached_only or getattr(request, "table", None) is not None:
        return run.events(request, caller)
    # The web process keeps the log: it outlives a worker, and it alone is connected to Weights & Biases.
    return run.logged(request, _relay.events(request, caller))


def _preload() -> None:
    models = registry()
    models.threads = False  # No thread survives a fork.
    names = [name.strip() for name in settings().zerogpu_models.split(",") if name.strip()]
    entries = [models.catalogue.find(name, trusted=False) for name in names] or models.catalogue.entries.values()
    wanted = [(entry.name, entry.kind) for entry in entries if engine_of(entry) != "vllm"]
    if len(wanted) < len(entries):
        log.warning("vLLM does not run on ZeroGPU, so its models are left out. See %s.", variable("engine"))
    defaults = [(None, kind) for kind in DEFAULTS if kind == "masked" or settings().engine != "vllm"]
    for name, kind in [*wanted, *defaults]:  # The defaults come last, so that the budget unloads them last.
        try:
            with models.use(name, kind, trusted=False):
                pass
        except PlaygroundError as error:
            log.warning("%s It is left out.", error)
    models.seal()


class _Relay:
    """Made before the first fork, so that both sides have it."""

    def __init__(self, gpu: Callable[..., Any], kernels: str) -> None:
        self._kernels = kernels
        self._stopped = multiprocessing.RawArray("b", TICKETS)  # shared with every worker, as an Event is not
        self._tickets = itertools.count()
        self._on_gpu = gpu(duration=_seconds)(self._work)

    def events(self, request: AnyRequest, caller: Caller) -> Generator[Trace | Step, None, None]:
        if name := getattr(request, "model", None):
            registry().catalogue.find(name, trusted=False)
        try:
            answer = list(run.events(request, replace(caller, cached_only=True)))
        except RowMissing:
            answer = []
        yield from answer or self._borrow_gpu(request, caller)

    def _borrow_gpu(self, request: AnyRequest, caller: Caller) -> Iterator[Trace | Step]:
        order = _Order(request, caller.recall, next(self._tickets) % TICKETS)
        self._stopped[order.ticket] = False
        caller.progress("Waiting for a GPU", None)
        try:
            with closing(self._on_gpu(order)) as messages:
                for message in messages:
                    if isinstance(message, PlaygroundError):
                        raise message
                    if isinstance(message, _Rows):
                        message.store()
                    else:
                        yield message
                    self._stopped[order.ticket] = caller.cancelled.is_set()
        except Exception as error:
            if hasattr(error, "title") and hasattr(error, "message"):  # Gradio's Error: no quota left, or no GPU free
                raise PlaygroundError(" ".join(f"{error.title}: {error.message!s}".split())) from None
            raise

    def _work(self, order: _Order) -> Iterator[Trace | Step | _Rows | PlaygroundError]:
        """In the worker, which may have served other calls before."""
        os.environ[variable("kernels")] = self._kernels
        log.setLevel(logging.WARNING)
        ROWS.clear()
        stop, deadline, started = threading.Event(), time.monotonic() + TIME_LIMIT, False
        try:
            for event in run.events(order.request, Caller(cancelled=stop, recall=order.recall)):
                late = time.monotonic() > deadline
                if isinstance(event, Trace) and started:
                    yield _Rows([(key, row.cpu().numpy()) for key, row in ROWS.contents()])
                    if late and not event.complete:
                        event.notices.append(f"Stopped after {TIME_LIMIT} seconds, the longest turn on this GPU.")
                started = True
                yield event
                if late or self._stopped[order.ticket]:
                    stop.set()
        except PlaygroundError as refusal:  # Of an exception that is raised, only the class's name gets back.
            yield PlaygroundError(str(refusal))


def _seconds(order: _Order) -> int:
    request = order.request
    is_short = request.kind in ("distribution", "infill") or getattr(request, "max_new_tokens", 10**9) <= SHORT_RUN
    return SHORT_CALL if is_short and request.kind != "compare" else LONG_CALL
