"""From a client's fields to a request for each prompt. OpenAI's defaults apply, and not the page's."""

import secrets
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Literal

from pydantic import Field

from playground.errors import PlaygroundError
from playground.files.files import MEGABYTE
from playground.runs.kinds.sample.completion_request import CompletionRequest
from playground.runs.kinds.sample.request import SampleRequest
from playground.runs.requests.fields import Fields, Whole
from playground.runs.requests.limits import check_entries, within
from playground.runs.requests.parsing import parse_untried
from playground.runs.requests.refusals import named, shown
from playground.settings import settings
from playground.ui.endpoint.dialects import NO_TOOLS, RENAMED
from playground.ui.endpoint.errors import ApiError, unsupported
from playground.wording import nearest

LEGACY_LENGTH = 16
MOST_RIVALS = 20
IGNORED_IN_A_MESSAGE = {"name", "annotations", "parsed", "reasoning", "reasoning_content"}


class StreamOptions(Fields):
    include_usage: bool = False
    include_obfuscation: bool = False
    continuous_usage_stats: Literal[False] = False


class _Options(Fields):
    """The fields that are read here. The others are left for the `sample` request to check."""

    stream: bool = False
    stream_options: StreamOptions = StreamOptions()
    n: Whole = Field(1, ge=1)
    seed: Whole | None = Field(None, ge=-(2**63), lt=2**63)
    echo: bool = False
    tools: list[Any] = Field(default=[])
    functions: list[Any] = Field(default=[])
    link_as_fingerprint: bool = False


class _ChatOptions(_Options):
    logprobs: bool = False
    top_logprobs: Whole = Field(0, ge=0, le=MOST_RIVALS)
    continue_final_message: bool | None = None
    add_generation_prompt: bool | None = None


class _LegacyOptions(_Options):
    logprobs: Whole | None = Field(None, ge=0, le=MOST_RIVALS)


@dataclass(frozen=True)
class Completion:
    """What to run, and how to answer."""

    requests: list[CompletionRequest]
    chat: bool
    stream: bool
    include_usage: bool
    link_as_fingerprint: bool
    offers_tools: bool


def stated_in(body: object) -> dict[str, Any]:
    """As in OpenAI's API, null is the same as leaving a field out."""
    if not isinstance(body, dict):
        raise PlaygroundError('The body must be a JSON object, such as {"model": "gpt2", "prompt": "Hello"}.')
    check_entries(body)
    return {name: value for name, value in body.items() if value is not None}


