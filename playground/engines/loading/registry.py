"""The models in memory: each loaded at first use, once, and unloaded when it is idle and its room is needed."""

import logging
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path

from playground.engines import devices
from playground.engines.gguf import header
from playground.engines.loading import memory
from playground.engines.loading.catalogue import Catalogue, Entry, Kind, catalogue
from playground.engines.loading.checkpoint import LoadError, saved_at
from playground.engines.loading.load import Loaded, OutOfMemory, Vocabulary, load, load_vocabulary
from playground.errors import PlaygroundError
from playground.progress import Progress, silent

__all__ = ["Loaded", "Registry", "registry"]

DEFAULTS: dict[Kind, str] = {"causal": "smollm2-135m", "masked": "modernbert"}
GPU_DEFAULT = "qwen3-0.6b"

log = logging.getLogger("playground")


@dataclass(eq=False)
class _Slot:
    """One model in one precision, from the moment it is first asked for."""

    entry: Entry
    precision: str
    users: list[int] = field(default_factory=list)
    """The thread of each run that uses the model, or waits for it."""
    last_used: float = 0.0
    size: int = 0
    status: tuple[str, float | None] | None = None
    settled: threading.Event = field(default_factory=threading.Event)
    loaded: Loaded | None = None
    failure: LoadError | None = None

    def holds(self, entry: Entry, precision: str) -> bool:
        return self.entry == entry and precision in (self.precision, self.loaded and self.loaded.precision)


