"""A `LogitsProcessor` of transformers as a stage. Many keep state between calls, so each text gets a fresh copy."""

import copy
import inspect
from collections.abc import Iterator
from typing import Any

_BASES = ("LogitsProcessor", "LogitsProcessorList")
_SHARED = ("Module", "PreTrainedTokenizerBase")


def is_processor(code: Any) -> bool:
    """A processor, a class of them, or anything else that is called as `generate` calls one."""
    if _descends(code if isinstance(code, type) else type(code), _BASES):
        return True
    try:
        names = list(inspect.signature(code.__call__ if isinstance(code, type) else code).parameters)
    except (TypeError, ValueError):
        return False
    return names[isinstance(code, type) :][:2] == ["input_ids", "scores"]


def copy_of(processor: Any) -> Any:
    """A deep copy, but for any model or tokenizer that it holds."""
    return copy.deepcopy(processor, {id(it): it for it in _shared_in(processor, set())})


def _shared_in(thing: Any, seen: set[int]) -> Iterator[Any]:
    if id(thing) in seen or isinstance(thing, type | int | float | str) or inspect.ismodule(thing):
        return
    seen.add(id(thing))
    if _descends(type(thing), _SHARED):
        yield thing
        return
    held = thing.values() if isinstance(thing, dict) else thing if isinstance(thing, list | tuple) else ()
    for part in (*held, *getattr(thing, "__dict__", {}).values(), getattr(thing, "__self__", None)):
        yield from _shared_in(part, seen)


def _descends(kind: type, names: tuple[str, ...]) -> bool:
    """By name, since reading a file of stages must not wait for transformers to be imported."""
    return any(it.__name__ in names and it.__module__.startswith(("torch.", "transformers.")) for it in kind.__mro__)
