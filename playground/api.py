"""Running a request from Python."""

from collections.abc import Generator, Mapping
from contextlib import closing
from typing import TYPE_CHECKING, Any

from playground.errors import PlaygroundError
from playground.runs.kinds.distribution.request import DistributionRequest
from playground.runs.requests import Request, parse
from playground.runs.service.caller import Caller
from playground.runs.trace import Step, Trace
from playground.visitors import LOCAL

if TYPE_CHECKING:
    from torch import Tensor


def run(request: Request | Mapping[str, Any], *, stop_after: int | None = None) -> Trace:
    """Run a request and return its trace. A request that cannot be run raises `PlaygroundError`.

    With `stop_after`, the run stops after that many steps, as if Stop had been pressed.
    """
    if stop_after is not None and (type(stop_after) is not int or not 0 <= stop_after < 2**31):
        raise PlaygroundError("stop_after must be a whole number of steps, from 0.")
    checked = parse(request)
    from playground.runs.service.run import run_to_end  # imported here, so that a refusal does not wait for torch

    return run_to_end(checked, Caller(trusted=True, visitor=LOCAL), stop_after)


def stream(request: Request | Mapping[str, Any]) -> Generator[Step, None, Trace]:
    """Yield a request's steps as they happen. The generator's return value is the trace."""
    checked = parse(request)
    from playground.runs.service.run import events

    return _steps(events(checked, Caller(trusted=True, visitor=LOCAL)))


def logits(request: Request | Mapping[str, Any]) -> "Tensor":
    """The raw logits that a `distribution` request would explain, before any knob: one for each token, on the CPU."""
    checked = parse({"kind": "distribution", **request} if isinstance(request, Mapping) else request)
    if not isinstance(checked, DistributionRequest):
        raise PlaygroundError(f"kind must be distribution, since a {checked.kind} request has no single row of logits.")
    from playground.runs.kinds.distribution.job import raw_logits

    return raw_logits(checked, Caller(trusted=True, visitor=LOCAL))


def _steps(events: Generator[Trace | Step, None, None]) -> Generator[Step, None, Trace]:
    with closing(events):
        for event in events:
            if isinstance(event, Trace):
                trace = event
            else:
                yield event
    return trace
