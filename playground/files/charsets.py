"""From a file's bytes to its text. Unless the file is Unicode, its encoding is a guess, which the user is shown."""

import re
from dataclasses import dataclass

import chardet

from playground.errors import PlaygroundError

_OFFICE_FILES = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")
_SHOWN = 80  # characters of a line


@dataclass(frozen=True)
class Decoded:
    text: str
    encoding: str

    def notice(self) -> str | None:
        """For a file that is not Unicode: its encoding, and the first line on which another one would differ."""
        if self.encoding.lower().startswith("utf") or not (letter := re.search(r"[^\0-\x7f]", self.text)):
            return None
        at = letter.start()
        start = max(self.text.rfind("\n", 0, at) + 1, at - _SHOWN // 2)
        row = self.text[start : start + _SHOWN].partition("\n")[0]
        row = "".join(each if each.isprintable() else " " if each.isspace() else "\ufffd" for each in row)
        line = self.text.count("\n", 0, at) + 1
        return f"The file was read as {self.encoding}, so line {line:,} says “{row}”."


def decode(data: bytes, encoding: str | None = None, errors: str = "strict") -> Decoded:
    """The text, with every line ending as a newline. Without `encoding`, chardet chooses one."""
    if data.startswith(_OFFICE_FILES):
        raise PlaygroundError("The file is a workbook or an archive, not text: save it as CSV or JSON.")
    encoding = encoding or chardet.detect(data, max_bytes=len(data) + 1)["encoding"] or "utf-8"
    try:
        text = data.decode(encoding, errors)
    except UnicodeDecodeError as error:
        line = data[: error.start].decode(encoding, "replace").count("\n") + 1
        raise PlaygroundError(f"Line {line:,} is not readable as {encoding.upper()}: save the file as UTF-8.") from None
    except (LookupError, ValueError):
        raise PlaygroundError(f"encoding must be a name such as utf-8 or cp1250, not {encoding[:40]!r}.") from None
    # Files that were joined end to end keep a byte-order mark at each seam.
    text = text.replace("\r\n", "\n").replace("\r", "\n").replace("\n\ufeff", "\n").lstrip("\ufeff")
    return Decoded(_unfenced(text), encoding)


def _unfenced(text: str) -> str:
    """Text that was copied from Markdown comes with its fence. The first line stays, empty, to keep the numbering."""
    opening, body = re.match(r"```\w*(?=\n)", text), text.rstrip()
    return body[opening.end() : -3] if opening and body.endswith("\n```") else text
