"""Rows as CSV in which no cell is a live formula. Write it as "utf-8-sig" if Excel is to open it."""

import csv
import io
import re
from collections.abc import Iterable, Sequence

from playground.runs.requests import Message

Row = Sequence[str | float | None]

# Spreadsheets skip blanks and invisible characters before a formula, and take full-width signs for ASCII ones.
_FORMULA = re.compile(r"[\t\r]|[\s\x00-\x1f\u200b-\u200f\u2060\ufeff]*[=+\-@＝＋－＠]")


def csv_text(rows: Iterable[Row]) -> str:
    sheet = io.StringIO()
    csv.writer(sheet, quoting=csv.QUOTE_NONNUMERIC).writerows(map(_inert, row) for row in rows)
    return sheet.getvalue()


def _inert(cell: str | float | None) -> str | float | None:
    if isinstance(cell, bool):
        return int(cell)
    return "'" + cell if isinstance(cell, str) and _FORMULA.match(cell) else cell


def transcript(context: str | list[Message]) -> str:
    return context if isinstance(context, str) else "\n".join(f"{turn.role}: {turn.content}" for turn in context)
