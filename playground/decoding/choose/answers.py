"""The answer that a text gives, spelt so that equal answers are equal strings."""

import re
import unicodedata
from decimal import Decimal

from playground.decoding.choose.records import AnswerPart

NUMBER = re.compile(
    r"""
    (?: (?<![\w)]) [-−] )?                                # a minus sign, but not the dash of 3-4
    (?: (?: \d{1,3} (?:,\d{3})+ (?!\d) | \d+ ) (?:\.\d+)?   # 1,200 or 1200, and any decimals
      | (?<![\w.]) \.\d+ )                                # .5
    """,
    re.VERBOSE,
)


def answer_of(text: str, part: AnswerPart) -> str | None:
    """None if the text gives no answer."""
    pieces = {
        "whole": [text],
        "first_line": text.splitlines(),
        "first_word": text.split(),
        "last_number": NUMBER.findall(text)[-1:],
    }[part]
    return next(filter(None, map(_plain, pieces)), None)


def _plain(piece: str) -> str:
    """Without capitals or outer punctuation. A number keeps its sign and its point."""
    number = NUMBER.search(piece)
    if number and not _trimmed(piece[: number.start()] + piece[number.end() :]):
        return _by_value(number[0])
    return _trimmed(piece).casefold()


def _trimmed(piece: str) -> str:
    marks = {it for it in set(piece) if it.isspace() or it == "`" or unicodedata.category(it).startswith("P")}
    return piece.strip("".join(marks))


def _by_value(number: str) -> str:
    """1,200 and 1200.0 both give 1200. A float would merge long numbers that differ in their last digits."""
    value = Decimal(number.replace(",", "").replace("−", "-"))
    digits = f"{value:f}" if value else "0"
    return digits.rstrip("0").rstrip(".") if "." in digits else digits
