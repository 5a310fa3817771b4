"""The limits that a host can change. They apply to running a request, never to opening a stored trace."""

from collections.abc import Iterator, Mapping
from typing import Literal, get_origin

from playground.errors import PlaygroundError
from playground.runs.requests.fields import Message, Request
from playground.runs.requests.refusals import named
from playground.settings import settings, variable

MAX_ENTRIES = 300_000


def within(amount: int, what: str, setting: str) -> None:
    if amount > (limit := getattr(settings(), setting)):
        shown = f"{amount:,}" if amount < 10**18 else "enormous"
        raise PlaygroundError(
            f"{what} is {shown}, over the limit of {limit:,}: lower it, or have the host raise {variable(setting)}."
        )


def check_entries(given: Mapping[object, object]) -> None:
    """Count what the lists and objects hold, before the much slower work of checking each entry."""
    entries = len(given)
    for name, field in given.items():
        pending = [field]
        while pending and entries <= MAX_ENTRIES:
            if isinstance(value := pending.pop(), list | tuple | dict):
                entries += len(value)
                pending += value.values() if isinstance(value, dict) else value
        if entries > MAX_ENTRIES:
            raise PlaygroundError(f"{named(name)} takes the request over {MAX_ENTRIES:,} entries in all: give fewer.")


def check_text(request: Request) -> None:
    sizes = {}
    for name, field in type(request).model_fields.items():
        if name in ("runs", "order") or get_origin(field.annotation) is Literal:
            continue  # not typed text; each of `runs` is checked on its own
        value = getattr(request, name)
        text = "" if value == field.default else "".join(_texts(value))
        try:
            text.encode()
        except UnicodeEncodeError:
            raise PlaygroundError(f"{name} holds half of a character: type it again.") from None
        sizes[name] = 0 if name == "model" else len(text)
    largest = max(sizes, key=sizes.__getitem__)
    within(sum(sizes.values()), f"The number of characters of input (most are in {largest})", "max_input_chars")


def _texts(value: object) -> Iterator[str]:
    if isinstance(value, str):
        yield value
    elif isinstance(value, Message):
        yield value.content
    elif isinstance(value, list | dict):
        if isinstance(value, dict):  # In a table of weights, the keys are what was typed.
            yield from (key for key, item in value.items() if isinstance(key, str) and isinstance(item, float))
        for item in value.values() if isinstance(value, dict) else value:
            yield from _texts(item)
