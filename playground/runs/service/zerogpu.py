"""Hugging Face's ZeroGPU, where the web process has no GPU and borrows one for a call, in a forked worker.

Small models run on the web process's CPU, as on any other host, and cost no quota. A request that needs a large one
goes whole to the worker, and its events come back pickled, with the rows of logits behind them. A request that those
rows can answer, or that must be refused, costs no GPU time.
"""

import itertools
import logging
import multiprocessing
import os
import threading
import time
from collections.abc import Callable, Generator, Hashable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import torch

from playground.engines.loading.catalogue import Entry
from playground.engines.loading.checkpoint import LoadError
from playground.engines.loading.load import engine_of, is_small
from playground.engines.loading.registry import DEFAULTS, registry
from playground.errors import Cancelled, PlaygroundError
from playground.runs.requests import Request
from playground.runs.service import forking, gpu_time, run
from playground.runs.service.caller import Caller
from playground.runs.service.rows import ROWS, RowMissing
from playground.runs.trace import Step, Trace
from playground.settings import settings, variable

TICKETS = 4096
TOO_LITTLE_QUOTA = "requested vs."  # how `spaces` words a refusal that a shorter call might avoid

log = logging.getLogger("playground")

_relay: "_Relay | None" = None


@dataclass(frozen=True)
class _GpuCall:
    request: Request
    visitor: str
    recall: bool
    ticket: int
    seconds: int
    """The run stops itself after this long, before the platform kills it and its trace is lost."""
    why: str
    """The end of the notice that says why the run was stopped then."""


@dataclass(frozen=True)
class _Rows:
    """As arrays, because multiprocessing would pickle a tensor as a handle to the worker's memory."""

    rows: list[tuple[Hashable, np.ndarray]]

    def store(self, visitor: str) -> None:
        for key, row in self.rows:
            ROWS.put(visitor, key, torch.from_numpy(row), studied=False)


def prepare() -> None:
    """Call on the main thread, before the page is built and before CUDA is touched. Does nothing off ZeroGPU."""
    global _relay
    if _relay or os.environ.get("SPACES_ZERO_GPU", "").lower() not in ("1", "t", "true"):
        return
    if settings().device not in ("auto", "cuda"):
        raise PlaygroundError(f"{variable('device')} must be auto or cuda on ZeroGPU, which chooses for each model.")
    import spaces  # From here on, this thread's torch pretends to have a GPU.

    _relay = _Relay(spaces.GPU, settings().kernels, _preload())
    forking.make_forks_safe()
    os.environ[variable("kernels")] = "torch"  # This process must never try a GPU kernel. Its rows are on the CPU.


def active() -> bool:
    return _relay is not None


def metered_models() -> list[str]:
    """Those that run on the borrowed GPU, and so spend the visitor's quota."""
    return list(_relay.model_bytes) if _relay else []


def free_models() -> list[str]:
    """What to offer in place of a metered model: the default of each kind, which runs on the CPU."""
    return [name for name in DEFAULTS.values() if name in registry().catalogue.entries and name not in metered_models()]


def is_metered(request: Request) -> bool:
    if _relay is None:
        return False
    roles = [role for role in request.models().values() if role.weights and role.table is None]
    names = [request.workload().model, *(role.name or registry().default(role.kind) for role in roles)]
    return any(name in _relay.model_bytes for name in names) or any(map(is_metered, request.inner_requests()))


def events(request: Request, caller: Caller) -> Generator[Trace | Step, None, None]:
    """`run.events`, on a borrowed GPU if this is ZeroGPU and the request needs one."""
    if _relay is None or caller.cached_only or not is_metered(request):
        return run.events(request, caller)
    # The web process keeps the log: it outlives a worker, and it alone is connected to Weights & Biases.
    return run.logged(request, _relay.events(request, caller))


def _preload() -> dict[str, int]:
    """Load every model that is offered, since a worker has only those. Gives the size of each that is for the card."""
    models, entries = registry(), _offered()
    models.threads = False  # No thread survives a fork.
    small = []
    for entry in entries:
        with _left_out_if_refused():
            if is_small(entry):
                small.append(entry)
            else:
                models.preload(entry)
    on_the_card = models.weight_bytes()
    models.device, models.threads = "cpu", True
    with ThreadPoolExecutor(1) as other_thread:  # whose torch does not pretend, and so can time the CPU's fast path
        for entry in small:
            with _left_out_if_refused():
                other_thread.submit(models.preload, entry).result()
    models.seal()
    return on_the_card


def _offered() -> list[Entry]:
    models = registry()
    names = [name.strip() for name in settings().zerogpu_models.split(",") if name.strip()]
    names = names or [entry.name for entry in models.catalogue.entries.values() if entry.preload]
    names += [models.default("causal"), *DEFAULTS.values()]
    entries = [models.catalogue.find(name, trusted=False) for name in dict.fromkeys(names)]
    if any(engine_of(entry) == "vllm" for entry in entries):
        log.warning("vLLM does not run on ZeroGPU, so its models are left out. See %s.", variable("engine"))
    if any(entry.is_gguf for entry in entries):
        log.warning("llama.cpp does not run on ZeroGPU, so GGUF files are left out.")
    return [entry for entry in entries if engine_of(entry) != "vllm" and not entry.is_gguf]


