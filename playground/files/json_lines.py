"""Splits text into JSON values: one a line, or pretty-printed over several."""

import json
import re
from collections.abc import Iterator
from typing import Any, NamedTuple

from playground.errors import PlaygroundError

_DECODER = json.JSONDecoder()
_START = re.compile(r"\S")
# Every repeat is possessive (*+), so that a long run of blanks is read once.
_LINE_END = re.compile(r"[^\S\n]*+,?[^\S\n]*+(?:\n|\Z)")
_LINE = re.compile(r".*")
# A pretty-printed value has a lone bracket on its first line, or a key on its second. Its later lines are indented,
# or begin with a key or a closing bracket.
_SPREAD = re.compile(r"""(?:[{\[][^\S\n]*+(?=\n)|.*+(?=\n\s*+["']))(?:\n++[\s"'}\]].*+)*+""")


class Entry(NamedTuple):
    line: int
    value: Any = None
    problem: str | None = None


def entries(text: str) -> Iterator[Entry]:
    """A broken value gives one entry with its problem, and reading goes on after it."""
    line, start, end = 1, 0, 0
    while found := _START.search(text, end):
        line += text.count("\n", start, found.start())
        start = found.start()
        try:
            value, end = _DECODER.raw_decode(text, start)
            if not (rest := _LINE_END.match(text, end)):
                raise json.JSONDecodeError("Extra text", text, end)
        except (ValueError, RecursionError) as error:
            broken = _SPREAD.match(text, start) or _LINE.match(text, start)
            assert broken is not None
            end = broken.end()
            yield Entry(line, problem=_problem(error, line, end))
        else:
            end = rest.end()
            yield Entry(line, value)


def values(text: str) -> Iterator[tuple[int, Any]]:
    """Each value with its line. The first broken one ends the reading with a refusal."""
    for line, value, problem in entries(text):
        if problem:
            raise PlaygroundError(problem)
        yield line, value


def _problem(error: Exception, line: int, end: int) -> str:
    if isinstance(error, RecursionError):
        return f"Line {line:,} is JSON that is nested too deeply."
    if not isinstance(error, json.JSONDecodeError):
        return f"Line {line:,} is not valid JSON: it holds an endless number."
    if error.doc.startswith(("#", "//", "/*"), error.pos):
        return f"Line {error.lineno:,} is not valid JSON, which has no comments: remove it."
    if error.pos >= end:
        return f"Line {line:,} is not valid JSON: it ends too soon. Close every bracket and quote."
    cause = error.msg.removesuffix(" at").removesuffix(" starting").lower()
    if error.doc.startswith(("]", "}"), error.pos) and error.doc[: error.pos].rstrip().endswith(","):
        cause = "a comma comes just before the closing bracket"
    return f"Line {error.lineno:,} is not valid JSON: {cause} at column {error.colno:,}."
