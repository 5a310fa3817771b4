"""From untrusted data to a request, or to one line that names the field and the fix."""

import json
from collections.abc import Mapping
from typing import Any

from pydantic import ValidationError

from playground.decoding.constraints.trial import try_out
from playground.errors import PlaygroundError
from playground.runs.registry import KINDS
from playground.runs.requests.fields import Request
from playground.runs.requests.limits import check_entries, check_text
from playground.runs.requests.refusals import refusal, shown
from playground.visitors import LOCAL
from playground.wording import nearest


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


def parse(given: object) -> Request:
    """Check a request object or dict against its kind's rules and the host's limits, and try its constraints."""
    return tried(parse_untried(given), LOCAL)


def tried(request: Request, visitor: str) -> Request:
    """A constraint that is new to this visitor takes up to two seconds of processor time."""
    for rule in request.constraints():
        try_out(rule, visitor)
    return request


def parse_untried(given: object) -> Request:
    """For a caller who must not wait. The request may be run only once it has been through `tried`."""
    given = given.model_dump() if isinstance(given, Request) else given
    if isinstance(given, Mapping):
        check_entries(given)
    request = validate(given)
    check_text(request)
    request.check_limits()
    return request


def validate(given: object) -> Request:
    if not isinstance(given, Mapping):
        raise PlaygroundError('A request is a JSON object, such as {"kind": "sample", "prompt": "Hello"}.')
    kind = given.get("kind")
    if not isinstance(kind, str) or kind not in KINDS:
        hint = f" {shown(kind)} is not one.{nearest(kind, KINDS)}" if kind is not None else ""
        raise PlaygroundError(f"kind must be one of {', '.join(KINDS)}.{hint}")
    try:
        return KINDS[kind].request.model_validate(dict(given))
    except ValidationError as error:
        raise refusal(error) from None
