"""A log may hold a stream that was cut off, and then the client's second try. Each try is a reply of its own."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

Json = Mapping[str, Any]


def last_try_starts(messages: Sequence[Json]) -> int:
    ids = [it["id"] for it in messages if isinstance(it.get("id"), str) and it["id"]]
    ids_name_replies = len(set(ids)) < len(ids)  # Some servers give each chunk an id of its own.
    start, last_id, under_way = 0, None, set[int]()
    for at, message in enumerate(messages):
        reply_id = message.get("id") or last_id
        opened = {reply for reply, said in _said(message) if said.get("role")}
        if (ids_name_replies and last_id not in (None, reply_id)) or opened & under_way or _is_first(message):
            start, under_way = at, set()
        last_id = reply_id
        # Most servers name the role in a reply's first chunk alone. Ollama names it in all, so there it says nothing.
        under_way |= {reply for reply, said in _said(message) if said.get("content") and not said.get("role")}
    return start


def _said(message: Json) -> Iterator[tuple[int, Json]]:
    """A stream's closing chunk is left out, since it may name the role again."""
    for it in message.get("choices") or []:
        if it.get("message") or not it.get("finish_reason"):
            yield it.get("index") or 0, it.get("message") or it.get("delta") or {}


def _is_first(message: Json) -> bool:
    """In a Responses stream, or in one of llama.cpp's own."""
    first_token = message.get("tokens_predicted") == 1 and message.get("stop") is False and not message.get("index")
    return first_token or message.get("type") == "response.created"
