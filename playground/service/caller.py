"""Who is asking, and how to reach them."""

import threading
from collections.abc import Callable
from dataclasses import dataclass, field


def _silent(message: str, share: float | None) -> None:
    pass


@dataclass(frozen=True)
class Caller:
    trusted: bool = False
    """Python and the command line may name a hub id or a folder. Visitors may not."""
    progress: Callable[[str, float | None], None] = _silent
    cancelled: threading.Event = field(default_factory=threading.Event)
    recall: bool = False
    """Take steps that were computed before from the row cache, as stepping and branching do."""
    cached_only: bool = False
    """Raise `rows.RowMissing` rather than call the model."""
