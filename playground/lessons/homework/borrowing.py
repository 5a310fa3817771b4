"""Finds out whether a student's file leaves the work to the playground's own stages, searches or kernels."""

import ast
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from types import FrameType

import playground

_OURS = (
    "playground.kernels",
    "playground.decoding.stages",
    "playground.decoding.beam",
    "playground.decoding.search",
    *(f"playground.{name}" for name in playground.__all__ if name.startswith("top_")),
)
_FRAMEWORK = tuple(
    f"playground.decoding.{it}" for it in ("stages.own", "stages.stage", "stages.knob", "search.own_decoder")
)
"""These run a student's code, and hold no method."""


def imported(source: bytes) -> list[str]:
    """What a file imports of them, or reaches through the name `playground`."""
    names = set[str]()
    for node in ast.walk(ast.parse(source)):
        if isinstance(node, ast.Import):
            names |= {it.name for it in node.names}
        elif isinstance(node, ast.ImportFrom):
            names |= {f"{node.module}.{it.name}" for it in node.names}
        elif isinstance(node, ast.Attribute) and isinstance(node.value, ast.Name):
            names.add(f"{node.value.id}.{node.attr}")
    return sorted(filter(_is_ours, names))


@contextmanager
def calls_noted(modules: list[str]) -> Iterator[None]:
    """Adds the first of their modules whose code is run in this block, however it was reached."""

    def note(frame: FrameType, event: str, value: object) -> None:
        if not modules and _is_ours(module := str(frame.f_globals.get("__name__"))):
            modules.append(module)

    earlier = sys.gettrace()
    sys.settrace(note)
    try:
        yield
    finally:
        sys.settrace(earlier)


def _is_ours(name: str) -> bool:
    return name.startswith(_OURS) and not name.startswith(_FRAMEWORK)
