"""From a file's bytes to its text. Unless the file is Unicode, its encoding is a guess, which the user is shown."""

import codecs
import re
from dataclasses import dataclass

import chardet

from playground.errors import PlaygroundError

ENCODINGS = {
    "utf-8": "UTF-8",
    "cp1252": "Windows-1252 (Western European)",
    "cp1250": "Windows-1250 (Central European)",
    "cp1251": "Windows-1251 (Cyrillic)",
    "cp1253": "Windows-1253 (Greek)",
    "cp1254": "Windows-1254 (Turkish)",
    "cp1255": "Windows-1255 (Hebrew)",
    "cp1256": "Windows-1256 (Arabic)",
    "cp1257": "Windows-1257 (Baltic)",
    "cp874": "Windows-874 (Thai)",
    "cp932": "Shift JIS (Japanese)",
    "cp949": "Windows-949 (Korean)",
    "gb18030": "GB 18030 (Simplified Chinese)",
    "cp950": "Big5 (Traditional Chinese)",
    "mac-roman": "Mac Roman (Western European)",
}
"""The page's menu: Python's name for each encoding, and ours."""

_UNICODE = ("ascii", "utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32", "utf-32-le", "utf-32-be")
# On a short file, each further candidate makes a wrong guess likelier.
_GUESSED = (*_UNICODE, "cp1252", "cp1250", "cp1251", "cp932", "gb18030", "mac-roman")
_OFFICE_FILES = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")
_SHOWN = 80  # characters of a line


@dataclass(frozen=True)
class Decoded:
    text: str
    encoding: str

    def notice(self) -> str | None:
        """For a file that is not Unicode: its encoding, and the first line on which another one would differ."""
        if self.encoding in _UNICODE or not (letter := re.search(r"[^\0-\x7f]", self.text)):
            return None
        at = letter.start()
        start = max(self.text.rfind("\n", 0, at) + 1, at - _SHOWN // 2)
        row = self.text[start : start + _SHOWN].partition("\n")[0]
        row = "".join(each if each.isprintable() else " " if each.isspace() else "\ufffd" for each in row)
        line = self.text.count("\n", 0, at) + 1
        return f"The file was read as {_named(self.encoding)}, so line {line:,} says “{row}”."


def decode(data: bytes, encoding: str | None = None, errors: str = "strict") -> Decoded:
    """The text, with every line ending as a newline. Without `encoding`, chardet chooses one."""
    if data.startswith(_OFFICE_FILES):
        raise PlaygroundError("The file is a workbook or an archive, not text: save it as CSV or JSON.")
    if not encoding:
        guess = chardet.detect(data, max_bytes=len(data) + 1, include_encodings=_GUESSED, compat_names=False)
        encoding = guess["encoding"] or "utf-8"  # chardet names none for a file that is full of control characters
    try:
        text = data.decode(encoding := codecs.lookup(encoding).name, errors)
    except UnicodeDecodeError as error:
        line = data[: error.start].decode(encoding, "replace").count("\n") + 1
        raise PlaygroundError(f"Line {line:,} is not readable as {_named(encoding)}: save the file as UTF-8.") from None
    except (LookupError, ValueError):
        raise PlaygroundError(f"encoding must be a name such as utf-8 or cp1250, not {encoding[:40]!r}.") from None
    # Files that were joined end to end keep a byte-order mark at each seam.
    text = text.replace("\r\n", "\n").replace("\r", "\n").replace("\n\ufeff", "\n").lstrip("\ufeff")
    return Decoded(_unfenced(text), encoding)


def _named(encoding: str) -> str:
    return ENCODINGS.get(encoding, encoding.upper())


def _unfenced(text: str) -> str:
    """Text that was copied from Markdown comes with its fence. The first line stays, empty, to keep the numbering."""
    opening, body = re.match(r"```\w*(?=\n)", text), text.rstrip()
    return body[opening.end() : -3] if opening and body.endswith("\n```") else text
