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
from playground.decoding.stages.knob import knobs_of
from playground.decoding.stages.registry import STAGES
from playground.decoding.stages.stage import History, Stage
from playground.decoding.stages.temperature import Greedy
from playground.kernels import backend_name
from playground.protocols import LanguageModel, sampling_request
from playground.settings import settings

_log = logging.getLogger(__name__)
_trying = threading.Lock()

_TRIAL_KNOBS = {
    "logit_bias": {7: 20.0},
    "temperature": 0.8,
    "top_k": 40,
    "min_p": 0.05,
    "top_p": 0.9,
    "xtc_probability": 1.0,
}
"""For the other stages, the trial takes the setting that the page gives a newly added one."""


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
    if not all(map(_can_share, sampler.stages)):
        return sampler
    with _trying:
        steps = tried_steps(device.type)
    return GpuSampler(sampler, steps) if steps else sampler


def _can_share(stage: Stage) -> bool:
    return not stage.follows_steps and (stage.ignores_ids or isinstance(stage, ByToken))


@cache
def tried_steps(device: str) -> Steps | None:
    """The device's steps, if each stage chooses there as it does on the CPU."""
    logits = torch.randn(1, 8192, generator=torch.Generator().manual_seed(0), device="cpu") * 3
    history = History(logits[0].topk(3).indices.tolist() * 3)  # It repeats itself, so that the penalties act.
    try:
        steps, stages = Steps(torch.device(device)), _trial_stages()
        rows = [Row.of([stage], history, None, frozenset()) for stage in stages]
        results = steps.start(rows, logits.repeat(len(rows), 1).to(device))()
        for stage, (measures, chain) in zip(stages, results, strict=True):
            found = Recorder([stage], str, frozenset()).choice(measures, [kind.name for kind in chain], history, False)
            [expected] = Sampler([stage], str).choose(logits, [history])
            same = (found.token.id, found.kept) == (expected.token.id, expected.kept)
            if not (same and abs(found.token.final - expected.token.final) < 1e-4):
                raise ArithmeticError(f"its choices differ under {stage.label}")
    except torch.OutOfMemoryError:
        raise  # The GPU is full just now. A later run will try again.
    except Exception as error:
        _log.warning("Sampling each run by itself, not on the GPU fast path: %s", error)
        return None
    return steps


def _trial_stages() -> list[Stage]:
    """Every stage that can be shared, switched on."""
    stages: list[Stage] = [Greedy()]
    for kind in STAGES.values():
        if kind.ignores_ids or issubclass(kind, ByToken):
            knobs = {name: _TRIAL_KNOBS.get(name, knob.on or knob.default) for name, knob in knobs_of(kind).items()}
            stages.append(kind.build(knobs))
    return list(filter(_can_share, stages))
