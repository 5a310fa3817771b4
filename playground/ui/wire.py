"""Traces as the browser gets them: JSON lines, with each seed written so that JavaScript can hold it."""

import json
from typing import Any

from pydantic_core import to_json

from playground.files.links import fingerprint
from playground.runs.trace import Trace

LARGEST_EXACT = 2**53 - 1


def line(**content: object) -> str:
    return to_json(content).decode() + "\n"


def for_javascript(value: Any) -> Any:
    """Whole numbers that a JavaScript number would round, which only seeds can be, become strings of digits.

    A request's JSON Schema becomes text, since JavaScript would also round its numbers and reorder keys such as "2".
    """
    if isinstance(value, dict):
        if isinstance(value.get("json_schema"), dict) and isinstance(value.get("kind"), str):
            value = value | {"json_schema": json.dumps(value["json_schema"], ensure_ascii=False, indent=2)}
        return {key: for_javascript(item) for key, item in value.items()}
    if isinstance(value, list):
        return list(map(for_javascript, value))
    return str(value) if isinstance(value, int) and value > LARGEST_EXACT else value


def trace_line(trace: Trace, *, steps: bool) -> str:
    """The trace and its fingerprint. A stream leaves the steps out, having sent them one by one."""
    content = trace.model_dump(mode="json", exclude=None if steps else {"steps"})
    for name in ("request", "steps") if steps and trace.request.kind == "compare" else ("request",):
        content[name] = for_javascript(content[name])
    return line(trace=content, fingerprint=fingerprint(trace) if trace.complete or trace.outputs else None)
