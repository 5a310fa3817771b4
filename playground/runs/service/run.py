"""The life of a request: load its models, run its algorithm, and gather the steps into a trace."""

import time
from collections import deque
from collections.abc import Generator, Iterator
from contextlib import closing
from itertools import islice
from typing import Any

from playground.decoding.records.base import Stats
from playground.errors import Cancelled, PlaygroundError
from playground.runs.registry import KINDS
from playground.runs.requests import Request
from playground.runs.service.caller import Caller
from playground.runs.service.job import Job
from playground.runs.service.models import Models, load_models
from playground.runs.service.runlog import log_run
from playground.runs.trace import FORMAT, Step, Trace


def events(request: Request, caller: Caller, stop_after: int | None = None) -> Generator[Trace | Step, None, None]:
    """The trace before its first step, then each step, then the whole trace. All of them can be pickled."""
    happening = _events(request, caller, stop_after)
    return happening if caller.cached_only else logged(request, happening)  # a moving slider is not a run


def _events(request: Request, caller: Caller, stop_after: int | None) -> Generator[Trace | Step, None, None]:
    with load_models(request, caller) as models:
        run = Run(request, models, caller)
        yield run.trace()
        try:
            yield from islice(run, stop_after)
            complete = len(run.steps) != stop_after
        except Cancelled:
            complete = False
        trace = run.trace(over=True, complete=complete)
    yield trace


def logged(request: Request, happening: Generator[Trace | Step, None, None]) -> Generator[Trace | Step, None, None]:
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


def run_to_end(request: Request, caller: Caller, stop_after: int | None = None) -> Trace:
    [trace] = deque(events(request, caller, stop_after), maxlen=1)
    assert isinstance(trace, Trace)
    return trace


class Run:
    """A job on models that are loaded, and the steps that it has made. Loop over it to make them."""

    def __init__(self, request: Request, models: Models, caller: Caller) -> None:
        self.kind, self.models, self.steps = KINDS[request.kind], models, list[Step]()
        self.caller = caller
        # The trace names the models that ran, so that its request repeats the run on a host with other defaults.
        self.request = request.model_copy(update={role: it.name for role, it in models.items() if it.name})
        start = self.kind.job.start  # importing the job, like loading its models, is not part of the run's time
        self.started = time.perf_counter()
        self.job: Job[Any] = start(request, models, caller)

    def __iter__(self) -> Iterator[Step]:
        for step in self.job.steps():
            self.steps.append(step)
            yield step
            self.caller.raise_if_cancelled()

    def trace(self, *, over: bool = False, complete: bool = False) -> Trace:
        job, models, steps = self.job, self.models.values(), self.steps if over else []
        inner_passes, inner_sequences = job.work(steps)
        outputs = job.outputs(steps) if over else []
        main = self.models.get("model")
        source = main.tokens(main.source) if main else []
        return self.kind.trace.model_construct(
            format=FORMAT,
            request=job.repeatable(self.request),
            model=main.info if main else None,
            source=source,
            prompt=list(job.prompt),
            outputs=outputs,
            details=job.details(),
            notices=list(dict.fromkeys([*(notice for it in models for notice in it.notices), *job.notices(steps)])),
            stats=Stats(
                prompt_tokens=len(source) or job.prompt_tokens or len(job.prompt),
                new_tokens=job.new_tokens(steps, outputs),
                forward_passes=inner_passes + sum(it.model.passes for it in models),
                sequences_read=inner_sequences + sum(it.model.sequences for it in models),
                latency_ms=round((time.perf_counter() - self.started) * 1000, 2),
            ),
            complete=complete,
            steps=steps,
        )
