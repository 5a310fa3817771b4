"""Multiple choice: a question lists its options under the letters A, B, C, and a reply names one."""

import re
from collections.abc import Sequence
from string import ascii_uppercase

_OPTION = re.compile(r"^\(?([A-Z])[.)] +(\S.*)", re.MULTILINE)
_AFTER_AN_OPTION = "is|because|and|or|since"
_LETTER = re.compile(
    rf"""
    (?<![\w°\\]) (?<!\w['’.-])                                  # not the end of a word, of I'd, or of U.S.A.
    (?! (?: a\ +(?=\w)                                          # not a whale,
          | I\ +(?=[a-z])                                       # nor I think,
          | (?: ^ | (?<=[.!?:]\ ) ) A\ +(?=[a-z]) )             # nor A whale, where a sentence begins
        (?! (?:{_AFTER_AN_OPTION})\b ) )
    [A-Za-z]
    (?! [\w\#+] | ['’.-]\w )                                    # not the start of a word, of C#, or of e.g.
    """,
    re.VERBOSE | re.MULTILINE,
)


def with_options(question: str, options: Sequence[str]) -> str:
    lines = (f"{letter}. {' '.join(option.split())}" for letter, option in zip(ascii_uppercase, options, strict=False))
    return "\n".join([question, *lines])


def options_of(question: str) -> dict[str, str]:
    """Each option's text by its letter. Empty unless the letters run from A."""
    options = dict(_OPTION.findall(question))
    return options if len(options) > 1 and ascii_uppercase.startswith("".join(options)) else {}


def letters_in(text: str) -> list[str]:
    """The letters that stand alone, as capitals. The words "a" and "I" are not among them."""
    return [letter.upper() for letter in _LETTER.findall(text.strip())]
