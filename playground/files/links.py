"""A link holds whole requests, so that the server stores nothing: "2." and then JSON, deflated, in URL-safe Base64."""

import base64
import hashlib
import json
import re
import urllib.parse
import zlib
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, Literal, get_args

from pydantic import BaseModel, ConfigDict, NonNegativeInt, ValidationError

from playground.errors import PlaygroundError
from playground.files.files import MEGABYTE, count_values, inflate
from playground.runs.registry import KINDS
from playground.runs.requests import Request
from playground.runs.requests.parsing import read_json, validate
from playground.runs.trace import Trace

VERSION = 2
"""Version 1 has the same layout."""
MAX_BRANCHES = 16
MAX_BYTES = 2 * MEGABYTE
MAX_VALUES = 100_000

Tab = Literal["chat", "sampler", "beam", "denoise", "speculate", "evaluate"]

_TOO_LARGE = f"The link holds over {MAX_BYTES // MEGABYTE} MB, or over {MAX_VALUES:,} values: share the trace instead."
_DAMAGED = "The link is cut off or damaged: ask for it again, and copy all of it."


class View(BaseModel):
    """What the sender saw, beyond what the request says."""

    model_config = ConfigDict(frozen=True, strict=True)

    steps: NonNegativeInt | None = None
    """The run was stopped after this many."""
    sequence: NonNegativeInt | None = None
    """Which of several replies the chat goes on from."""
    stepping: bool = False
    """The text was written step by step, so its length is only how far it had got."""


@dataclass(frozen=True)
class Link:
    tab: Tab
    request: Request
    branches: tuple[Request, ...] = ()
    """The sender's earlier requests."""
    revision: str | None = None
    """Of the sender's model."""
    fingerprint: str | None = None
    """Of the sender's result."""
    view: View = field(default_factory=View)

    def to_dict(self) -> dict[str, Any]:
        """Every field of each request is written out, so a later change of default cannot alter it."""
        request, *branches = (each.model_dump(mode="json") for each in (self.request, *self.branches))
        fields = vars(self) | {"request": request, "branches": branches}
        fields["view"] = self.view.model_dump(exclude_defaults=True)
        return {name: value for name, value in fields.items() if value or name != "view"}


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
    if not isinstance(tab, str) or tab not in get_args(Tab):
        raise PlaygroundError(f"The link's tab must be one of {', '.join(get_args(Tab))}.")
    if not isinstance(branches, list | tuple) or len(branches) > MAX_BRANCHES:
        raise PlaygroundError(f"The link's branches must be a list of at most {MAX_BRANCHES} requests.")
    for name in ("revision", "fingerprint"):
        if not isinstance(given.get(name), str | None) or len(given.get(name) or "") > 200:
            raise PlaygroundError(f"The link's {name} must be text of at most 200 characters.")
    request, *earlier = (_request(each, tab) for each in (given.get("request"), *branches))
    view = _view(given.get("view") or {}, request)
    return Link(given["tab"], request, tuple(earlier), given.get("revision"), given.get("fingerprint"), view)


def _view(given: object, request: Request) -> View:
    try:
        view = View.model_validate(given)
    except ValidationError:
        raise PlaygroundError(
            "The link's view must hold whole numbers from 0, and true or false for stepping."
        ) from None
    if (view.sequence or 0) >= request.sequences():
        raise PlaygroundError("The link's view chooses a reply that its request does not write.")
    return view


def _request(given: object, tab: str) -> Request:
    try:
        request = given if isinstance(given, Request) else validate(given)
    except PlaygroundError as error:
        raise PlaygroundError(f"The link holds a request that cannot be run. {error}") from None
    if tab not in KINDS[request.kind].tabs:
        raise PlaygroundError(f"The link's tab, {tab}, cannot show a request of the kind {request.kind}.")
    return request


def fingerprint(trace: Trace) -> str:
    """A digest of what the run chose. It leaves out floats and times, which differ from machine to machine."""
    return hashlib.sha256(json.dumps([trace.request.kind, trace.chosen()]).encode()).hexdigest()[:12]
