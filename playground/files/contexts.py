"""Reads an uploaded file of contexts for a `score` request: JSON Lines, a JSON array, or a table."""

import re
from collections.abc import Iterator
from typing import Any

from playground.errors import PlaygroundError, within
from playground.files.charsets import Decoded
from playground.files.json_lines import values
from playground.files.lists import placed, read_list
from playground.files.question_parts import PARTS, options_in, passages_in
from playground.files.tables import column_name, rows
from playground.runs.kinds.accuracy.options import with_options
from playground.runs.requests.fields import Fields, Message

Context = str | list[Message]

_TURNS = ("messages", "conversation")
_ASKS = ("prompt", "user", "question")
_COLUMNS = {name + ending: name for name in (*_ASKS, "system", "id", "role", "content") for ending in ("", "s")} | {
    "system prompt": "system",
    "conversation id": "id",
}
_ROLES = ("system", "user", "assistant")
_NO_HEADER = "name a column prompt, user or question, or name three id, role and content"


class Contexts(Fields):
    """One of the two is set. `model_dump(exclude_none=True)` gives the field of a `score` request."""

    prompts: list[str] | None = None
    conversations: list[list[Message]] | None = None


def read_contexts(data: bytes, name: str, encoding: str | None = None) -> tuple[Contexts, Decoded]:
    """The contexts, and the text that they came from, whose `notice` the user must be shown."""
    found, decoded = read_list(data, name, encoding, _from_json, _from_table, "contexts")
    if not found:
        raise PlaygroundError("The file holds no prompt or conversation: add one on each line.")
    plain = isinstance(found[0][1], str)
    for where, context in found:
        if isinstance(context, str) != plain:
            this, others = ("conversation", "plain prompts") if plain else ("plain prompt", "conversations")
            raise PlaygroundError(f"{where} is a {this}, but those before it are {others}: use one sort in a file.")
    contexts = [context for _, context in found]
    return Contexts.model_validate({"prompts" if plain else "conversations": contexts}), decoded


def _from_json(text: str) -> Iterator[tuple[str, Context]]:
    for line, value in values(text):
        if isinstance(value, dict) and (many := value.get("prompts") or value.get("conversations")):
            value = many
        if isinstance(value, list) and value and not _is_message(value[0]):
            yield from ((where, _context(item, where)) for where, item in placed(value, line))
        else:
            yield f"Line {line:,}", _context(value, f"Line {line:,}")


def _from_table(text: str) -> Iterator[tuple[str, Context]]:
    conversations: dict[str, tuple[str, list[Message]]] = {}
    key = ""
    for line, row in rows(text, PARTS | _COLUMNS, _is_header, _NO_HEADER):
        where = f"Line {line:,}"
        turns = {"role", "content"} <= row.keys()
        needed = ("role", "content") if turns else _ASKS
        if blank := [name for name in needed if name in row and not row[name].strip()]:
            raise PlaygroundError(f"{where} has nothing in its {blank[0]} column: fill it in, or delete the row.")
        if turns:
            key = row.get("id", "").strip() or key  # a spreadsheet's merged cell is written once
            conversations.setdefault(key, (where, []))[1].append(_message(row, where))
        elif row.get("user", "").strip().lower() in _ROLES:  # the "header" was a row whose role is user
            raise PlaygroundError(f"{where} holds a role, but no header names the columns: {_NO_HEADER}.")
        else:
            yield where, _context(row, where)
    yield from conversations.values()


def _is_header(names: set[str]) -> bool:
    return not names.isdisjoint(_ASKS) or {"role", "content"} <= names


def _is_message(value: object) -> bool:
    return isinstance(value, dict) and "role" in _named(value)


def _named(record: dict[str, Any]) -> dict[str, Any]:
    return {column_name(key): value for key, value in record.items() if value is not None}


def _context(value: object, where: str) -> Context:
    if isinstance(value, str):
        return _text(value, where)
    if isinstance(value, list) and value:
        return [_message(each, where) for each in value]
    record = _named(value) if isinstance(value, dict) else {}
    given = [name for name in _TURNS if name in record][:1] or [name for name in _ASKS if name in record]
    if len(given) > 1:
        raise PlaygroundError(
            f"{where} has both {given[0]} and {given[1]}: keep the one to score, and rename the other."
        )
    if not given or not isinstance(held := record[given[0]], list if given[0] in _TURNS else str | list):
        raise PlaygroundError(f"{where} must be a string, a list of messages, or an object with messages or prompt.")
    if isinstance(held, str):
        with within(where):
            held = _with_its_parts(held, record, is_prompt=given == ["prompt"])
    if given == ["prompt"] and isinstance(held, str) and "system" not in record:
        return _text(held, where)
    system = [{"role": "system", "content": record["system"]}] if str(record.get("system", "")).strip() else []
    return _context([*system, *(held if isinstance(held, list) else [{"role": "user", "content": held}])], where)


def _with_its_parts(asked: str, record: dict[str, Any], is_prompt: bool) -> str:
    """A prompt is continued, so no options may come after it, and a `text` beside it is what follows."""
    parts = {PARTS[name]: value for name, value in record.items() if name in PARTS}
    if is_prompt:
        parts.pop("text", None)
    whole = "\n\n".join([*passages_in(parts), asked])
    options = None if is_prompt else options_in(parts)
    return with_options(whole, options.texts) if options else whole


def _message(value: object, where: str) -> Message:
    record = _named(value) if isinstance(value, dict) else {}
    role, content = record.get("role"), record.get("content")
    if not isinstance(role, str) or not isinstance(content, str):
        raise PlaygroundError(f"{where}: each message needs a role and a content, both as text.")
    if (role := role.strip().lower()) not in _ROLES:
        raise PlaygroundError(f"{where}: role must be system, user or assistant, not {role[:40]!r}.")
    return Message.model_validate({"role": role, "content": _text(content, where)})


def _text(text: str, where: str) -> str:
    if re.search("[\ud800-\udfff]", text):
        raise PlaygroundError(f"{where} holds half of a character: type it again.")
    return text
