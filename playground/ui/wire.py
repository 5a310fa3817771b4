"""Traces as the browser gets them: JSON lines, with each seed written so that JavaScript can hold it."""

from pydantic_core import to_json

from playground.files.links import fingerprint
from playground.runs.figures.javascript import for_javascript
from playground.runs.trace import Trace


def line(**content: object) -> str:
    return to_json(content).decode() + "\n"


def trace_line(trace: Trace, *, steps: bool) -> str:
    """The trace and its fingerprint. A stream leaves the steps out, having sent them one by one."""
    content = trace.model_dump(mode="json", exclude=None if steps else {"steps"})
    for name in ("request", "steps") if steps and trace.request.kind == "compare" else ("request",):
        content[name] = for_javascript(content[name])
    return line(trace=content, fingerprint=fingerprint(trace) if trace.complete or trace.outputs else None)
