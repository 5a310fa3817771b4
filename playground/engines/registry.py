"""The models in memory: each loaded at first use, once, and unloaded when it is idle and its room is needed."""

import logging
import os
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field, replace

from playground.engines import devices
from playground.engines.catalogue import Catalogue, Entry, Kind, catalogue
from playground.engines.checkpoint import LoadError
from playground.engines.loading import Loaded, OutOfMemory, load
from playground.errors import PlaygroundError
from playground.progress import Progress, silent
from playground.settings import settings

__all__ = ["Loaded", "Registry", "registry"]

DEFAULTS: dict[Kind, str] = {"causal": "smollm2-135m", "masked": "modernbert"}
GPU_DEFAULT = "qwen3-0.6b"

log = logging.getLogger("playground")


@dataclass(eq=False)
class _Slot:
    """One model in one precision, from the moment it is first asked for."""

    entry: Entry
    precision: str
    users: int = 0
    last_used: float = 0.0
    size: int = 0
    status: tuple[str, float | None] | None = None
    settled: threading.Event = field(default_factory=threading.Event)
    loaded: Loaded | None = None
    failure: LoadError | None = None


class Registry:
    def __init__(self, models: Catalogue, device: str | None = None) -> None:
        self.catalogue = models
        self.device = device or devices.best_device()
        self.threads = True
        """Whether a causal model gets a batcher, and so a thread."""
        self._slots: list[_Slot] = []
        self._lock = threading.Lock()  # held only to count and to choose, never while loading or running
        self._gpu_default_failure: str | None = None
        self._sealed = False

    def default(self, kind: Kind) -> str:
        if kind == "causal" and self.device == "cuda" and self._gpu_default_failure is None:
            return GPU_DEFAULT
        return DEFAULTS[kind]

    def resident(self) -> list[Loaded]:
        return [loaded for slot in list(self._slots) if (loaded := slot.loaded)]

    @contextmanager
    def use(
        self, name: str | None, kind: Kind, precision: str = "auto", *, trusted: bool, progress: Progress = silent
    ) -> Iterator[Loaded]:
        """The model, which stays loaded until the block ends. No name means the default."""
        chosen = self.default(kind) if name is None else name
        try:
            slot = self._acquire(self.find(chosen, kind, trusted=trusted), precision, progress)
        except LoadError as error:
            if name is not None or chosen != GPU_DEFAULT:
                raise _told(error, trusted) from error
            self._gpu_default_failure = str(_told(error, trusted=False))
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
            self._release(slot)

    def find(self, name: str, kind: Kind, *, trusted: bool) -> Entry:
        entry = self.catalogue.find(name, trusted=trusted)
        if entry.kind != kind:
            raise PlaygroundError(
                f"model {name} is a {entry.kind} model, and this needs a {kind} one. "
                f"Choose from: {', '.join(self.catalogue.names(kind))}."
            )
        return entry

    def would_load(self, name: str, precision: str) -> bool:
        """Whether using this model could take long. A sealed registry refuses at once what it does not hold."""
        held = (it.name == name and precision in ("auto", it.precision) for it in self.resident())
        return not self._sealed and not any(held)

    def unload_idle(self) -> None:
        self._trim(budget=-1)

    def seal(self) -> None:
        """From now on offer only what is loaded, and keep all of it: for a process that forks its workers."""
        self._sealed = True
        self.catalogue.keep({loaded.name for loaded in self.resident()})
        os.register_at_fork(after_in_child=self._renew_lock)

    def _renew_lock(self) -> None:
        self._lock = threading.Lock()  # Another thread may have held the old one at the fork.

    def _acquire(self, entry: Entry, precision: str, progress: Progress) -> _Slot:
        """The first to ask does the loading. The others watch its progress."""
        precision = self._resolve(precision)
        while True:
            with self._lock:
                found = next((slot for slot in self._slots if (slot.entry, slot.precision) == (entry, precision)), None)
                if found is None and self._sealed:
                    raise PlaygroundError(f"precision {precision} is not offered on this host. Use auto.")
                slot = found or _Slot(entry, precision)
                slot.users += 1
                if found is None:
                    self._slots.append(slot)
            try:
                if found is None:
                    self._load(slot, progress)
                while not slot.settled.is_set():
                    if slot.status:
                        progress(*slot.status)
                    slot.settled.wait(0.1)
            except BaseException:
                self._release(slot)
                raise
            if slot.loaded:
                return slot
            if slot.failure:
                raise slot.failure
            # Whoever was loading it was interrupted, so take over.

    def _resolve(self, precision: str) -> str:
        if precision != "auto" and precision not in devices.DTYPES:
            raise PlaygroundError(f"precision must be one of auto, {', '.join(devices.DTYPES)}.")
        # Whether fp16 is safe depends on the architecture, which is known only after the download.
        if precision == "auto" and (usual := devices.auto_precision(self.device)) != "fp16":
            return usual
        return precision

    def _load(self, slot: _Slot, progress: Progress) -> None:
        left: list[Exception] = []

        def report(message: str, share: float | None) -> None:
            slot.status = message, share
            try:
                if not left:
                    progress(message, share)
            except Exception as error:  # This visitor has left, but others may be waiting for the model.
                left.append(error)

        try:
            slot.loaded = self._fit(slot, report)
        except LoadError as error:
            slot.failure = error
        finally:
            if slot.loaded is None:
                with self._lock:
                    self._slots.remove(slot)
            slot.settled.set()
        if left:
            raise left[0]

    def _fit(self, slot: _Slot, progress: Progress) -> Loaded:
        """Load within the budget. If memory still runs out, try again with every idle model gone."""

        def make_room(size: int) -> None:
            slot.size = size
            self._trim(self._budget())

        while True:
            try:
                return load(
                    slot.entry, slot.precision, self.device, threads=self.threads, progress=progress, room=make_room
                )
            except OutOfMemory as error:
                message = str(error)
            devices.release_memory(self.device)  # Only here has the traceback let go of the half-loaded model.
            if not self._trim(budget=-1):
                raise LoadError(message)

    def _release(self, slot: _Slot) -> None:
        with self._lock:
            slot.users -= 1
            slot.last_used = time.monotonic()
        # The model just used stays, even if it alone is over the budget: reloading it for each run helps nobody.
        if not self._sealed:
            self._trim(self._budget(), spare=slot)

    def _budget(self) -> int:
        return settings().model_memory_mb * 2**20 or devices.total_memory(self.device) // 2

    def _trim(self, budget: int, spare: _Slot | None = None) -> bool:
        """Unload idle models, the longest idle first, until the rest fit. Says whether any went."""
        with self._lock:
            idle = [slot for slot in self._slots if not slot.users and slot is not spare]
            gone = []
            for slot in sorted(idle, key=lambda slot: slot.last_used):
                if sum(each.size for each in self._slots) > budget:
                    self._slots.remove(slot)
                    gone.append(slot)
        for slot in gone:
            assert slot.loaded is not None
            slot.loaded.close()
            slot.loaded = None
        if gone:
            devices.release_memory(self.device)
        return bool(gone)


def _told(error: LoadError, trusted: bool) -> PlaygroundError:
    """The host reads the details: in the message if it is they who asked, else in the log."""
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
