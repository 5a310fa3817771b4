"""The file of stages that the host names. It is run again whenever it has been saved."""

import logging
import sys
import threading
from contextvars import ContextVar
from dataclasses import dataclass, field, replace
from pathlib import Path
from types import ModuleType

from playground.decoding.stages.own.definition import Definition, described, last_line_in
from playground.errors import PlaygroundError
from playground.settings import settings

being_loaded: ContextVar[dict[str, Definition]] = ContextVar("being_loaded")
"""While a file runs, where the decorator puts its stages."""

_log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Loaded:
    definitions: dict[str, Definition] = field(default_factory=dict)
    """From the last version that worked."""
    error: str | None = None
    """Why the present version does not."""
    source: bytes | None = None
    running: bytes | None = None
    """The source of `definitions`."""


_loaded: dict[Path, Loaded] = {}
_loading = threading.RLock()


def load(path: Path) -> dict[str, Definition]:
    """Run a file, and give what it defines. They are not offered to requests by this."""
    module, found = ModuleType(f"playground_stages_{path.stem}"), dict[str, Definition]()
    module.__file__ = str(path)
    sys.modules[module.__name__] = module  # dataclasses and inspect look there
    earlier = being_loaded.set(found)
    try:
        exec(compile(path.read_bytes(), str(path), "exec", dont_inherit=True), vars(module))
    except (Exception, SystemExit) as error:
        line = error.lineno if isinstance(error, SyntaxError) else last_line_in(str(path), error)
        if isinstance(error, OSError) and not line:
            raise PlaygroundError(f"The file of stages {path.name} cannot be read: {error.strerror}.") from None
        raise PlaygroundError(f"{path.name}{f', line {line}' if line else ''}: {described(error)}") from error
    finally:
        being_loaded.reset(earlier)
    if not found:
        raise PlaygroundError(
            f"{path.name} defines no stage. Put @playground.stage, .policy or .decoder above a function."
        )
    return found


def current() -> Loaded:
    """What the host's file defines now. If it has never worked, a request for one of its stages is told why."""
    if not settings().stages or being_loaded.get(None) is not None:
        return Loaded()
    path = Path(settings().stages).expanduser()
    with _loading:
        last, source = _loaded.get(path), path.read_bytes() if path.is_file() else None
        if last is None or source != last.source:
            try:
                _loaded[path] = Loaded(load(path), None, source, source)
            except PlaygroundError as error:
                _loaded[path] = replace(last or Loaded(), error=str(error), source=source)
                if last:
                    _log.warning("%s The last good version keeps running.", error)
        return _loaded[path]
