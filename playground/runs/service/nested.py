"""A job that runs other requests in turn, such as a comparison. Its request has them by label, in `runs`."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import Any, TypeVar

from playground.engines.loading.catalogue import Kind
from playground.engines.loading.registry import registry
from playground.errors import Cancelled
from playground.runs.requests import Request
from playground.runs.service.caller import Caller
from playground.runs.service.job import Job
from playground.runs.service.run import run_to_end
from playground.runs.trace import Trace

S = TypeVar("S")


class NestedJob(Job[S]):
    def __init__(self, decoders: Iterable[Request], caller: Caller) -> None:
        self._caller = caller
        self._notices: dict[str, None] = {}
        self._passes = self._sequences = 0
        self._stage = "", 0.0
        self._defaults: dict[Kind, str] = {}  # the models that ran where none was named
        for decoder in decoders:
            for role in decoder.models().values():
                if role.name:
                    registry().find(role.name, role.kind, trusted=caller.trusted)

    def announce(self, which: str, done: float) -> None:
        """Say which run comes next, and what share of them is done."""
        self._stage = which, done
        self._report("", None)

    def finished(self, request: Any) -> Trace:
        trace = run_to_end(request, replace(self._caller, recall=False, progress=self._report))
        self._notices |= dict.fromkeys(trace.notices)
        if request.model is None and trace.request.model:
            self._defaults[request.models()["model"].kind] = trace.request.model
        self.prompt_tokens += trace.stats.prompt_tokens
        self._passes += trace.stats.forward_passes
        self._sequences += trace.stats.sequences_read
        if not trace.complete:
            raise Cancelled
        return trace

    def repeatable(self, request: Any) -> Request:
        runs = dict(request.runs)
        for label, run in runs.items():
            if run.model is None and getattr(run, "table", None) is None:
                runs[label] = run.model_copy(update={"model": self._defaults.get(run.models()["model"].kind)})
        return request.model_copy(update={"runs": runs})

    def notices(self, steps: Sequence[S]) -> list[str]:
        return list(self._notices)

    def work(self, steps: Sequence[S]) -> tuple[int, int]:
        return self._passes, self._sequences

    def _report(self, message: str, share: float | None) -> None:
        """What one of the runs says, after which run it is."""
        which, done = self._stage
        self._caller.progress(f"{which}. {message}" if message else which, done)
