"""The answer that a text gives, spelt so that equal answers are equal strings. Votes and marks both read it here."""

import re
import unicodedata
from typing import NamedTuple

from playground.decoding.choose.numbers import CASED, MINUS, NUMBER, RAISED, value_of
from playground.decoding.choose.records import AnswerPart

_WORD = rf"""
    (?P<percent> \\?% | (?i:per\ ?cent)\b )
  | (?: (?<=\d) | (?<=\d\ ) ) [{CASED}]{{1,3}} / [{CASED}]+ {RAISED}?         # km/h after a number
  | [A-Za-z] (?: \# | \+\+ ) | (?i: AB | [A-FO] ) [-+] (?!\w) | °[CFcf]\b     # C#, C++, the grade A-, °C
  | {MINUS} [a-z] \b                                                          # -x
  | [{CASED}] (?: [{CASED}] | \d (?![.,]?\d) )* {RAISED}?                     # Paris, H2O, m^2
  | {RAISED}                                                                  # the exponent of (a + b)^2
  | \S
"""
_PIECE = re.compile(rf"(?P<number> {NUMBER.pattern} ) | {_WORD}", re.VERBOSE)

_UNIT_NAMES = {
    "mm": "millimetres millimeters",
    "cm": "centimetres centimeters",
    "m": "metres meters",
    "km": "kilometres kilometers",
    "mi": "miles",
    "ft": "feet",
    "g": "grams",
    "kg": "kilograms",
    "s": "seconds",
    "min": "minutes",
    "h": "hours",
} | dict.fromkeys(["%", "°c", "°f", "cm2", "m2", "km2", "cm3", "m3", "mg", "lb", "ml", "l", "ms"], "")
_UNITS = {name: symbol for symbol, names in _UNIT_NAMES.items() for name in (symbol, *names.split())}


class Piece(NamedTuple):
    """A number, a word or a mark. A text is compared piece by piece, so "5 km" is not in "0.5 km", nor C in C#."""

    spelling: str
    value: str | None  # if it is a number
    start: int
    end: int


class Quantity(NamedTuple):
    value: str
    unit: str | None  # if it is one of the common ones


def answer_of(text: str, part: AnswerPart, cut_off: bool = False) -> str | None:
    """None if the text gives no answer. One that was cut off, as at "9 - 4 =", has not come to its last number."""
    if part == "last_number":
        last = None if cut_off else last_quantity(text)
        return last and last.value + ("%" if last.unit == "%" else "")
    parts = {"whole": [text], "first_line": text.splitlines(), "first_word": text.split()}[part]
    return next(filter(None, map(_plain, parts)), None)


def is_settled(text: str, part: AnswerPart) -> bool:
    """Whether the answer stays as it is, however the text goes on: its first line, or its first word, has ended."""
    ends = {"first_line": "\n", "first_word": " \n"}.get(part, "")
    return answer_of(text[: max(map(text.rfind, ends), default=-1) + 1], part) is not None


def last_quantity(text: str) -> Quantity | None:
    pieces = pieces_of(tidied(text))
    for at, piece in reversed(list(enumerate(pieces))):
        if piece.value:
            following = pieces[at + 1].spelling if pieces[at + 1 :] else ""
            return Quantity(piece.value, _UNITS.get(following.partition("/")[0]))
    return None


def tidied(text: str) -> str:
    """Without curly apostrophes or runs of spaces, and with one way to write an accent."""
    return re.sub(r"[^\S\n\u2009\u202f]+", " ", unicodedata.normalize("NFC", text)).replace("’", "'")


def pieces_of(text: str) -> list[Piece]:
    pieces = []
    for found in _PIECE.finditer(text):
        if not found["number"]:
            word = "%" if found["percent"] else re.sub(r"(?<=.)[\^{}]", "", unicodedata.normalize("NFKC", found[0]))
            pieces.append(Piece(word.casefold(), None, *found.span()))
            continue
        if currency := found["currency"]:
            pieces.append(Piece(currency, None, *found.span()))
        spelling = found[0].replace(currency or "", "").lstrip("\\").casefold()
        pieces.append(Piece(spelling, value_of(found), *found.span()))
    return pieces


def is_quantity(pieces: list[Piece]) -> bool:
    """Whether they open with a number, which then counts by its value. That in "Python 3.10" is part of a name."""
    return any(piece.value and piece.start == pieces[0].start for piece in pieces[:2])


def without_outer_marks(pieces: list[Piece]) -> list[Piece]:
    inner = [at for at, piece in enumerate(pieces) if not _is_punctuation(piece.spelling)]
    return pieces[inner[0] : inner[-1] + 1] if inner else []


def _is_punctuation(spelling: str) -> bool:
    return spelling not in "%‰" and all(it == "`" or unicodedata.category(it).startswith("P") for it in spelling)


def _plain(text: str) -> str:
    """Without capitals or outer punctuation."""
    text = tidied(text)
    if not (pieces := without_outer_marks(pieces_of(text))):
        return ""
    if not is_quantity(pieces):
        return " ".join(text[pieces[0].start : pieces[-1].end].casefold().split())
    currency = "" if pieces[0].value else pieces.pop(0).spelling
    number, *rest = pieces
    ending = re.sub(r"\s+", " ", text[number.end : pieces[-1].end].casefold())
    if len(rest) == 1 and (unit := _UNITS.get(rest[0].spelling)):
        ending = unit if unit == "%" else f" {unit}"
    return f"{currency}{number.value}{ending}"
