"""Reads and unpacks the bytes of a file, within the host's limit."""

import zlib
from pathlib import Path

from playground.errors import PlaygroundError
from playground.settings import settings, variable

MEGABYTE = 2**20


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
