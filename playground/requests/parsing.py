"""From untrusted data to a request, or to one line that names the field and the fix."""

import difflib
import json
import re
from collections.abc import Iterable, Mapping
from typing import Any, get_args

from pydantic import ValidationError
from pydantic_core import ErrorDetails

from playground.errors import PlaygroundError
from playground.requests.compare import AnyRequest, Sweep
from playground.requests.fields import Message, Request
from playground.requests.limits import check_limits

KINDS: dict[str, type[AnyRequest]] = {kind.model_fields["kind"].default: kind for kind in get_args(AnyRequest)}


def read_json(text: str | bytes, what: str = "The request") -> Any:
    try:
        return json.loads(text)
    except json.JSONDecodeError as error:
        problem = error.msg.removesuffix(" at").removesuffix(" starting").lower()
        where = f"line {error.lineno}, column {error.colno}" if "\n" in error.doc else f"column {error.colno}"
        raise PlaygroundError(f"{what} is not valid JSON: {problem} at {where}.") from None
    except RecursionError:
        raise PlaygroundError(f"{what} is JSON that is nested too deeply.") from None
    except ValueError:
        raise PlaygroundError(f"{what} is not valid JSON: it holds broken text or an endless number.") from None


def parse(given: object) -> AnyRequest:
    """Check a request object or dict against its kind's rules and the host's limits."""
    request = validate(given.model_dump() if isinstance(given, Request) else given)
    check_limits(request)
    return request


def validate(given: object) -> AnyRequest:
    if not isinstance(given, Mapping):
        raise PlaygroundError('A request is a JSON object, such as {"kind": "sample", "prompt": "Hello"}.')
    kind = given.get("kind")
    if not isinstance(kind, str) or kind not in KINDS:
        hint = f" {_shown(kind)} is not one.{_nearest(kind, KINDS)}" if kind is not None else ""
        raise PlaygroundError(f"kind must be one of {', '.join(KINDS)}.{hint}")
    try:
        return KINDS[kind].model_validate(dict(given))
    except ValidationError as error:
        # A misspelt field is often the cause of the other complaints, so it goes first.
        first = min(error.errors(), key=lambda details: details["type"] != "extra_forbidden")
        raise PlaygroundError(_sentence(first, kind)) from None


def _sentence(error: ErrorDetails, kind: str) -> str:
    path = [part for part in error["loc"] if part != "[key]"]
    if path[:1] == ["runs"] and len(path) > 2:
        kind = str(path.pop(2))
    if path[:1] == ["pins"]:
        del path[2:]  # the rest names a branch of the union
    field = ".".join(str(part)[:60] if str(part).isprintable() else _shown(part) for part in path)
    match error["type"]:
        case "extra_forbidden":
            known = [*KINDS[kind].model_fields, *(Message.model_fields | Sweep.model_fields if path[1:] else ())]
            return f"{field} is not a field of this {kind} request.{_nearest(path[-1], known) or ' Leave it out.'}"
        case "missing":
            return f"{field} is missing: add it."
        case "value_error":
            reason = error["msg"].removeprefix("Value error, ")
            return f"{field} {reason}." if reason[0].islower() and not reason.endswith(".") else reason
        case "union_tag_not_found" | "union_tag_invalid":
            return f"{field} needs a kind: sample, text, beam, infill or continue."
        case "string_too_short":
            return f"{field} is empty: type something, or leave it out."
        case "string_unicode":
            return f"{field} holds half of a character: type it again."
        case "too_short":
            return f"{field} is empty: give at least one entry."
        case "too_long":
            return f"{field} is too long: give at most {error['ctx']['max_length']:,} entries."
    rule = re.sub(r"^\w+ should", "must", error["msg"]).split(", unable")[0].split(", got")[0]
    for wordy, plain in _PLAIN.items():
        rule = rule.replace(wordy, plain)
    return f"{field} {rule}, not {_shown(error['input'])}."


_PLAIN = {
    "less than or equal to": "at most",
    "greater than or equal to": "at least",
    "a valid integer": "a whole number",
    "a valid boolean": "true or false",
    "a valid dictionary or instance of Message": "an object with role and content",
    "a valid dictionary": "an object",
    "a valid string": "text",
    "a valid ": "a ",
}


def _nearest(name: object, known: Iterable[str]) -> str:
    close = difflib.get_close_matches(str(name)[:60].lower(), list(known), n=1, cutoff=0.4)
    return f" Did you mean {close[0]}?" if close else ""


def _shown(value: object) -> str:
    if isinstance(value, list | tuple | Mapping):
        return "an object" if isinstance(value, Mapping) else "a list"
    if isinstance(value, int) and abs(value) > 10**30:
        return "a number that large"
    shown = repr(value)
    return shown if len(shown) <= 40 else shown[:39] + "…"
