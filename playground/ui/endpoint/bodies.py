"""From the body that an OpenAI client posts to a `sample` request. OpenAI's defaults apply, and not the page's."""

import secrets
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from pydantic import BaseModel, Field

from playground.errors import PlaygroundError
from playground.runs.kinds.sample.request import SampleRequest
from playground.runs.requests import Request
from playground.runs.requests.fields import Fields, Whole
from playground.runs.requests.limits import check_entries
from playground.runs.requests.parsing import parse_untried
from playground.runs.requests.refusals import named, shown
from playground.settings import settings
from playground.ui.endpoint.errors import ApiError
from playground.wording import nearest

LEGACY_LENGTH = 16
MOST_RIVALS = 20
LENGTH_NAMES = ("max_tokens", "max_completion_tokens", "max_new_tokens")

IGNORED = {
    *("user", "safety_identifier", "metadata", "service_tier", "parallel_tool_calls"),
    *("prompt_cache_key", "prompt_cache_options", "prompt_cache_retention"),
}
"""They do not change the text."""
IGNORED_IN_A_MESSAGE = {"name", "annotations", "parsed", "reasoning_content"}

_NO_TOOLS = "no tools are called here. For a reply in JSON, use response_format"
UNSUPPORTED: dict[str, tuple[list[object], str]] = {
    "tools": ([[]], _NO_TOOLS),
    "tool_choice": (["none", "auto"], _NO_TOOLS),
    "functions": ([[]], _NO_TOOLS),
    "function_call": (["none", "auto"], _NO_TOOLS),
    "web_search_options": ([], "the models cannot search"),
    "audio": ([], "the models write only text"),
    "modalities": ([["text"]], "the models write only text"),
    "moderation": ([], "nothing is moderated here"),
    "prediction": ([], "every token is drawn from the model"),
    "reasoning_effort": ([], "a reasoning model has only a switch, the extra field thinking"),
    "verbosity": (["medium"], "only the prompt and max_tokens set a reply's length"),
    "store": ([False], "nothing is stored here. The reply's link repeats the run"),
    "best_of": ([1], "use n and logprobs, and choose among the texts yourself"),
    "echo": ([False], "a reply holds only the new text"),
    "suffix": ([""], "the models write only from left to right"),
}
"""The values of each that ask for nothing, which some clients always send, and why any other is refused."""


class _StreamOptions(BaseModel):
    include_usage: bool | None = None


class _Options(Fields):
    """The fields that are read here. The others are left for the `sample` request to check."""

    stream: bool = False
    stream_options: _StreamOptions = _StreamOptions()
    n: Whole = Field(1, ge=1)
    seed: Whole | None = Field(None, ge=-(2**63), lt=2**63)


class _ChatOptions(_Options):
    logprobs: bool = False
    top_logprobs: Whole = Field(0, ge=0, le=MOST_RIVALS)


class _LegacyOptions(_Options):
    logprobs: Whole | None = Field(None, ge=0, le=MOST_RIVALS)


@dataclass(frozen=True)
class Completion:
    """What to run, and how to answer."""

    request: Request
    chat: bool
    stream: bool
    include_usage: bool
    rivals: int | None
    """How many of the likeliest tokens to list at each step. None asks for no logprobs at all."""


def stated_in(body: object) -> dict[str, Any]:
    """As in OpenAI's API, null is the same as leaving a field out."""
    if not isinstance(body, dict):
        raise PlaygroundError('The body must be a JSON object, such as {"model": "gpt2", "prompt": "Hello"}.')
    return {name: value for name, value in body.items() if value is not None}


def client_names(body: Mapping[str, Any]) -> dict[str, str]:
    """So that a refusal calls each field what the client called it."""
    names = {name: name for name in body} | {
        "max_new_tokens": next(filter(body.__contains__, LENGTH_NAMES), "max_tokens")
    }
    return names if "json_schema" in body else names | {"json_schema": "response_format"}


def completion_of(body: Mapping[Any, Any], *, chat: bool) -> Completion:
    check_entries(body)
    form = _ChatOptions if chat else _LegacyOptions
    _check_names(body, form, chat)
    options = form(**{name: body[name] for name in form.model_fields if name in body})
    request = {
        "kind": "sample",
        "preset": "raw",
        # OpenAI's penalties count only what the model has written.
        "penalty_scope": "output" if body.get("frequency_penalty") or body.get("presence_penalty") else None,
        **{name: value for name, value in body.items() if name in SampleRequest.model_fields},
        **({"messages": _messages(body.get("messages"))} if chat else {"prompt": _prompt(body.get("prompt", ""))}),
        **_constraint(body),
        "model": None if body.get("model") == "" else body.get("model"),
        "seed": secrets.randbelow(2**31) if options.seed is None else options.seed % 2**63,
        "max_new_tokens": _length(body, options.n, chat),
    }
    usage = bool(options.stream_options.include_usage)
    return Completion(parse_untried(request), chat, options.stream, usage, _rivals(options))


