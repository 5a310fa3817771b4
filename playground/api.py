"""Running a request from Python, offering a model that is in memory, and starting the page."""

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

    from playground.ui.background import Page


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


def add_model(name: str, model: Any, tokenizer: Any) -> None:
    """Let requests name a transformers model that is in memory. A name that is added again gets the new model.

    The model is not copied or changed. It can still be trained, and each run sees its weights as they are then.
    """
    from playground.engines.loading.in_memory import entry_for
    from playground.engines.loading.registry import registry

    registry().catalogue.add_in_memory(entry_for(name, model, tokenizer))


def remove_model(name: str) -> None:
    """Let go of a model that `add_model` was given, so that its memory can be freed."""
    from playground.engines.loading.registry import registry

    catalogue = registry().catalogue
    if name not in (added := catalogue.names_in_memory()):
        raise PlaygroundError(f"name must be one that add_model was given: {', '.join(added) or 'there is none'}.")
    catalogue.keep(catalogue.entries.keys() - {name})


def serve(port: int | None = None) -> "Page":
    """Start the page in the background, with the models and stages that have been added. `page.stop()` ends it.

    In a notebook it is shown under the cell. Calling this again replaces the earlier page.
    """
    if port is not None and (type(port) is not int or not 0 < port < 2**16):
        raise PlaygroundError("port must be a whole number from 1 to 65535.")
    from playground.ui.gradio_private import import_gradio

    import_gradio()
    from playground.ui.background import start

    return start(port)


def _steps(events: Generator[Trace | Step, None, None]) -> Generator[Step, None, Trace]:
    with closing(events):
        for event in events:
            if isinstance(event, Trace):
                trace = event
            else:
                yield event
    return trace
