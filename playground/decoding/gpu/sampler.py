"""A run's sampler, which hands its rows to the GPU together with those of all other runs."""

import logging
import threading
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cache

import torch
from torch import Tensor

from playground.decoding.explain.choice import Recorder
from playground.decoding.gpu.step import Row
from playground.decoding.gpu.steps import Sampled, Steps
from playground.decoding.records.sampling import Choice
from playground.decoding.sampler import Sampler
from playground.decoding.stages.by_token import ByToken
from playground.decoding.stages.min_p import MinP
from playground.decoding.stages.penalties import Penalties
from playground.decoding.stages.stage import History
from playground.decoding.stages.temperature import Temperature
from playground.decoding.stages.top_k import TopK
from playground.decoding.stages.top_p import TopP
from playground.kernels import backend_name
from playground.protocols import LanguageModel, sampling_request
from playground.settings import settings

_log = logging.getLogger(__name__)
_trying = threading.Lock()


@dataclass(eq=False)
class _Request:
    """One run's rows for one step: a `SamplingRequest`."""

    steps: Steps
    rows: list[Row]
    results: list[Sampled] | None = None

    def start_together(self, requests: Sequence["_Request"], logits: Tensor) -> Callable[[], None]:
        wait = self.steps.start([row for request in requests for row in request.rows], logits)

        def share_out() -> None:
            found = iter(wait())
            for request in requests:
                request.results = [next(found) for _ in request.rows]

        return share_out


class GpuSampler(Sampler):
    def __init__(self, alone: Sampler, steps: Steps) -> None:
        super().__init__(alone.stages, alone.label, alone.stop_ids)
        self.steps = steps

    def choose_next(self, model: LanguageModel, histories: Sequence[History], forced: int | None) -> list[Choice]:
        return self.choose_when_ready(lambda: model.logits([it.ids for it in histories]), histories, forced)

    def choose_when_ready(
        self, ask: Callable[[], Tensor], histories: Sequence[History], forced: int | None
    ) -> list[Choice]:
        request = _Request(self.steps, [Row.of(self.stages, history, forced, self.stop_ids) for history in histories])
        earlier = sampling_request.set(request)
        try:
            logits = ask()
        finally:
            sampling_request.reset(earlier)
        if request.results is None:  # There is no batcher, or the rows came from a cache.
            request.start_together([request], logits)()
        recorder = Recorder(self.stages, self.label, self.stop_ids)
        return [
            recorder.choice(measures, [kind.name for kind in chain], history, forced is not None)
            for (measures, chain), history in zip(request.results or (), histories, strict=True)
        ]


def on_device(sampler: Sampler, device: torch.device) -> Sampler:
    """The same sampler, sharing its steps with other runs if the device and every stage allow that."""
    if device.type != "cuda" or settings().fast_path == "off" or backend_name(device) != "triton":
        return sampler
    if any(it.follows_steps or not (it.ignores_ids or isinstance(it, ByToken)) for it in sampler.stages):
        return sampler
    with _trying:
        steps = tried_steps(device.type)
    return GpuSampler(sampler, steps) if steps else sampler


@cache
def tried_steps(device: str) -> Steps | None:
    """The device's steps, if they choose there as a sampler does on the CPU."""
    alone = Sampler([Penalties(1.2), Temperature(0.8), TopK(40), MinP(0.05), TopP(0.9)], str)
    logits = torch.randn(2, 8192, generator=torch.Generator().manual_seed(0), device="cpu") * 3
    histories = [History(logits[row].topk(2).indices.tolist(), sequence=row) for row in range(len(logits))]
    try:
        steps = Steps(torch.device(device))
        found = GpuSampler(alone, steps).choose_when_ready(lambda: logits.to(device), histories, None)
        for it, expected in zip(found, alone.choose(logits, histories), strict=True):
            same = (it.token.id, it.kept) == (expected.token.id, expected.kept)
            if not (same and abs(it.token.final - expected.token.final) < 1e-4):
                raise ArithmeticError("its choices differ")
    except torch.OutOfMemoryError:
        raise  # The GPU is full just now. A later run will try again.
    except Exception as error:
        _log.warning("Sampling each run by itself, not on the GPU fast path: %s", error)
        return None
    return steps
