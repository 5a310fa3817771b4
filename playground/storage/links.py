"""A link holds whole requests, so that the server stores nothing: "1." and then JSON, deflated, in URL-safe Base64."""

import base64
import hashlib
import json
import re
import urllib.parse
import zlib
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Literal

from playground.errors import PlaygroundError
from playground.requests import AnyRequest
from playground.requests.parsing import read_json, validate
from playground.storage.files import MEGABYTE, count_values, inflate
from playground.trace import CompareTrace, DistributionTrace, ScoreTrace, Trace

VERSION = 1
MAX_BRANCHES = 16
MAX_BYTES = 2 * MEGABYTE
MAX_VALUES = 100_000

Tab = Literal["chat", "sampler", "beam", "denoise"]

_SAMPLING = ("sample", "distribution", "text", "score", "compare")
_KINDS_OF_TAB = {
    "chat": _SAMPLING,
    "sampler": _SAMPLING,
    "beam": ("beam", "compare"),
    "denoise": ("infill", "continue", "compare"),
}
_TOO_LARGE = f"The link holds over {MAX_BYTES // MEGABYTE} MB, or over {MAX_VALUES:,} values: share the trace instead."
_DAMAGED = "The link is cut off or damaged: ask for it again, and copy all of it."


@dataclass(frozen=True)
class Link:
    tab: Tab
    request: AnyRequest
    branches: tuple[AnyRequest, ...] = ()
    """The sender's earlier requests."""
    revision: str | None = None
    """Of the sender's model."""
    fingerprint: str | None = None
    """Of the sender's result."""

    def to_dict(self) -> dict[str, Any]:
        """Every field of each request is written out, so a later change of default cannot alter it."""
        request, *branches = (each.model_dump(mode="json") for each in (self.request, *self.branches))
        return vars(self) | {"request": request, "branches": branches}


def make_link(given: Mapping[str, Any]) -> str:
    """The text for a URL's fragment. `given` has the fields of `Link`, with requests as objects or dicts."""
    link = _checked(given)
    try:
        plain = json.dumps(link.to_dict(), ensure_ascii=False, separators=(",", ":")).encode()
    except ValueError:
        raise PlaygroundError("The request holds half of a character: type it again.") from None
    _check_size(plain)
    return f"{VERSION}.{base64.urlsafe_b64encode(zlib.compress(plain, 9)).decode().rstrip('=')}"


def read_link(text: str) -> Link:
    """Takes what `make_link` gave, alone or as a URL's fragment. Mail may have wrapped it over several lines."""
    if len(text) > 2 * MAX_BYTES:
        raise PlaygroundError(_TOO_LARGE)
    fragment = "".join(urllib.parse.unquote(text.rpartition("#")[2]).lstrip("\ufeff").split())
    if not (parts := re.match(r"([1-9][0-9]{0,3})\.([\w-]*)", fragment, re.ASCII)):
        raise PlaygroundError("This is not a playground link: use one that “Copy link” gave.")
    if int(parts[1]) > VERSION:
        raise PlaygroundError(f"This link has a newer version than {VERSION}: update the playground to open it.")
    try:
        plain = inflate(base64.urlsafe_b64decode(parts[2] + "=="), MAX_BYTES)
    except (ValueError, zlib.error):
        raise PlaygroundError(_DAMAGED) from None
    _check_size(plain)
    given = read_json(plain, "The link")
    try:
        json.dumps(given, ensure_ascii=False).encode()
    except (UnicodeEncodeError, RecursionError):
        raise PlaygroundError(_DAMAGED) from None
    return _checked(given)


def _check_size(plain: bytes) -> None:
    if len(plain) > MAX_BYTES or count_values(plain) > MAX_VALUES:
        raise PlaygroundError(_TOO_LARGE)


def _checked(given: object) -> Link:
    if not isinstance(given, Mapping):
        raise PlaygroundError("A link is an object with a tab and a request.")
    tab, branches = given.get("tab"), given.get("branches") or []
    if not isinstance(tab, str) or tab not in _KINDS_OF_TAB:
        raise PlaygroundError(f"The link's tab must be one of {', '.join(_KINDS_OF_TAB)}.")
    if not isinstance(branches, list | tuple) or len(branches) > MAX_BRANCHES:
        raise PlaygroundError(f"The link's branches must be a list of at most {MAX_BRANCHES} requests.")
    for name in ("revision", "fingerprint"):
        if not isinstance(given.get(name), str | None) or len(given.get(name) or "") > 200:
            raise PlaygroundError(f"The link's {name} must be text of at most 200 characters.")
    request, *earlier = (_request(each, tab) for each in (given.get("request"), *branches))
    return Link(given["tab"], request, tuple(earlier), given.get("revision"), given.get("fingerprint"))


def _request(given: object, tab: str) -> AnyRequest:
    try:
        request = given if isinstance(given, AnyRequest) else validate(given)
    except PlaygroundError as error:
        raise PlaygroundError(f"The link holds a request that cannot be run. {error}") from None
    if request.kind not in _KINDS_OF_TAB[tab]:
        raise PlaygroundError(f"The link's tab, {tab}, cannot show a request of the kind {request.kind}.")
    return request


def fingerprint(trace: Trace) -> str:
    """A digest of what the run chose. It leaves out floats and times, which differ from machine to machine."""
    chosen: list[Any]
    match trace:
        case DistributionTrace():
            chosen = [step.choice.token.id for step in trace.steps]
        case ScoreTrace():
            chosen = [max(trace.request.candidates, key=row.probabilities.__getitem__) for row in trace.outputs]
        case CompareTrace():
            chosen = [trial.token_ids for trial in trace.steps]
        case _:
            chosen = [output.token_ids for output in trace.outputs]
    return hashlib.sha256(json.dumps([trace.request.kind, chosen]).encode()).hexdigest()[:12]
