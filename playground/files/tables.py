"""Reads a table as spreadsheets save it: any usual separator, a title above the header, blank rows."""

import csv
import io
import re
from collections.abc import Callable, Iterator, Mapping
from typing import NamedTuple

from playground.errors import PlaygroundError

SEPARATORS = ",;\t|"
TITLE_LINES = 20
"""How far down the header may be."""

_NO_SEPARATOR = "\x1f"  # in a table of one column, a comma is part of the text


class _Header(NamedTuple):
    names: set[str]
    cells: list[str]
    line: int
    separator: str

    @classmethod
    def of(cls, text: str, line: int, separator: str, columns: Mapping[str, str]) -> "_Header":
        cells = next(csv.reader([text[:10_000].rstrip("\n")], delimiter=separator, skipinitialspace=True), [])
        return cls({columns[name] for name in map(column_name, cells) if name in columns}, cells, line, separator)


def column_name(cell: str) -> str:
    return " ".join(re.split(r"[\s_-]+", cell.lower())).strip(" :*")


def rows(
    text: str, columns: Mapping[str, str], is_header: Callable[[set[str]], bool], advice: str
) -> Iterator[tuple[int, dict[str, str]]]:
    """Each row's line, and its cells by column. `columns` maps the spellings of a name to the name."""
    if not text.strip():
        return
    lines = io.StringIO(text)
    header = _find_header([lines.readline() for _ in range(TITLE_LINES)], columns, is_header)
    if header is None:
        raise PlaygroundError(f"Line 1 is not a header, and none follows it: {advice}.")
    names = [columns.get(column_name(cell)) for cell in header.cells]
    if twice := [name for name in names if name and names.count(name) > 1]:
        raise PlaygroundError(f"Line {header.line} names the column {twice[0]} twice: rename one.")
    places = {name: place for place, name in enumerate(names) if name}
    for line, cells in _records(text, header):
        if not "".join(cells).strip().strip(SEPARATORS) or cells == header.cells:
            continue
        if "".join(cells[len(names) :]).strip():
            raise PlaygroundError(
                f"Line {line:,} has {len(cells)} cells, and the header has {len(names)}: "
                f"put quotes around text that holds {header.separator!r}."
            )
        yield line, {name: cells[place] if place < len(cells) else "" for name, place in places.items()}


def _find_header(lines: list[str], columns: Mapping[str, str], is_header: Callable[[set[str]], bool]) -> _Header | None:
    title = None
    for number, line in enumerate(lines, 1):
        readings = [_Header.of(line, number, separator, columns) for separator in _NO_SEPARATOR + SEPARATORS]
        header = max(readings, key=lambda header: (len(header.names), len(header.cells)))
        if not is_header(header.names):
            continue
        filled = [column_name(cell) for cell in header.cells if cell.strip()]
        if len(filled) > 1 or filled[0] in header.names:
            return header
        title = title or header  # "Questions", alone on its line, is the header only if no better one follows
    return title


def _records(text: str, header: _Header) -> Iterator[tuple[int, list[str]]]:
    lines = io.StringIO(text)
    *_, header_line = (lines.readline() for _ in range(header.line))
    # A leading space can matter to a model, so it is dropped only if the header is spaced out too.
    spaced = f"{header.separator} " in header_line
    reader = csv.reader(lines, delimiter=header.separator, skipinitialspace=spaced, strict=True)
    line = header.line + 1
    try:
        for cells in reader:
            yield line, cells
            line = header.line + reader.line_num + 1
    except csv.Error as error:
        if "field limit" in str(error):
            raise PlaygroundError(f"Line {line:,} holds a cell that is too long: shorten it.") from None
        raise PlaygroundError(
            f'Line {line:,} has a quote that does not close its cell: write "" for a quote inside quotes.'
        ) from None
