"""What the readers of uploaded lists share: the limits, and telling JSON from a table."""

import itertools
import re
from collections.abc import Callable, Iterator
from typing import TypeVar

from playground.errors import PlaygroundError
from playground.files.charsets import Decoded, decode
from playground.files.files import check_size, upload_limit
from playground.settings import settings, variable

T = TypeVar("T")
Reader = Callable[[str], Iterator[T]]

MAX_LINES = 100_000


def placed(items: list[T], line: int) -> Iterator[tuple[str, T]]:
    """Each item of a JSON list, with the words by which a refusal says where it is."""
    return ((f"Entry {number:,} of the list at line {line:,}", item) for number, item in enumerate(items, 1))


def read_list(
    data: bytes, name: str, encoding: str | None, from_json: Reader[T], from_table: Reader[T], noun: str
) -> tuple[list[T], Decoded]:
    """The file's entries, and the text that they came from. `noun` is what a refusal calls them."""
    check_size(len(data), upload_limit())
    decoded, limit = decode(data, encoding), settings().max_contexts
    text = decoded.text
    if max(text.count("\n"), text.count("{")) > MAX_LINES:
        raise PlaygroundError(f"The file holds more than {MAX_LINES:,} lines or objects: split it.")
    is_json = re.match(r'\s*(?:\{|\[\s*[\[{"\]])', text) or name.lower().endswith((".json", ".jsonl", ".ndjson"))
    # Text pasted into a spreadsheet brings no-break spaces, which look the same but are other tokens.
    reader = from_json(text) if is_json else from_table(text.replace("\xa0", " "))
    try:
        found = list(itertools.islice(reader, limit + 1))
    except PlaygroundError as refusal:  # A wrong encoding may be the cause.
        raise PlaygroundError(f"{refusal} {decoded.notice() or ''}".rstrip()) from None
    if len(found) > limit:
        raise PlaygroundError(
            f"The file holds more than {limit:,} {noun}: split it, or have the host raise {variable('max_contexts')}."
        )
    return found, decoded
