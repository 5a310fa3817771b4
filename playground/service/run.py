"""The life of a request: open its model, run its algorithm, and gather the steps into a trace."""

import time
from collections import deque
from collections.abc import Callable, Generator
from contextlib import ExitStack, closing
from typing import Any

from playground.errors import Cancelled, PlaygroundError
from playground.records.base import Stats
from playground.requests import AnyRequest, CompareRequest, DistributionRequest
from playground.service.beam import BeamJob
from playground.service.bench import Bench, bench_for
from playground.service.caller import Caller
from playground.service.compare import CompareJob
from playground.service.denoise import ContinueJob, InfillJob
from playground.service.distribution import DistributionJob, ToyJob
from playground.service.job import Job
from playground.service.runlog import log_run
from playground.service.sampling import SampleJob, TextJob
from playground.service.score import ScoreJob
from playground.trace import FORMAT, TRACES, Step, Trace

JOBS: dict[str, Callable[[Any, Bench, Caller], Job[Any]]] = {
    "sample": SampleJob,
    "distribution": DistributionJob,
    "text": TextJob,
    "beam": BeamJob,
    "infill": InfillJob,
    "continue": ContinueJob,
    "score": ScoreJob,
}


def events(request: AnyRequest, caller: Caller) -> Generator[Trace | Step, None, None]:
    """The trace before its first step, then each step, then the whole trace. All of them can be pickled."""
    happening = _events(request, caller)
    return happening if caller.cached_only else logged(request, happening)  # a moving slider is not a run


def _events(request: AnyRequest, caller: Caller) -> Generator[Trace | Step, None, None]:
    with ExitStack() as stack:
        run = _Run(request, caller, stack)
        yield run.trace()
        try:
            for step in run.job.steps():
                run.steps.append(step)
                yield step
                if caller.cancelled.is_set():
                    raise Cancelled
            complete = True
        except Cancelled:
            complete = False
        trace = run.trace(over=True, complete=complete)
    yield trace


def logged(request: AnyRequest, happening: Generator[Trace | Step, None, None]) -> Generator[Trace | Step, None, None]:
    """The same events, and one record in the log however they end."""
    outcome, stats, model = "cancelled", Stats(), None
    try:
        with closing(happening):
            for event in happening:
                if isinstance(event, Trace):
                    stats, model = event.stats, event.model.id if event.model else None
                    outcome = "ok" if event.complete else outcome
                yield event
    except Cancelled:  # before there was a trace: while the model was loading
        raise
    except Exception as error:
        outcome = "refused" if isinstance(error, PlaygroundError) else "failed"
        raise
    finally:
        log_run(request.kind, model, stats.prompt_tokens, stats.new_tokens, stats.latency_ms, outcome)


def run_to_end(request: AnyRequest, caller: Caller) -> Trace:
    [trace] = deque(events(request, caller), maxlen=1)
    assert isinstance(trace, Trace)
    return trace


class _Run:
    def __init__(self, request: AnyRequest, caller: Caller, stack: ExitStack) -> None:
        self.request, self.steps = request, list[Any]()
        self.bench: Bench | None = None
        self.job: Job[Any]
        self.started = time.perf_counter()
        if isinstance(request, CompareRequest):
            self.job = CompareJob(request, run_to_end, caller)
        elif isinstance(request, DistributionRequest) and request.toy:
            self.job = ToyJob(request)
        else:
            self.bench = stack.enter_context(bench_for(request, caller))
            self.started = time.perf_counter()  # loading the model is not part of the run's time
            self.request = request.model_copy(update={"model": self.bench.name})
            self.job = JOBS[request.kind](request, self.bench, caller)

    def trace(self, *, over: bool = False, complete: bool = False) -> Trace:
        job, bench, steps = self.job, self.bench, self.steps if over else []
        passes, sequences = (bench.model.passes, bench.model.sequences) if bench else job.work(steps)
        return TRACES[self.request.kind].model_construct(
            format=FORMAT,
            request=job.repeatable() if isinstance(job, CompareJob) else self.request,
            model=bench.info if bench else None,
            prompt=list(job.prompt),
            outputs=job.outputs(steps) if over else [],
            details=job.details(),
            notices=[*(bench.notices if bench else ()), *job.notices(steps)],
            stats=Stats(
                prompt_tokens=job.prompt_tokens or len(job.prompt),
                new_tokens=job.new_tokens(steps) if over else 0,
                forward_passes=passes,
                sequences_read=sequences,
                latency_ms=round((time.perf_counter() - self.started) * 1000, 2),
            ),
            complete=complete,
            steps=steps,
        )
