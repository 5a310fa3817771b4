"""The models that can be asked for by name. Reading the catalogue loads no model and needs no network."""

import functools
import re
from collections.abc import Collection, Iterable
from dataclasses import replace
from pathlib import Path

from playground.engines.gguf import source as gguf
from playground.engines.loading import checkpoint, hub
from playground.engines.loading.model_file import HUB_ID, TRAINED, Entry, Kind, find_folder, read_model_file
from playground.engines.training.folder import is_trained
from playground.errors import PlaygroundError, within
from playground.paths import MODELS
from playground.settings import settings, variable
from playground.wording import nearest

__all__ = ["Catalogue", "Entry", "Kind", "catalogue"]


class Catalogue:
    """A later folder's file replaces an earlier one of the same name."""

    def __init__(self, folders: Iterable[Path]) -> None:
        self.entries: dict[str, Entry] = {}
        self.problems: list[str] = []
        for folder in folders:
            if not folder.is_dir():
                self.problems.append(f"{variable('models_dir')}: {folder.name} is not a folder.")
            for file in sorted(folder.glob("[!.]*.[tT][oO][mM][lL]")):
                try:
                    self._insert(read_model_file(file))
                except PlaygroundError as problem:
                    self.problems.append(str(problem))

    def names(self, kind: Kind) -> list[str]:
        return [name for name, entry in self.entries.items() if entry.kind == kind]

    def find(self, name: str, *, trusted: bool) -> Entry:
        """A visitor's name is looked up and nothing more. A trusted one may also be a hub id, a folder or a file."""
        if name in self.entries:
            return self.entries[name]
        if trusted and (entry := self._outside(name)):
            return entry
        raise self._unknown(name, trusted)

    def add(self, source: str) -> Entry:
        """Offer a hub id, a folder or a file to visitors, under a short name that reveals no path."""
        entry = self.find(source, trusted=True)
        if _is_model_file(source):
            entry = replace(entry, name=Path(source).stem)
        elif known := self._with_source(entry.source):
            return known
        else:
            wish = gguf.short_name(source) if entry.is_gguf else Path(entry.source).name
            entry = replace(entry, name=self._free_name(wish))
        self._insert(entry)
        return entry

    def add_in_memory(self, entry: Entry) -> None:
        """It may replace another model in memory. Lessons and links rely on what the other names mean."""
        if entry.name in self.entries and not self.entries[entry.name].in_memory:
            raise PlaygroundError(f"name {entry.name} is taken by the catalogue. Try my-{entry.name}.")
        self._insert(entry)

    def names_in_memory(self) -> list[str]:
        return [name for name, entry in self.entries.items() if entry.in_memory]

    def keep(self, names: Collection[str]) -> None:
        self.entries = {name: entry for name, entry in self.entries.items() if name in names}

    def _insert(self, entry: Entry) -> None:
        # A new dict each time, so that a thread that is reading the old one is not disturbed.
        entries = (self.entries | {entry.name: entry}).values()
        self.entries = {each.name: each for each in sorted(entries, key=lambda each: (each.order, each.name))}

    def _outside(self, name: str) -> Entry | None:
        if _is_model_file(name):
            return replace(read_model_file(Path(name)), name=name)
        if folder := find_folder(name, Path()):
            if is_trained(folder):
                return Entry(name, str(folder), **TRAINED)
            return Entry(name, str(folder), checkpoint.detect_kind(folder, name))
        if gguf.is_gguf(name):
            with within(f"model {name[-200:]} will not load"):
                return Entry(name, **gguf.keys_of(name, Path()))
        if HUB_ID.fullmatch(name):
            return self._with_source(name) or Entry(name, name, checkpoint.detect_kind(hub.fetch_config(name), name))
        return None

    def _with_source(self, source: str) -> Entry | None:
        return next((entry for entry in self.entries.values() if entry.source == source), None)

    def _free_name(self, wish: str) -> str:
        name = stem = re.sub(r"[^\w.]+", "-", wish.lower()).strip("-.") or "model"
        number = 1
        while name in self.entries:
            number += 1
            name = f"{stem}-{number}"
        return name

    def _unknown(self, name: str, trusted: bool) -> PlaygroundError:
        problem = "is not in the catalogue, a hub id or a folder" if trusted else "is not in the catalogue"
        hint = nearest(name.rpartition("/")[2], self.entries, 0.5)
        return PlaygroundError(f"model {name[:40]!r} {problem}.{hint} Choose from: {', '.join(self.entries)}.")


def _is_model_file(name: str) -> bool:
    return name.lower().endswith(".toml") and name.isprintable()


@functools.cache
def catalogue() -> Catalogue:
    """The process's catalogue: the models that ship with the package, then the host's."""
    extra = settings().models_dir
    return Catalogue([MODELS, Path(extra).expanduser()] if extra else [MODELS])
