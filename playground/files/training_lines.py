"""A file of examples for `playground train`, one on each line."""

import re

from playground.errors import PlaygroundError

LONGEST_LINE = 300  # characters
_CONTROL = re.compile(r"[\0-\x1f\x7f]")


def training_lines(text: str) -> list[str]:
    """Each line's words, with single spaces. Empty lines are left out."""
    lines = [" ".join(line.split()) for line in text.split("\n")]
    for number, line in enumerate(lines, 1):
        if found := _CONTROL.search(line):
            raise PlaygroundError(
                f"Line {number:,} holds the control character {found[0]!r}. Save the file as plain text."
            )
        if len(line) > LONGEST_LINE:
            raise PlaygroundError(
                f"Line {number:,} has {len(line):,} characters, and the limit is {LONGEST_LINE}. "
                "Put one short example on each line."
            )
    if not any(lines):
        raise PlaygroundError("The file has no text. Put one short example on each line.")
    return [line for line in lines if line]
