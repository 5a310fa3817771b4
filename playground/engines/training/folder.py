"""The folder that holds a trained denoiser."""

import json
import tempfile
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import asdict, dataclass
from pathlib import Path

from pydantic import TypeAdapter, ValidationError

from playground.errors import PlaygroundError

RECORD = "playground-train.json"
"""Marks the folder as one that `playground train` made."""
WEIGHTS = "model.safetensors"
TOKENIZER = "tokenizer.json"


@dataclass(frozen=True)
class Shape:
    vocab: int
    positions: int
    width: int = 48
    layers: int = 3
    heads: int = 4


@dataclass(frozen=True)
class Record:
    shape: Shape
    texts: dict[str, int]
    """Each distinct line that the model learnt, and its count."""
    usual_length: int
    """The commonest number of tokens in a line."""
    losses: list[float]
    """One for each step that it was trained."""

    def to_json(self) -> bytes:
        return json.dumps(asdict(self)).encode()


def is_trained(folder: Path) -> bool:
    return (folder / RECORD).is_file()


def read_record(folder: Path) -> Record:
    try:
        return TypeAdapter(Record).validate_json((folder / RECORD).read_bytes())
    except (OSError, ValidationError):
        raise PlaygroundError(f"{RECORD} is missing or damaged. Train the model again.") from None


def prepare(folder: Path) -> None:
    """Refuse a folder that could not take the model, before any time is spent on training."""
    with _staging(folder):
        pass


def save(folder: Path, files: Mapping[str, bytes]) -> None:
    """An earlier model is replaced only once all the new files are written. Any other file in the folder stays."""
    with _staging(folder) as staging:
        for name, content in files.items():
            (staging / name).write_bytes(content)
        for name in files:
            (staging / name).replace(folder / name)


@contextmanager
def _staging(folder: Path) -> Iterator[Path]:
    try:
        if folder.exists() and not is_trained(folder) and (folder.is_file() or any(folder.iterdir())):
            raise PlaygroundError(
                f"--out: {str(folder)!r} is already there, and `playground train` did not make it. "
                "Name a new or an empty folder."
            )
        folder.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=folder) as staging:
            yield Path(staging)
    except OSError as error:
        raise PlaygroundError(f"--out: cannot write to the folder {str(folder)!r}: {error.strerror}.") from None
