"""The Python door."""

from collections.abc import Generator, Mapping
from typing import Any

from playground.requests import Request, parse
from playground.service.caller import Caller
from playground.trace import Step, Trace


def run(request: Request | Mapping[str, Any]) -> Trace:
    """Run a request and return its trace. A request that cannot be run raises `PlaygroundError`."""
    checked = parse(request)
    from playground.service.run import run_to_end  # imports torch, which a refused request need not wait for

    return run_to_end(checked, Caller(trusted=True))


def stream(request: Request | Mapping[str, Any]) -> Generator[Step, None, Trace]:
    """Yield a request's steps as they happen. The generator's return value is the trace."""
    checked = parse(request)
    from playground.service.run import events

    return _steps(events(checked, Caller(trusted=True)))


def _steps(events: Generator[Trace | Step, None, None]) -> Generator[Step, None, Trace]:
    try:
        for event in events:
            if isinstance(event, Trace):
                trace = event
            else:
                yield event
    finally:
        events.close()
    return trace
