"""A run inside a run. The inner one is for the same caller, so it stops with the outer one and shares its caches."""

from collections.abc import Sequence
from contextlib import nullcontext
from dataclasses import replace

from playground.engines.loading.catalogue import Kind
from playground.engines.loading.registry import registry
from playground.runs.requests import Request
from playground.runs.requests.comparing import Comparing
from playground.runs.service.caller import Caller
from playground.runs.service.job import Job, S
from playground.runs.service.models import Models, load_models
from playground.runs.service.run import Run
from playground.runs.trace import Trace


class NestedJob(Job[S]):
    """A job that runs other requests."""

    def __init__(self, caller: Caller) -> None:
        self._progress = caller.progress
        self._caller = replace(caller, recall=False, progress=self._report)
        self._announced: tuple[str, float | None] = "", None
        self._notices: dict[str, None] = {}
        self._passes = self._sequences = 0

    def begin(self, request: Request, models: Models) -> Run:
        """An inner run, whose steps the job takes one at a time."""
        return Run(request, models, self._caller)

    def finished(self, request: Request, models: Models | None = None) -> Trace:
        """The trace of a whole inner run. It loads its own models, unless it is given some of the job's."""
        with nullcontext(models) if models else load_models(request, self._caller) as loaded:
            run = self.begin(request, loaded)
            try:
                for _ in run:
                    pass
            finally:  # The work of a run that was stopped counts too.
                if not models:
                    self._passes += sum(it.model.passes for it in loaded.values())
                    self._sequences += sum(it.model.sequences for it in loaded.values())
            trace = run.trace(over=True, complete=True)
        self._notices |= dict.fromkeys(trace.notices)
        if not models:
            self.prompt_tokens += trace.stats.prompt_tokens
        return trace

    def announce(self, what: str, done: float | None = None) -> None:
        """Say what comes next, and what share of the job is done. The inner run's own reports are added to it."""
        self._announced = what, done
        self._progress(what, done)

    def notices(self, steps: Sequence[S]) -> list[str]:
        return list(self._notices)

    def work(self, steps: Sequence[S]) -> tuple[int, int]:
        return self._passes, self._sequences

    def _report(self, message: str, share: float | None) -> None:
        what, done = self._announced
        self._progress(". ".join(filter(None, (what, message))), share if done is None else done)


class ComparingJob(NestedJob[S]):
    """A job that runs each decoder of a `Comparing` request, on the decoder's own model."""

    def __init__(self, request: Comparing, caller: Caller) -> None:
        super().__init__(caller)
        self._defaults: dict[Kind, str] = {}  # the models that ran where none was named
        for decoder in request.decoders().values():
            for role in decoder.models().values():
                if role.name:
                    registry().find(role.name, role.kind, trusted=caller.trusted)

    def finished(self, request: Request, models: Models | None = None) -> Trace:
        trace, role = super().finished(request, models), request.models()["model"]
        if role.name is None and trace.request.model:
            self._defaults[role.kind] = trace.request.model
        return trace

    def repeatable(self, request: Request) -> Request:
        assert isinstance(request, Comparing)
        runs = dict(request.runs)
        for label, run in runs.items():
            role = run.models()["model"]
            if role.name is None and role.table is None:
                runs[label] = run.model_copy(update={"model": self._defaults.get(role.kind)})
        return request.model_copy(update={"runs": runs})
