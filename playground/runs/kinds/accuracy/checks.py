"""Whether a text gives the expected answer, and what it votes for."""

import json
import re
import unicodedata
from decimal import Decimal
from itertools import dropwhile
from typing import NoReturn

from playground.decoding.choose.answers import NUMBER, answer_of
from playground.decoding.choose.records import AnswerPart
from playground.runs.figures.look import shortened
from playground.runs.kinds.accuracy.records import Check

GIST = 18  # characters

_SCIENTIFIC = re.compile(r"-?\d(?:\.\d+)?[eE][-+]?\d\d?")
_UNIT = re.compile(r"(?:[^\W\d¼-¾²³⅐-⅞]|[\s$€£¥%°./=])*")


def is_right(text: str, expected: str, check: Check) -> bool:
    if check == "json":
        return _as_json(text) is not None
    if check == "last_number":
        return answer_of(text, "last_number") == expected_number(expected)
    text, expected = _plain(text), _plain(expected)
    found = _contains(text, expected)
    # Outer punctuation may be added to the expected answer, but not left out of it: "C" is not "C#".
    return found if check == "contains" else found and answer_of(text, "whole") == answer_of(expected, "whole")


def ballot(text: str, check: Check, part: AnswerPart | None) -> str | None:
    """What a text votes for. A vote never sees the expected answer, which in real use nobody has."""
    if part is None and check == "json":
        return _as_json(text)
    return answer_of(text, part or ("last_number" if check == "last_number" else "whole"))


def expected_number(expected: str) -> str | None:
    """None unless it is one number, with at most a unit: "1/2", "3,5" and "(5)" must not pass for 2, 5 and 5."""
    final = expected.rpartition("####")[2].strip()  # GSM8K writes its working first, and the answer after this mark
    if _SCIENTIFIC.fullmatch(final):
        final = f"{Decimal(final):f}"
    number = NUMBER.search(final)
    return answer_of(final, "last_number") if number and _UNIT.fullmatch(final.replace(number[0], "", 1)) else None


def gist(text: str, question: str, expected: str, check: Check) -> str:
    """The part of a reply that is worth a cell of the grid. Many replies begin by repeating the question's words."""
    if check == "last_number":
        return answer_of(text, "last_number") or "no number"
    if check == "contains" and is_right(text, expected, check):
        return shortened(expected, GIST)
    asked, words = set(re.findall(r"\w+", question.casefold())), text.split()
    news = list(dropwhile(lambda word: word.casefold() in asked, words)) or words
    return shortened(("…" if news != words else "") + " ".join(news), GIST) or "(empty)"


def _plain(text: str) -> str:
    """Without capitals, curly apostrophes, runs of white space or a final full stop."""
    words = " ".join(unicodedata.normalize("NFC", text).casefold().replace("’", "'").split())
    return words.removesuffix(".") or words


def _contains(text: str, expected: str) -> bool:
    """As a whole word or number: "no" is not in "know", and 4 is not in 14 or 4.5."""
    if NUMBER.fullmatch(expected):
        return answer_of(expected, "whole") in (answer_of(number, "whole") for number in NUMBER.findall(text))
    unbroken = rf"{re.escape(expected)}(?!(?<=\d)[.,]\d)"  # nor is $4 in $4.50
    return any(
        not _one_word(text[it.start() - 1 : it.start()], expected[0])
        and not _one_word(expected[-1], text[it.end() : it.end() + 1])
        for it in re.finditer(unbroken, text)
    )


def _one_word(left: str, right: str) -> bool:
    """Only digits, and letters that have capitals, join up. Chinese, for one, puts no space between its words."""
    return all(it.isdigit() or it.islower() for it in (left, right))


def _as_json(text: str) -> str | None:
    """Spelt so that equal values are equal strings. None if the whole text is not one JSON value."""
    try:
        return json.dumps(json.loads(text, parse_constant=_not_json), sort_keys=True)
    except (ValueError, RecursionError):
        return None


def _not_json(name: str) -> NoReturn:
    raise ValueError(f"Python reads {name}, but JSON does not have it.")
