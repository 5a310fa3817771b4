"""A run as the Python, or the shell command, that repeats it. `stop_after` is for a run that was stopped."""

import json
import re
import shlex
from typing import Any

from playground.runs.registry import KINDS
from playground.runs.requests import Request

WIDTH = 88
LONGEST_FLAGS = 20_000  # characters. A system limits the length of a command line.
FIRST = ("kind", "model", "other_model", "table", "prompt", "messages", "prefix", "suffix", "text", "preset")


def as_python(request: Request, stop_after: int | None = None) -> str:
    stopping = "" if stop_after is None else f", stop_after={stop_after}"
    call = f"trace = playground.run({_literal(_essentials(request), indent='')}{stopping})"
    return f"import playground\n\n{call}\n{KINDS[request.kind].trace.prints(request)}\n"


def as_command(request: Request, stop_after: int | None = None) -> str:
    """For a POSIX shell. What flags cannot carry goes to `playground run` as JSON."""
    fields = _essentials(request)
    stopping = [] if stop_after is None else [f"--stop-after {stop_after}"]
    flags = [_flag(name, value) for name, value in fields.items() if name != "kind"]
    values = [word for flag in flags for word in flag[1:]]
    if (
        "runs" in fields
        or "stages" in fields
        or len(" ".join(values)) > LONGEST_FLAGS
        or not all(map(_is_safe, values))
    ):
        return " ".join(["playground run -", *stopping, f"<<'JSON'\n{_json(fields)}\nJSON"])
    lines = [f"playground {request.kind}"]
    for flag in [*map(shlex.join, flags), *stopping]:
        if len(lines[-1]) + len(flag) < WIDTH:
            lines[-1] += f" {flag}"
        else:
            lines.append(f"  {flag}")
    return " \\\n".join(lines)


def _essentials(request: Request) -> dict[str, Any]:
    """The fewest fields that give the same request. Defaults depend on each other, so it tries leaving out each."""
    stated = request.model_dump(exclude_none=True)
    if "runs" in stated:
        stated["runs"] = {label: _essentials(run) for label, run in dict(request)["runs"].items()}
    fields = {name: stated[name] for name in (*FIRST, *stated) if name in stated}
    for name in list(fields)[1:]:
        fewer = {other: value for other, value in fields.items() if other != name}
        if request.completed(fewer) == request.completed(stated):
            fields = fewer
    return fields


def _literal(value: object, indent: str | None = None) -> str:
    """Spread over lines, at `indent`, if one line would be long."""
    if not isinstance(value, list | dict):
        shown = repr(value)
        return f'"{shown[1:-1]}"' if isinstance(value, str) and '"' not in value else shown
    if isinstance(value, list) and all(isinstance(item, int | float) for item in value):
        return repr(value)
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
    words = value if isinstance(value, list) else [value]
    if any(isinstance(word, dict | list) for word in words):
        return [f"--{name}", _json(value)]
    return [f"--{name}", *map(str, words)]


def _is_safe(word: str) -> bool:
    """A word must not read as a flag, nor hold a character that is lost when it is pasted into a terminal."""
    return not re.match(r"-(?!\d+(\.\d+)?\Z)", word) and word.replace("\n", "").isprintable()


def _json(value: object) -> str:
    text = json.dumps(value, ensure_ascii=False)
    return text if text.isprintable() else json.dumps(value)
