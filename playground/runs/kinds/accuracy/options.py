"""Multiple choice: a question lists its options under the letters A, B, C, and a reply names one."""

import re
from collections.abc import Sequence
from string import ascii_uppercase

_OPTION = re.compile(r"^\(?([A-Z])[.)] +(\S.*)", re.MULTILINE)
_LETTER = re.compile(
    r"""
    (?<![\w°\\]) (?<!\w['’.-])                                  # not the end of a word, of I'd, or of U.S.A.
    (?! (?: a\ +(?=\w) | I\ +(?=[a-z]) | (?:(?<![^\n])|(?<=[.!?:]\ )) A\ +(?=[a-z]) )    # a whale, I think, A whale,
        (?! (?:is|because|and|or|since)\b ) )                   # unlike "A is right"
    [A-Za-z]
    (?! [\w\#+] | ['’.-]\w )
    """,
    re.VERBOSE,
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
