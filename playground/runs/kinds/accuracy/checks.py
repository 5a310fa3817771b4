"""Whether a text gives the expected answer, and what it votes for."""

import json
import re
from itertools import dropwhile
from typing import NoReturn

from playground.decoding.choose.answers import Quantity, answer_of, is_quantity, last_quantity, pieces_of, tidied
from playground.decoding.choose.numbers import NUMBER, RAISED
from playground.decoding.choose.records import AnswerPart
from playground.runs.figures.look import shortened
from playground.runs.kinds.accuracy.options import letters_in, options_of
from playground.runs.kinds.accuracy.records import Check

GIST = 18  # characters
MARK = "####"
"""GSM8K writes its working first, and the answer after this."""

_MARKED_NUMBER = re.compile(rf"{re.escape(MARK)} \ * ({NUMBER.pattern}) [. ]* $", re.VERBOSE | re.MULTILINE)
_UNIT = re.compile(rf"(?:[^\W\d¼-¾⁰¹²³⁴-⁹⅐-⅞]|[\s$€£¥%°./=\\{{}}]|{RAISED})*+")


def is_right(text: str, expected: str, check: Check, question: str = "") -> bool:
    if check == "json":
        return _as_json(text) is not None
    if MARK in expected and (marked := _MARKED_NUMBER.search(text)):  # The reply marks its answer too.
        text = marked[1]
    expected = _final(expected)
    if check == "last_number":
        return _same_quantity(last_quantity(text), expected_number(expected))
    letter, options = expected.strip("().").upper(), options_of(question)
    if letter in options:
        return _is_option(text, letter, options) if check == "exact" else _chosen(text, options) == letter
    if check == "contains" and re.fullmatch(r"[A-Za-z]\.?", expected):
        return letter in letters_in(text)
    found = _find(text, expected) is not None
    # Outer punctuation may be added to the expected answer, but not left out of it: "5" is not "5!".
    return found if check == "contains" else found and answer_of(text, "whole") == answer_of(expected, "whole")


def ballot(text: str, check: Check, part: AnswerPart | None, cut_off: bool = False) -> str | None:
    """What a text votes for. A vote never sees the expected answer, which in real use nobody has."""
    if part is None and check == "json":
        return _as_json(text)
    return answer_of(text, part or ("last_number" if check == "last_number" else "whole"), cut_off)


def expected_number(expected: str) -> Quantity | None:
    """None unless it is one number, with at most a unit: "3,5" and "(5)" must not pass for 5."""
    final = _final(expected)
    number = NUMBER.search(final)
    if number and _UNIT.fullmatch(final[: number.start()] + final[number.end() :]):
        return last_quantity(final[number.start() :])
    return None


def gist(text: str, question: str, expected: str, check: Check) -> str:
    """The part of a reply that is worth a cell of the grid. Many replies begin by repeating the question's words."""
    if check == "last_number":
        return answer_of(text, "last_number") or "no number"
    if check == "contains" and is_right(text, expected, check, question):
        return shortened(_final(expected), GIST)
    asked, words = set(re.findall(r"\w+", question.casefold())), text.split()
    news = list(dropwhile(lambda word: word.casefold() in asked, words)) or words
    return shortened(("…" if news != words else "") + " ".join(news), GIST) or "(empty)"


def _final(text: str) -> str:
    return text.rpartition(MARK)[2].strip() or text.strip()


def _same_quantity(one: Quantity | None, other: Quantity | None) -> bool:
    """A unit may be left out, but 5 m is not 5 km."""
    return bool(one and other and one.value == other.value and len({one.unit, other.unit} - {None}) < 2)


def _find(text: str, expected: str) -> int | None:
    """Where the text first holds it, as whole words and numbers: "no" is not in "know", and 4 is not in 14 or 4.5."""
    wanted, held = pieces_of(tidied(expected.removesuffix(".") or expected)), pieces_of(tidied(text))
    by_value = is_quantity(wanted)
    sought, within = ([(by_value and it.value) or it.spelling for it in pieces] for pieces in (wanted, held))
    return next((at for at in range(len(within)) if sought and within[at : at + len(sought)] == sought), None)


def _chosen(text: str, options: dict[str, str]) -> str | None:
    """The first letter that a reply names, or else the first option that it quotes: "New York" before "New"."""
    if letters := [letter for letter in letters_in(text) if letter in options]:
        return letters[0]
    places = {letter: at for letter, option in options.items() if (at := _find(text, option)) is not None}
    return min(places, key=lambda letter: (places[letter], -len(options[letter])), default=None)


def _is_option(text: str, letter: str, options: dict[str, str]) -> bool:
    """Its letter, its text, or both."""
    ways = (letter, options[letter], f"{letter}. {options[letter]}", f"{letter}) {options[letter]}")
    return answer_of(text, "whole") in {answer_of(way, "whole") for way in ways}


def _as_json(text: str) -> str | None:
    """Spelt so that equal values are equal strings. None if the whole text is not one JSON value."""
    try:
        return json.dumps(json.loads(text, parse_constant=_not_json), sort_keys=True)
    except (ValueError, RecursionError):
        return None


def _not_json(name: str) -> NoReturn:
    raise ValueError(f"Python reads {name}, but JSON does not have it.")