class Registry:
    def __init__(self, models: Catalogue) -> None:
        self.catalogue = models
        self.device = devices.best_device()
        self.threads = True
        """Whether a model that writes text gets a batcher, and so a thread."""
        self._slots: list[_Slot] = []
        self._lock = threading.Lock()  # held only to count and to choose, never while loading or running
        self._gpu_default_failure: str | None = None
        self._sealed = False
        self._last_vocabulary: Vocabulary | None = None
        self._reading_vocabulary = threading.Lock()

    def default(self, kind: Kind) -> str:
        if kind == "causal" and self.device == "cuda" and self._gpu_default_failure is None:
            return GPU_DEFAULT
        return DEFAULTS[kind]

    def resident(self) -> list[Loaded]:
        return [loaded for slot in list(self._slots) if (loaded := slot.loaded)]

    def weight_bytes(self) -> dict[str, int]:
        """What each loaded model takes without its cache, by name."""
        held = [(slot.size, loaded) for slot in list(self._slots) if (loaded := slot.loaded)]
        return {loaded.name: size - loaded.model.cache_bytes for size, loaded in held}

    @contextmanager
    def use(
        self, name: str | None, kind: Kind, precision: str = "auto", *, trusted: bool, progress: Progress = silent
    ) -> Iterator[Loaded]:
        """The model, which stays loaded until the block ends. No name means the default."""
        chosen = self.default(kind) if name is None else name
        if (entry := self.catalogue.entries.get(chosen)) and entry.in_memory:  # It is not ours to load or unload.
            yield entry.in_memory.open(self.find(chosen, kind, trusted=trusted), precision)
            return
        thread = threading.get_ident()  # kept, since a generator may be closed by any thread
        try:
            slot = self._acquire(self.find(chosen, kind, trusted=trusted), precision, progress)
        except LoadError as error:
            if name is not None or chosen != GPU_DEFAULT:
                raise _for_caller(error, trusted) from error
            self._gpu_default_failure = str(_for_caller(error, trusted=False))
            with self.use(None, kind, precision, trusted=trusted, progress=progress) as loaded:
                yield loaded
            return
        try:
            assert slot.loaded is not None
            notices = []
            if chosen == GPU_DEFAULT:
                self._gpu_default_failure = None
            elif name is None and kind == "causal" and self._gpu_default_failure:
                notices.append(f"Using {chosen} in place of the default. {self._gpu_default_failure}")
            yield replace(slot.loaded, notices=notices)
        finally:
            self._release(slot, thread)

    def vocabulary(self, name: str | None, kind: Kind, *, trusted: bool, progress: Progress = silent) -> Vocabulary:
        """The model's tokenizer and size. Its weights are neither downloaded nor loaded for this."""
        entry = self.find(name or self.default(kind), kind, trusted=trusted)
        for loaded in self.resident():
            if loaded.entry == entry:
                return Vocabulary(entry, loaded.revision, loaded.tokenizer, loaded.vocab_size)
        if entry.adapter or entry.in_memory:  # It has no config.json: only the running model knows its size.
            with self.use(name, kind, trusted=trusted, progress=progress) as loaded:
                return Vocabulary(entry, loaded.revision, loaded.tokenizer, loaded.vocab_size)
        with self._reading_vocabulary:
            if self._last_vocabulary is None or self._last_vocabulary.entry != entry:
                try:
                    self._last_vocabulary = load_vocabulary(entry, progress)
                except LoadError as error:
                    raise _for_caller(error, trusted) from error
            return self._last_vocabulary

    def find(self, name: str, kind: Kind, *, trusted: bool) -> Entry:
        """An encoder-decoder model will do for a causal one, which it is once it has its source."""
        entry = self.catalogue.find(name, trusted=trusted)
        if entry.kind != kind and (entry.kind, kind) != ("encoder-decoder", "causal"):
            article = "an" if entry.kind == "encoder-decoder" else "a"
            raise PlaygroundError(
                f"model {name} is {article} {entry.kind} model, and this needs a {kind} one. "
                f"Choose from: {', '.join(self.catalogue.names(kind))}."
            )
        return self._as_saved(entry)

    def would_load(self, name: str, precision: str) -> bool:
        """Whether using this model could take long. A sealed registry refuses at once what it does not hold."""
        current = (it for it in self.resident() if it.name == name and it.entry == self._as_saved(it.entry))
        held = (precision in ("auto", it.precision) for it in current)
        return not self._sealed and not any(held)

    def preload(self, entry: Entry) -> None:
        """Load a model whatever the budget, before `seal`."""
        slot = _Slot(entry, "auto")
        room = partial(setattr, slot, "size")
        slot.loaded = load(entry, "auto", self.device, threads=self.threads, progress=silent, room=room)
        slot.settled.set()
        self._slots.append(slot)

    def seal(self) -> None:
        """From now on offer only what is loaded, and keep all of it: for a process that forks its workers."""
        self._sealed = True
        self.catalogue.keep({loaded.name for loaded in self.resident()})

    def after_fork(self) -> None:
        """The batchers' threads are gone. They may have left a cache half written, or the lock held."""
        self._lock = threading.Lock()
        for slot in self._slots:
            if slot.loaded and slot.loaded.batcher:
                slot.loaded.model.forget()
                slot.loaded = replace(slot.loaded, batcher=None)

    def _as_saved(self, entry: Entry) -> Entry:
        if self._sealed or not entry.is_folder:
            return entry
        if entry.is_gguf:
            return replace(entry, saved_at=header.saved_at(Path(entry.source)))
        return replace(entry, saved_at=saved_at(Path(entry.source), every_file=bool(entry.adapter)))

    def _acquire(self, entry: Entry, precision: str, progress: Progress) -> _Slot:
        """The first to ask does the loading. The others watch its progress."""
        precision, thread = self._resolve(entry, precision), threading.get_ident()
        while True:
            with self._lock:
                found = next((slot for slot in self._slots if slot.holds(entry, precision)), None)
                if found is None and self._sealed:
                    raise PlaygroundError(f"precision {precision} is not offered on this host. Use auto.")
                slot = found or _Slot(entry, precision)
                slot.users.append(thread)
                if found is None:
                    self._slots.append(slot)
            try:
                if found is None:
                    self._drop_older_saves(entry)
                    self._load(slot, progress)
                while not slot.settled.is_set():
                    if slot.status:
                        progress(*slot.status)
                    slot.settled.wait(0.1)
            except BaseException:
                self._release(slot, thread)
                raise
            if slot.loaded:
                return slot
            if slot.failure:
                raise slot.failure
            # Whoever was loading it was interrupted, so take over.

    def _resolve(self, entry: Entry, precision: str) -> str:
        if entry.is_gguf and precision != "auto":
            raise PlaygroundError(
                f"model {entry.name} is a GGUF file, which has its own precision. Set precision to auto."
            )
        if precision in devices.DTYPES or self._sealed or entry.is_gguf:
            return precision
        if precision != "auto":
            raise PlaygroundError(f"precision must be one of auto, {', '.join(devices.DTYPES)}.")
        # On CUDA it depends on the size, and fp16 on the architecture. The download may be the first to tell those.
        usual = devices.auto_precision(self.device, entry.parameters)
        return "auto" if usual == "fp16" or (self.device == "cuda" and not entry.parameters) else usual

    def _drop_older_saves(self, entry: Entry) -> None:
        """One that is still in use goes later, as any idle model does."""
        with self._lock:
            idle = [slot for slot in self._slots if not slot.users and slot.entry.source == entry.source]
            gone = [slot for slot in idle if slot.entry.name == entry.name and slot.entry != entry]
            self._slots = [slot for slot in self._slots if slot not in gone]
        self._unload(gone)

    def _load(self, slot: _Slot, progress: Progress) -> None:
        interruptions: list[Exception] = []

        def report(message: str, share: float | None) -> None:
            slot.status = message, share
            try:
                if not interruptions:
                    progress(message, share)
            except Exception as error:  # This visitor has left, but others may be waiting for the model.
                interruptions.append(error)

        def make_room(size: int) -> None:
            while not self._reserve(slot, size):
                report(f"Waiting for room for {slot.entry.name}: other models are in use", None)
                if interruptions:  # Anyone else who wants the model takes over the wait.
                    raise interruptions[0]
                time.sleep(0.1)

        try:
            slot.loaded = self._fit(slot, report, make_room)
        except LoadError as error:
            slot.failure = error
        finally:
            if slot.loaded is None:
                with self._lock:
                    self._slots.remove(slot)
            slot.settled.set()
        if interruptions:
            raise interruptions[0]

    def _fit(self, slot: _Slot, progress: Progress, room: Callable[[int], None]) -> Loaded:
        """Load within the budget. If memory still runs out, try again with every idle model gone."""
        while True:
            try:
                return load(slot.entry, slot.precision, self.device, threads=self.threads, progress=progress, room=room)
            except OutOfMemory as error:
                message = str(error)
            devices.release_memory(self.device)  # Only here has the traceback let go of the half-loaded model.
            if not self._trim(budget=-1):
                raise LoadError(message)

    def _reserve(self, slot: _Slot, size: int) -> bool:
        """Count `size` against the budget and unload idle models for it, unless those in use leave no room."""
        budget, thread = memory.budget(self.device), threading.get_ident()
        with self._lock:
            busy = [other for other in self._slots if other.users and other.size and other is not slot]
            crowded = busy and size + sum(other.size for other in busy) > budget
            # A thread that holds another model, as with two open streams in Python, would wait for itself.
            if crowded and not slot.size and not any(thread in other.users for other in busy):
                return False
            slot.size = size
            gone = self._take_idle(budget)  # under the same lock, or a run could start on one of them meanwhile
        self._unload(gone)
        return True

    def _release(self, slot: _Slot, thread: int) -> None:
        with self._lock:
            slot.users.remove(thread)
            slot.last_used = time.monotonic()
        # The model just used stays, even if it alone is over the budget: reloading it for each run helps nobody.
        if not self._sealed:
            self._trim(memory.budget(self.device), spare=slot)

    def _trim(self, budget: int, spare: _Slot | None = None) -> bool:
        """Unload idle models until the rest fit. Says whether any went."""
        with self._lock:
            gone = self._take_idle(budget, spare)
        self._unload(gone)
        return bool(gone)

    def _take_idle(self, budget: int, spare: _Slot | None = None) -> list[_Slot]:
        """With the lock held: remove idle slots, the longest idle first, until the rest fit."""
        idle = [slot for slot in self._slots if not slot.users and slot is not spare]
        gone = []
        for slot in sorted(idle, key=lambda slot: slot.last_used):
            if sum(each.size for each in self._slots) > budget:
                self._slots.remove(slot)
                gone.append(slot)
        return gone

    def _unload(self, gone: list[_Slot]) -> None:
        for slot in gone:
            assert slot.loaded is not None
            slot.loaded.close()
            slot.loaded = None
        if gone:
            devices.release_memory(self.device)


def _for_caller(error: LoadError, trusted: bool) -> PlaygroundError:
    """The details may hold paths. A trusted caller gets them in the message; for a visitor they go to the log."""
    if error.detail and not trusted:
        log.warning("%s %s", error, error.detail)
    return PlaygroundError(f"{error} {error.detail}".strip() if trusted else str(error))


_registry: Registry | None = None
_creating = threading.Lock()


def registry() -> Registry:
    """The process's registry."""
    global _registry
    if _registry is None:
        with _creating:
            _registry = _registry or Registry(catalogue())
    return _registry