def _check_names(body: Mapping[str, Any], form: type[_Options], chat: bool) -> None:
    foreign, route = ("prompt", "/v1/completions") if chat else ("messages", "/v1/chat/completions")
    known = {*SampleRequest.model_fields, *form.model_fields, *LENGTH_NAMES, *IGNORED, "response_format", "cache_salt"}
    known.remove("kind")
    for name, value in body.items():
        if name in UNSUPPORTED:
            harmless, why = UNSUPPORTED[name]
            if value not in harmless:
                raise _unsupported(name, why)
        elif name == foreign:
            raise PlaygroundError(f"{name} belongs to another route: post it to {route}.")
        elif name not in known:
            advice = nearest(name, sorted(known)) or " Leave it out."
            raise ApiError(
                f"{named(name)} is not a field of this route.{advice}", param=named(name), code="unknown_parameter"
            )


def _unsupported(field: str, why: str) -> ApiError:
    return ApiError(f"{field} is not supported: {why}.", param=field, code="unsupported_parameter")


def _rivals(options: _ChatOptions | _LegacyOptions) -> int | None:
    if isinstance(options, _LegacyOptions):
        return options.logprobs
    if options.top_logprobs and not options.logprobs:
        raise PlaygroundError('top_logprobs needs "logprobs": true beside it.')
    return options.top_logprobs if options.logprobs else None


def _length(body: Mapping[str, Any], n: int, chat: bool) -> object:
    """A chat reply with no limit of its own may be as long as the host allows."""
    given = [name for name in LENGTH_NAMES if name in body]
    if any(body[name] != body[given[0]] for name in given[1:]):
        raise ApiError(f"{' and '.join(given)} name the same limit: give only one.", param=given[0])
    if given:
        return body[given[0]]
    most = max(1, min(settings().max_new_tokens, settings().max_total_tokens // n))
    return most if chat else min(LEGACY_LENGTH, most)


def _prompt(prompt: object) -> object:
    match prompt:
        case [str(text)]:
            return text
        case list():
            raise _unsupported("prompt", "it must be one text, and not token ids or several texts")
    return prompt


def _messages(messages: object) -> object:
    if messages is None:
        raise ApiError(
            'messages is missing: give a list such as [{"role": "user", "content": "Hi"}].', param="messages"
        )
    if not isinstance(messages, list):
        return messages
    return [_message(it, f"messages.{at}") if isinstance(it, dict) else it for at, it in enumerate(messages)]


def _message(message: dict[str, Any], field: str) -> dict[str, Any]:
    role, content = message.get("role"), message.get("content")
    if role in ("tool", "function"):
        raise _unsupported(f"{field}.role", f"it is {role}, and {_NO_TOOLS}")
    for name, value in message.items():
        if value and name not in ("role", "content", *IGNORED_IN_A_MESSAGE):
            raise _unsupported(f"{field}.{named(name)}", "a message holds only a role and text")
    if isinstance(content, list):
        content = "\n".join(_text(part, f"{field}.content.{at}") for at, part in enumerate(content))
    return {"role": "system" if role == "developer" else role, "content": content}


def _text(part: object, field: str) -> str:
    match part:
        case {"type": "text", "text": str(text)}:
            return text
        case {"type": str(kind)} if kind != "text":
            raise _unsupported(field, f"its type is {shown(kind)}, and the models read only text")
    raise PlaygroundError(f'{field} must be a part such as {{"type": "text", "text": "Hi"}}.')


def _constraint(body: Mapping[str, Any]) -> dict[str, Any]:
    match body.get("response_format"):
        case None | {"type": "text"}:
            return {}
        case _ if "json_schema" in body:
            raise PlaygroundError("response_format and json_schema both give a schema: leave one out.")
        case {"type": "json_object"}:
            return {"json_schema": {"type": "object"}}
        case {"type": "json_schema", "json_schema": {"schema": dict(schema)}}:
            return {"json_schema": schema}
    raise ApiError(
        'response_format must be {"type": "text"}, {"type": "json_object"} or '
        '{"type": "json_schema", "json_schema": {"schema": {...}}}.',
        param="response_format",
    )