@contextmanager
def _left_out_if_refused() -> Iterator[None]:
    try:
        yield
    except LoadError as error:
        log.warning("%s It is left out. %s", error, error.detail)


class _Relay:
    """Made before the first fork, so that both sides have it."""

    def __init__(self, gpu: Callable[..., Any], kernels: str, model_bytes: dict[str, int]) -> None:
        self._kernels, self.model_bytes, self._process = kernels, model_bytes, os.getpid()
        self._stopped = multiprocessing.RawArray("b", TICKETS)  # shared with every worker, as an Event is not
        self._tickets = itertools.count()
        self._compiled: set[tuple[str | None, str]] = set()
        overhead = gpu_time.overhead(sum(model_bytes.values()))
        self._on_gpu = gpu(duration=lambda call: overhead + call.seconds)(self._work)

    def events(self, request: Request, caller: Caller) -> Generator[Trace | Step, None, None]:
        try:
            answer = list(run.events(request, replace(caller, cached_only=True)))
        except RowMissing:
            answer = []
        yield from answer or self._borrow_gpu(request, caller)

    def _borrow_gpu(self, request: Request, caller: Caller) -> Iterator[Trace | Step]:
        uses = gpu_time.uses(request)
        limits = gpu_time.run_limits(request, self.model_bytes, compiled=uses <= self._compiled)
        for seconds in limits:
            caller.progress("Waiting for a GPU. This run spends some of your ZeroGPU quota.", None)
            why = "the time reserved for it" if seconds == limits[0] else "since your ZeroGPU quota is nearly spent"
            call = _GpuCall(request, caller.visitor, caller.recall, next(self._tickets) % TICKETS, seconds, why)
            try:
                with closing(self._call(call, caller)) as events:
                    for event in events:
                        if isinstance(event, Trace) and event.complete:
                            self._compiled |= uses
                        yield event
                return
            except Exception as error:
                if not (hasattr(error, "title") and hasattr(error, "message")):
                    raise
                refusal = " ".join(f"{error.title}: {error.message!s}".split())  # no quota left, or no GPU free
            if TOO_LITTLE_QUOTA not in refusal:
                break
        offer = "".join(f" The model {name} needs no quota." for name in free_models()[:1])
        raise PlaygroundError(f"{refusal.rstrip('.')}.{offer}")

    def _call(self, call: _GpuCall, caller: Caller) -> Generator[Trace | Step, None, None]:
        def stop() -> None:
            self._stopped[call.ticket] = True

        self._stopped[call.ticket] = False
        with _watching(caller.cancelled.is_set, stop), closing(self._on_gpu(call)) as messages:
            for message in messages:
                if isinstance(message, PlaygroundError):
                    raise message
                if isinstance(message, _Rows):
                    message.store(caller.visitor)
                else:
                    yield message

    def _work(self, call: _GpuCall) -> Iterator[Trace | Step | _Rows | PlaygroundError]:
        """In the worker, which may have served other calls before."""
        if self._process != os.getpid():
            self._process = os.getpid()
            forking.start_worker()
        os.environ[variable("kernels")] = self._kernels
        log.setLevel(logging.WARNING)
        ROWS.clear()  # so that only this run's rows go back
        caller = Caller(visitor=call.visitor, recall=call.recall)
        deadline, started = time.monotonic() + call.seconds, False

        def must_stop() -> bool:
            return bool(self._stopped[call.ticket]) or time.monotonic() > deadline

        try:
            with _watching(must_stop, caller.cancelled.set):
                for event in run.events(call.request, caller):
                    if isinstance(event, Trace) and started:
                        yield _Rows([(key, row.cpu().numpy()) for key, row in ROWS.contents()])
                        if not event.complete and not self._stopped[call.ticket]:
                            event.notices.append(f"Stopped after {call.seconds} seconds on the GPU, {call.why}.")
                    started = True
                    yield event
        except PlaygroundError as refusal:  # Yielded, since `spaces` keeps only the class's name of a raised one.
            yield PlaygroundError(str(refusal))
        except Cancelled:  # before there was a trace
            yield PlaygroundError("The run was stopped before its first step. Try again, or ask for less.")


@contextmanager
def _watching(condition: Callable[[], bool], act: Callable[[], None]) -> Iterator[None]:
    """Act as soon as the condition holds, on a thread: a comparison can go many seconds from one event to the next."""
    over = threading.Event()

    def watch() -> None:
        while not condition():
            if over.wait(0.05):
                return
        act()

    threading.Thread(target=watch, name="watch", daemon=True).start()
    try:
        yield
    finally:
        over.set()
