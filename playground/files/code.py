"""A request as the Python, or the shell command, that runs it."""

import json
import re
import shlex
from collections.abc import Mapping
from typing import Any

from playground.errors import PlaygroundError
from playground.runs.kinds.accuracy.request import AccuracyRequest
from playground.runs.kinds.compare.request import CompareRequest
from playground.runs.registry import KINDS
from playground.runs.requests import Request
from playground.runs.requests.parsing import validate

WIDTH = 88


def as_python(request: Request | Mapping[str, Any]) -> str:
    fields = essentials(request)
    call = f"trace = playground.run({_literal(fields, indent='')})"
    return f"import playground\n\n{call}\n{KINDS[fields['kind']].trace.PRINTS}\n"


def as_command(request: Request | Mapping[str, Any]) -> str:
    """For a POSIX shell. What flags cannot carry goes to `playground run` as JSON."""
    fields = essentials(request)
    flags = [_flag(name, value) for name, value in fields.items() if name != "kind"]
    if fields["kind"] in ("compare", "accuracy") or not all(_is_safe(word) for flag in flags for word in flag[1:]):
        return f"playground run - <<'JSON'\n{_json(fields)}\nJSON"
    lines = [f"playground {fields['kind']}"]
    for flag in map(shlex.join, flags):
        if len(lines[-1]) + len(flag) < WIDTH:
            lines[-1] += f" {flag}"
        else:
            lines.append(f"  {flag}")
    return " \\\n".join(lines)


def essentials(given: Request | Mapping[str, Any]) -> dict[str, Any]:
    """The fewest fields that give the same request. Defaults depend on each other, so it tries leaving out each."""
    request = given if isinstance(given, Request) else validate(given)
    stated = request.model_dump(exclude_none=True)
    if isinstance(request, CompareRequest | AccuracyRequest):
        stated["runs"] = {label: essentials(run) for label, run in request.runs.items()}
    first = ("kind", "model", "table", "prompt", "messages", "prefix", "suffix", "text", "preset")
    fields = {name: stated[name] for name in (*first, *stated) if name in stated}
    for name in list(fields):
        fewer = {other: value for other, value in fields.items() if other != name}
        try:
            fields = fewer if validate(fewer) == request else fields
        except PlaygroundError:
            continue
    return fields


def _literal(value: object, indent: str | None = None) -> str:
    """Spread over lines, at `indent`, if one line would be long."""
    if not isinstance(value, list | dict):
        shown = repr(value)
        return f'"{shown[1:-1]}"' if isinstance(value, str) and '"' not in value else shown
    opening, closing = "{}" if isinstance(value, dict) else "[]"
    pairs = (
        [(f"{_literal(key)}: ", value[key]) for key in value] if isinstance(value, dict) else [("", v) for v in value]
    )
    line = opening + ", ".join(key + _literal(item) for key, item in pairs) + closing
    if indent is None or len(indent + line) <= WIDTH - 24 or all(isinstance(item, int | float) for _, item in pairs):
        return line
    inner = indent + "    "
    return opening + "".join(f"\n{inner}{key}{_literal(item, inner)}," for key, item in pairs) + f"\n{indent}{closing}"


def _flag(name: str, value: object) -> list[str]:
    name = name.replace("_", "-")
    if isinstance(value, bool):
        return [f"--{name}" if value else f"--no-{name}"]
    if isinstance(value, dict) or name in ("messages", "conversations"):
        return [f"--{name}", _json(value)]
    return [f"--{name}", *map(str, value if isinstance(value, list) else [value])]


def _is_safe(word: str) -> bool:
    """A word must not read as a flag, nor hold a character that is lost when it is pasted into a terminal."""
    return not re.match(r"-(?!\d+(\.\d+)?\Z)", word) and word.replace("\n", "").isprintable()


def _json(value: object) -> str:
    text = json.dumps(value, ensure_ascii=False)
    return text if text.isprintable() else json.dumps(value)
