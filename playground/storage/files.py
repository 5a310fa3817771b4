"""From the bytes of a file that a person saved to its text, within the host's limit."""

import codecs
import re
import zlib
from pathlib import Path

from playground.errors import PlaygroundError
from playground.settings import settings, variable

MEGABYTE = 2**20

# UTF-32's little-endian mark begins with UTF-16's, so it is tried first.
_MARKS = {
    codecs.BOM_UTF32_LE: "utf-32",
    codecs.BOM_UTF32_BE: "utf-32",
    codecs.BOM_UTF16_LE: "utf-16",
    codecs.BOM_UTF16_BE: "utf-16",
    codecs.BOM_UTF8: "utf-8",
}
_OFFICE_FILES = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")


def upload_limit() -> int:
    return settings().max_upload_mb * MEGABYTE


def check_size(size: int, limit: int) -> None:
    if size > limit:
        raise PlaygroundError(
            f"The file is over the limit of {limit // MEGABYTE:,} MB: "
            f"use a smaller one, or have the host raise {variable('max_upload_mb')}."
        )


def read_file(path: str | Path, limit: int) -> bytes:
    try:
        with Path(path).expanduser().open("rb") as file:
            data = file.read(limit + 1)
    except OSError as error:
        raise PlaygroundError(f"Cannot read {str(path)!r}: {error.strerror}.") from None
    check_size(len(data), limit)
    return data


def inflate(data: bytes, limit: int) -> bytes:
    """Unpack gzip or zlib data, but never more than one byte past `limit`. Raises `zlib.error` if it is damaged."""
    inflater = zlib.decompressobj(wbits=32 + zlib.MAX_WBITS)  # 32 takes either header
    plain = inflater.decompress(data, limit + 1)
    if len(plain) <= limit and not inflater.eof:
        raise zlib.error("the data ends early")
    return plain


def count_values(json: bytes) -> int:
    """At least as many as the JSON holds, without parsing it. Time and memory follow this more than the size."""
    return sum(map(json.count, (b",", b"{", b"[")))


def decode(data: bytes, errors: str = "strict") -> str:
    """UTF-8, UTF-16, UTF-32 or Windows-1252, with every line ending as a newline."""
    if data.startswith(_OFFICE_FILES):
        raise PlaygroundError("The file is a workbook or an archive, not text: save it as CSV or JSON.")
    encoding = _encoding(data)
    try:
        text = data.decode(encoding, errors)
    except UnicodeDecodeError as error:
        line = data[: error.start].decode(encoding, "replace").count("\n") + 1
        raise PlaygroundError(f"Line {line:,} is not readable text: save the file as UTF-8.") from None
    # Files that were joined end to end keep a byte-order mark at each seam.
    return _unfenced(text.replace("\r\n", "\n").replace("\r", "\n").replace("\n\ufeff", "\n").lstrip("\ufeff"))


def _unfenced(text: str) -> str:
    """Text that was copied from Markdown comes with its fence. The first line stays, empty, to keep the numbering."""
    opening, body = re.match(r"```\w*(?=\n)", text), text.rstrip()
    return body[opening.end() : -3] if opening and body.endswith("\n```") else text


def _encoding(data: bytes) -> str:
    for mark, encoding in _MARKS.items():
        if data.startswith(mark):
            return encoding
    if data[:2].count(0) == 1:  # every format here opens with an ASCII character
        return "utf-16-le" if data[0] else "utf-16-be"
    # Western text has its accents one or two at a time. Longer runs, or any valid UTF-8, mean something else.
    western = not data.isascii() and data.decode("utf-8", "ignore").isascii() and not re.search(b"[\x80-\xff]{4}", data)
    return "cp1252" if western else "utf-8"
