"""What a GGUF file says of itself, read without llama.cpp: github.com/ggml-org/ggml/blob/master/docs/gguf.md."""

import functools
import re
import struct
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any, BinaryIO

from playground.engines.gguf import BadFile

DAMAGED = "its file is cut short or damaged. Download it again."
NOT_A_WRITER = "it does not write text a token at a time: it is {}. Choose a chat or completion model."

_NUMBERS = dict(zip((0, 1, 2, 3, 4, 5, 6, 7, 10, 11, 12), "BbHhIif?Qqd", strict=True))  # by GGUF's code for the type
_STRING, _ARRAY = 8, 9
_LONGEST_STRING = 2**26
_PART = re.compile(r"-(\d{5})-of-(\d{5})\.gguf$")


@dataclass(frozen=True)
class Header:
    architecture: str
    chat_template: str | None


def parts(file: Path) -> list[Path]:
    """A large model comes in numbered files. Given the first, llama.cpp finds the others by name."""
    if not (numbered := _PART.search(file.name)):
        return [file]
    stem, count = file.name[: numbered.start()], numbered[2]
    return [file.with_name(f"{stem}-{number:05}-of-{count}.gguf") for number in range(1, int(count) + 1)]


def size_of(file: Path) -> int:
    return sum(part.stat().st_size for part in parts(file) if part.is_file())


def saved_at(file: Path) -> tuple[int, ...]:
    """It changes when the file does."""
    stamp: list[int] = []
    for part in parts(file):
        with suppress(OSError):
            found = part.stat()
            stamp += [found.st_mtime_ns, found.st_ctime_ns, found.st_size]
    return tuple(stamp)


def read_header(file: Path) -> Header:
    """Refuses a file that is not a language model's."""
    return _header(file, saved_at(file))


@functools.lru_cache(32)
def _header(file: Path, version: tuple[int, ...]) -> Header:
    keys = _metadata(file)
    if keys.get("split.no"):
        raise BadFile("its file is a later part of a model. Name the part whose number is 00001.")
    if missing := [number for number, part in enumerate(parts(file), 1) if not part.is_file()]:
        raise BadFile(f"its file comes in parts, and part {missing[0]} is missing. Put them all in one folder.")
    if not isinstance(architecture := keys.get("general.architecture"), str):
        raise BadFile("its file names no architecture, so it holds no model. Choose another file.")
    others = {
        "a LoRA adapter": keys.get("general.type") == "adapter",
        "the part of a model that reads images or sound": architecture == "clip",
        "an embedding model": keys.get(f"{architecture}.pooling_type"),
        "an embedding or diffusion model": keys.get(f"{architecture}.attention.causal") is False,
    }
    if what := next((what for what, applies in others.items() if applies), None):
        raise BadFile(NOT_A_WRITER.format(what))
    template = keys.get("tokenizer.chat_template")
    return Header(architecture, template if template and isinstance(template, str) else None)


def _metadata(file: Path) -> dict[str, Any]:
    try:
        with file.open("rb") as stream:
            if not b"GGUF".startswith(stream.read(4)):  # as when a web page or a Git LFS pointer was saved instead
                raise BadFile("its file is not in the GGUF format. Download the model itself again.")
            if _number(stream, "I") not in (2, 3):
                raise BadFile("its file is in a version of GGUF that llama.cpp cannot read. Download a current one.")
            _tensors, count = _number(stream, "Q"), _number(stream, "Q")
            return {_value(stream, _STRING): _value(stream, _number(stream, "I")) for _ in range(count)}
    except OSError as error:
        raise BadFile(f"its file cannot be read ({error.strerror}).") from None
    except (struct.error, KeyError, OverflowError):
        raise BadFile(DAMAGED) from None


def _value(stream: BinaryIO, kind: int) -> Any:
    """An array is skipped."""
    if kind == _STRING:
        return stream.read(_length(stream)).decode(errors="replace")
    if kind != _ARRAY:
        return _number(stream, _NUMBERS[kind])
    kind, count = _number(stream, "I"), _length(stream)
    if kind == _STRING:
        for _ in range(count):
            stream.read(_length(stream))
    else:
        stream.seek(count * struct.calcsize(_NUMBERS[kind]), 1)
    return None


def _length(stream: BinaryIO) -> int:
    if (length := _number(stream, "Q")) > _LONGEST_STRING:
        raise BadFile(DAMAGED)
    return length


def _number(stream: BinaryIO, code: str) -> Any:
    return struct.unpack(f"<{code}", stream.read(struct.calcsize(code)))[0]
