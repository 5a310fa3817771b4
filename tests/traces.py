"""Traces for tests that need no model: the frozen ones, and fresh runs of a toy table."""

import json
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from hypothesis import settings
from hypothesis import strategies as st

FROZEN = Path(__file__).parent / "frozen"
"""Files that earlier releases wrote. They stand for what users have stored, so they are never written again."""

KINDS = tuple(path.stem for path in sorted(FROZEN.glob("*.json")) if path.stem != "fingerprints")
"""The kinds that the first release had."""
TABLE = "<start>: The 1\nThe: nice 0.5, dog 0.4, car 0.1\nnice: day 0.6, house 0.4\ndog: has 0.9, <end> 0.1"
TOY = {"table": TABLE, "prompt": "The"}
MARKUP = "<b>x</b>[bold]$x$&amp;\x1b[31m"

seeded = settings(derandomize=True, deadline=None, database=None, max_examples=150)
json_values = st.recursive(
    st.none() | st.booleans() | st.integers(-2, 9) | st.integers() | st.floats() | st.text(max_size=8),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.text(max_size=4), inner, max_size=3),
    max_leaves=4,
)


def stored(kind: str) -> dict[str, Any]:
    return json.loads((FROZEN / f"{kind}.json").read_bytes())


def holds(got: Any, old: Any) -> bool:
    """Whether everything in `old` is still there. A later release may add fields."""
    if isinstance(old, dict):
        return isinstance(got, dict) and all(key in got and holds(got[key], old[key]) for key in old)
    if isinstance(old, list):
        return isinstance(got, list) and len(got) == len(old) and all(map(holds, got, old))
    return got == old


def runs_in(page: Path) -> dict[str, Any]:
    """The title, traces and notes in a hand-in or a replay."""
    return json.loads(page.read_text("utf-8").partition('id="runs">')[2].partition("</script>")[0])


def slots(value: Any) -> Iterator[tuple[Any, Any]]:
    """Every (container, key) in a JSON value."""
    for key in list(value) if isinstance(value, dict) else range(len(value)) if isinstance(value, list) else ():
        yield value, key
        yield from slots(value[key])


def changed(value: Any, path: str, new: object) -> Any:
    *way, last = (int(key) if key.isdigit() else key for key in path.split("."))
    container = value
    for key in way:
        container = container[key]
    container[last] = new
    return value
