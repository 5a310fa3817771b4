"""The folder that a site is written into. Every file appears whole or not at all, so a build can stop anywhere."""

import hashlib
import json
from collections.abc import Collection
from pathlib import Path
from typing import Any

from playground.errors import PlaygroundError

MARKER = ".playground-site"
OWN_FOLDERS = ("css", "examples", "js", "recordings", "results")
"""What a build no longer needs is removed from these. Anything else that a teacher has added stays."""


def digest(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()[:20]


def as_json(content: Any) -> bytes:
    return json.dumps(content, ensure_ascii=False, separators=(",", ":")).encode()


class Folder:
    def __init__(self, path: Path) -> None:
        self.path = path
        if not (path / MARKER).is_file():
            if path.exists() and (not path.is_dir() or any(it.name != ".git" for it in path.iterdir())):
                raise PlaygroundError(f"{path} already holds something else. Name a new folder, or an empty one.")
            path.mkdir(parents=True, exist_ok=True)
            (path / MARKER).write_text("`playground site` wrote this folder, and may write to it again.\n")

    def write(self, name: str, content: bytes) -> str:
        file, partial = self.path / name, self.path / ".partial"
        file.parent.mkdir(parents=True, exist_ok=True)
        partial.write_bytes(content)
        partial.replace(file)
        return name

    def store(self, result: Any) -> str:
        """Named after its content, so that equal results are stored and fetched once."""
        content = as_json(result)
        return self.write(f"results/{digest(content)}.json", content)

    def has(self, name: str) -> bool:
        return (self.path / name).is_file()

    def keep_only(self, names: Collection[str]) -> None:
        for file in [file for own in OWN_FOLDERS for file in (self.path / own).rglob("*")]:
            if file.is_file() and file.relative_to(self.path).as_posix() not in names:
                file.unlink()
