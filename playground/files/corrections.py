"""Results that the first release got wrong. One of its links runs the right way, and says what has changed."""

import re
from collections.abc import Callable, Iterable, Mapping
from typing import Any

from playground.runs.kinds.compare.request import CompareRequest
from playground.runs.requests import Request

Fields = Mapping[str, Any]
"""A request as JSON."""

_TOKEN_NAME = re.compile(r"<[^\s<>]{1,40}>|\[/?[A-Z_]{3,40}\]")
_UNAFFECTED_MODELS = {
    None,
    *("smollm2-135m", "smollm2-360m", "gpt2", "distilgpt2", "qwen3-0.6b", "gemma3-270m", "gemma4-e2b"),
    *("modernbert", "roberta"),
}


def _conversations(fields: Fields) -> list[list[Fields]]:
    conversations = fields.get("conversations") or [fields.get("messages")]
    return [messages for messages in conversations if messages]


def _ends_with_a_reply(fields: Fields) -> bool:
    return any(messages[-1]["role"] == "assistant" for messages in _conversations(fields))


def _names_a_token(fields: Fields) -> bool:
    return any(_TOKEN_NAME.search(message["content"]) for messages in _conversations(fields) for message in messages)


_CORRECTIONS: dict[str, Callable[[Fields], object]] = {
    "DRY no longer counts a repeat across a line break, a colon, a quote, an asterisk or a special token, and it "
    "spares the stop token": lambda fields: fields.get("dry_multiplier"),
    "a conversation that ends with the assistant's message now continues that message": _ends_with_a_reply,
    "the name of a special token in a message is now read as plain text": _names_a_token,
    "the start tokens, context windows and spaces of some models that hosts add have been corrected": (
        lambda fields: fields.get("model") not in _UNAFFECTED_MODELS
    ),
}


def corrections(requests: Iterable[Request]) -> tuple[str, ...]:
    """A notice for each correction that bears on one of these requests, or on a run that one of them compares."""
    runs = [
        run.model_dump(mode="json")
        for request in requests
        for run in (request.decoders().values() if isinstance(request, CompareRequest) else [request])
    ]
    return tuple(
        f"This link is from an earlier version, so the result may differ from the sender's: {change}."
        for change, affects in _CORRECTIONS.items()
        if any(map(affects, runs))
    )