def completion_of(fields: Mapping[str, Any], *, chat: bool) -> Completion:
    form = _ChatOptions if chat else _LegacyOptions
    _check_names(fields, form, chat)
    options = form(**{name: fields[name] for name in form.model_fields if name in fields})
    prompts = [None] if chat else _prompts(fields.get("prompt", ""))
    most = max(1, min(settings().max_new_tokens, settings().max_total_tokens // options.n // len(prompts)))
    length = fields.get("max_new_tokens", most if chat else min(LEGACY_LENGTH, most))
    only_reads = not chat and type(length) is int and length == 0
    sample = parse_untried(
        {
            "kind": "sample",
            "preset": "raw",
            # OpenAI's penalties count only what the model has written.
            "penalty_scope": "output" if fields.get("frequency_penalty") or fields.get("presence_penalty") else None,
            **{name: value for name, value in fields.items() if name in SampleRequest.model_fields},
            "messages": _messages(fields.get("messages")) if chat else None,
            "prompt": None if chat else "".join(it for it in prompts if isinstance(it, str)),  # checked all at once
            "model": None if fields.get("model") == "" else fields.get("model"),
            "seed": None,
            "max_new_tokens": 1 if only_reads else length,
        }
    )
    shared = dict(sample) | {"length_given": "max_new_tokens" in fields, "echo": options.echo}
    shared |= {"rivals": _rivals(options)} | ({"max_new_tokens": 0} if only_reads else {})
    requests = [_request(shared, prompt, options.seed) for prompt in prompts]
    _check_size(requests)
    if isinstance(options, _ChatOptions):
        _check_chat(options, requests[0])
    usage, tools = options.stream_options.include_usage, bool(options.tools or options.functions)
    return Completion(requests, chat, options.stream, usage, options.link_as_fingerprint, tools)


def _request(shared: dict[str, Any], prompt: str | list[int] | None, seed: int | None) -> CompletionRequest:
    own: dict[str, Any] = {"prompt": None, "prompt_ids": prompt} if isinstance(prompt, list) else {"prompt": prompt}
    own["seed"] = secrets.randbelow(2**31) if seed is None else seed % 2**63
    return CompletionRequest.model_construct(**shared | own)


def _check_names(fields: Mapping[str, Any], form: type[_Options], chat: bool) -> None:
    foreign, route = ("prompt", "/v1/completions") if chat else ("messages", "/v1/chat/completions")
    known = {*SampleRequest.model_fields, *form.model_fields, *RENAMED, "response_format", "cache_salt"} - {"kind"}
    for name in fields:
        if name == foreign:
            raise PlaygroundError(f"{name} belongs to another route: post it to {route}.")
        if name not in known:
            advice = nearest(name, sorted(known)) or " Leave it out."
            raise ApiError(
                f"{named(name)} is not a field of this route.{advice}", param=named(name), code="unknown_parameter"
            )


def _check_size(requests: Sequence[CompletionRequest]) -> None:
    """All the prompts together keep to the limits of one request."""
    first, total = requests[0], "max_total_tokens"
    within(sum(len(it.prompt_ids or ()) for it in requests), "prompt's number of tokens", "max_input_chars")
    within(len(requests) * first.n * max(1, first.max_new_tokens), "n times max_new_tokens, over all prompts,", total)
    shared = len(first.model_dump_json(exclude={"prompt", "prompt_ids", "messages"}))  # Each run and link has a copy.
    within(
        len(requests) * shared // MEGABYTE, "The size in MB of the other fields, once for each prompt,", "max_upload_mb"
    )
    if first.echo and first.rivals is not None:  # The reply may list as many tokens as the longest written one can.
        listed = first.n * (first.rivals + 1) * sum(it.most_prompt_tokens() for it in requests)
        what = f"echo's size (n times the prompts' length times (logprobs + 1) / {MOST_RIVALS + 1})"
        within(listed // (MOST_RIVALS + 1), what, total)


def _check_chat(options: _ChatOptions, request: CompletionRequest) -> None:
    if options.echo:
        raise unsupported("echo", "a chat reply holds only the new text. /v1/completions has it")
    if request.thinking and request.constraints():
        raise PlaygroundError(
            "thinking cannot be on under a constraint, which covers all of the new text: turn it off."
        )
    continues = request.messages is not None and request.messages[-1].role == "assistant"
    for name, fact in ("continue_final_message", continues), ("add_generation_prompt", not continues):
        if getattr(options, name) not in (None, fact):
            raise unsupported(name, "a last message from the assistant is continued, and any other is answered")


def _rivals(options: _ChatOptions | _LegacyOptions) -> int | None:
    if isinstance(options, _LegacyOptions):
        return options.logprobs
    if options.top_logprobs and not options.logprobs:
        raise PlaygroundError('top_logprobs needs "logprobs": true beside it.')
    return options.top_logprobs if options.logprobs else None


def _prompts(given: Any) -> list[Any]:
    prompts = given if isinstance(given, list) and given and not _is_ids(given) else [given]
    if not all(isinstance(it, str) or _is_ids(it) for it in prompts):
        raise PlaygroundError("prompt must be a text, a list of token ids from 0, or a list of either.")
    within(len(prompts), "prompt's number of entries", "max_contexts")
    return prompts


def _is_ids(given: object) -> bool:
    return isinstance(given, list) and bool(given) and all(type(it) is int and 0 <= it < 2**31 for it in given)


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
        raise unsupported(f"{field}.role", f"it is {role}, and {NO_TOOLS}")
    for name, value in message.items():
        if value and name not in ("role", "content", *IGNORED_IN_A_MESSAGE):
            raise unsupported(f"{field}.{named(name)}", "a message holds only a role and text")
    if isinstance(content, list):
        content = "\n".join(_text(part, f"{field}.content.{at}") for at, part in enumerate(content))
    return {"role": "system" if role == "developer" else role, "content": content}


def _text(part: object, field: str) -> str:
    match part:
        case {"type": "text", "text": str(text)}:
            return text
        case {"type": str(kind)} if kind != "text":
            raise unsupported(field, f"its type is {shown(kind)}, and the models read only text")
    raise PlaygroundError(f'{field} must be a part such as {{"type": "text", "text": "Hi"}}.')
