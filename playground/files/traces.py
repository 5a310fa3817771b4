"""Opens a stored trace. The file may be anything, so it is checked before any picture is drawn from it."""

import functools
import zlib
from pathlib import Path
from typing import Any

from pydantic import TypeAdapter, ValidationError
from pydantic_core import SchemaValidator, from_json, to_json

from playground.errors import PlaygroundError
from playground.files.charsets import Decoded, decode
from playground.files.files import check_size, count_values, inflate, read_file, upload_limit
from playground.files.responses.messages import is_response
from playground.files.responses.opening import from_response
from playground.runs.coherence import require
from playground.runs.kinds.accuracy.request import Question
from playground.runs.kinds.compare.request import Sweep
from playground.runs.kinds.response.request import Reply
from playground.runs.registry import KINDS
from playground.runs.requests.fields import Fields, Message
from playground.runs.trace import FORMAT, Trace

INFLATION = 5
"""A trace may unpack to this many times the upload limit."""
BYTES_PER_VALUE = 8
"""Each value counts as at least this size, since a file of tiny values takes far more memory than its size suggests."""
MAX_REQUEST_VALUES = 600_000

_NO_TRACE = "This file is not a trace or a server's response: open a saved run, or the JSON of a reply with logprobs."
_PARTS: dict[str, type[Fields]] = {"messages": Message, "conversations": Message, "sweep": Sweep, "replies": Reply}
_PARTS["questions"] = Question
# Left alone, pydantic lists every fault, and a damaged file can hold millions.
_RULES: dict[str, dict[str, object]] = {
    "list": {"fail_fast": True},
    "dict": {"fail_fast": True},
    "float": {"allow_inf_nan": False},
    "int": {"ge": 0, "le": 2**63 - 1},
}


def load(path: str | Path) -> Trace:
    """Open a trace that `Trace.save`, `playground run` or the page wrote, or a server's response. It needs no model."""
    return _read(read_file(path, INFLATION * upload_limit()))


def read_trace(data: bytes) -> Trace:
    """Open an uploaded trace: JSON, plain or gzipped."""
    check_size(len(data), upload_limit())
    return _read(data)


def _read(data: bytes) -> Trace:
    decoded = _decoded(_unpacked(data))
    trace = from_response(decoded.text) if is_response(decoded.text) else _stored(decoded.text)
    if notice := decoded.notice():
        trace.notices.append(f"{notice} If that is wrong, save the file as UTF-8.")
    return trace


def _stored(text: str) -> Trace:
    stored = _parsed(text.strip())
    if not isinstance(stored, dict) or type(stored.get("format")) not in (int, float) or stored["format"] < 1:
        raise PlaygroundError(_NO_TRACE)
    if stored["format"] > FORMAT:
        raise PlaygroundError(f"This trace has a newer format than {FORMAT}: update the playground to open it.")
    kind = stored["request"].get("kind") if isinstance(stored.get("request"), dict) else None
    if not isinstance(kind, str):
        raise PlaygroundError(_NO_TRACE)
    if kind not in KINDS:
        raise PlaygroundError(f"This trace is of an unknown kind, {kind[:40]!r}: a newer playground may open it.")
    trace = KINDS[kind].trace.model_construct(**{name: _field(kind, name, stored) for name in Trace.model_fields})
    require(not trace.complete or bool(trace.outputs), "outputs is empty, though the run is marked complete")
    trace.check()
    return trace


def _unpacked(data: bytes) -> bytes:
    limit = INFLATION * upload_limit()
    if data.startswith(b"\x1f\x8b"):
        try:
            data = inflate(data, limit)
        except zlib.error:
            raise PlaygroundError("This file is cut off or damaged: download it again.") from None
    check_size(max(len(data), count_values(data) * BYTES_PER_VALUE), limit)
    return data


def _decoded(data: bytes) -> Decoded:
    try:
        return decode(data)
    except PlaygroundError as error:
        raise error if data.lstrip().startswith(b"{") else PlaygroundError(_NO_TRACE) from None


def _parsed(text: str) -> Any:
    if not text:
        raise PlaygroundError("This file is empty: download the trace again.")
    try:
        return from_json(text, allow_inf_nan=False)
    except ValueError as error:
        cause = str(error)
    if cause.startswith("recursion"):
        raise PlaygroundError("This file is nested too deeply to be a trace.")
    if not text.startswith("{"):
        raise PlaygroundError(_NO_TRACE)
    if cause.startswith("EOF"):
        raise PlaygroundError("This file is cut off: download the trace again.")
    if cause.startswith("trailing characters"):
        raise PlaygroundError(f"This file holds more than one value ({cause}): keep one trace in a file.")
    raise PlaygroundError(f"This file is not valid JSON ({cause}): download the trace again.")


def _field(kind: str, name: str, stored: dict[str, Any]) -> Any:
    field = KINDS[kind].trace.model_fields[name]
    if name not in stored and field.is_required():
        raise PlaygroundError(f"This trace is damaged: {name} is missing.")
    try:
        if name != "request":
            return _validator(kind, name).validate_python(stored.get(name, field.default))
        if count_values(to_json(stored[name])) > MAX_REQUEST_VALUES:
            raise PlaygroundError("This trace is damaged: its request is too large.")
        return KINDS[kind].request.model_validate(_known_fields(stored[name]))
    except ValidationError as error:
        first = error.errors(include_url=False, include_input=False)[0]
        place = ".".join(ascii(part).strip("'")[:40] for part in (name, *first["loc"]))
        fault = "is missing" if first["type"] == "missing" else "holds a value that does not belong there"
        raise PlaygroundError(f"This trace is damaged: {place} {fault}.") from None


def _known_fields(given: Any, shape: type[Fields] | None = None) -> Any:
    """A request refuses a field that it does not know, but a later release may have stored one."""
    if isinstance(given, list):
        return [_known_fields(item, shape) for item in given]
    if not isinstance(given, dict):
        return given
    if shape is None:
        if (kind := KINDS.get(str(given.get("kind")))) is None:
            return given
        shape = kind.request
    known = {name: value for name, value in given.items() if name in shape.model_fields}
    if isinstance(known.get("runs"), dict):
        known["runs"] = {label: _known_fields(run) for label, run in known["runs"].items()}
    return known | {name: _known_fields(known[name], part) for name, part in _PARTS.items() if name in known}


@functools.cache
def _validator(kind: str, name: str) -> SchemaValidator:
    annotation: Any = KINDS[kind].trace.model_fields[name].annotation
    return SchemaValidator(_strict(TypeAdapter(annotation).core_schema))


def _strict(schema: Any) -> Any:
    if isinstance(schema, list):
        return list(map(_strict, schema))
    if not isinstance(schema, dict):
        return schema
    return {key: _strict(value) for key, value in schema.items()} | _RULES.get(str(schema.get("type")), {})
