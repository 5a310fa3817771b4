"""CUDA graphs: record the launches that a function makes once, and from then on replay them all with one call.

A launch costs the host about ten microseconds, which is longer than most of a small model's kernels take to run.
"""

import gc
import logging
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager

import torch
from torch import Tensor

_log = logging.getLogger(__name__)

RECORDING = threading.RLock()
"""Held while a graph is recorded. Freeing the card's memory meanwhile, from any thread, would spoil the recording."""


class Graphs:
    """Graphs that share their working memory, so one's result must be copied before the next is replayed."""

    def __init__(self, device: torch.device) -> None:
        self._stream = torch.cuda.Stream(device) if device.type == "cuda" else None
        self._memory = torch.cuda.graph_pool_handle() if self._stream else None

    @torch.inference_mode()
    def record(self, work: Callable[[], Tensor]) -> Callable[[], Tensor]:
        """`work` must read and write the same tensors at every call. With no graph, it is simply called each time."""
        if self._stream is None:
            return work
        graph, usual = torch.cuda.CUDAGraph(), torch.cuda.current_stream()
        self._stream.wait_stream(usual)
        with RECORDING, _no_collecting(), torch.cuda.stream(self._stream):
            work()  # Compiling a kernel, or setting up cuBLAS, cannot be recorded.
            usual.wait_stream(self._stream)
            try:
                return _Replay(graph, self._capture(graph, work), work)
            except RuntimeError as error:
                _log.warning("A CUDA graph could not be recorded, so new steps will run without one: %s", error)
                self._stream = None  # A failed recording can leave the shared memory unfit for another.
                return work

    def _capture(self, graph: torch.cuda.CUDAGraph, work: Callable[[], Tensor]) -> Tensor:
        graph.capture_begin(self._memory, capture_error_mode="thread_local")  # Other models may go on working.
        try:
            return work()
        finally:
            graph.capture_end()


@contextmanager
def _no_collecting() -> Iterator[None]:
    """The garbage collector might destroy an old graph, which CUDA forbids on a thread that is recording."""
    was_on = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_on:
            gc.enable()


class _Replay:
    def __init__(self, graph: torch.cuda.CUDAGraph, result: Tensor, work: Callable[[], Tensor]) -> None:
        self._graph, self._result = graph, result
        self._work = work  # It keeps alive the tensors that the graph knows only by their addresses.

    @torch.inference_mode()
    def __call__(self) -> Tensor:
        self._graph.replay()
        return self._result
