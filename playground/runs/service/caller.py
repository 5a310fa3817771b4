"""Who is asking, and how to reach them."""

import secrets
import threading
from dataclasses import dataclass, field

from playground.errors import Cancelled
from playground.progress import Progress, silent


@dataclass(frozen=True)
class Caller:
    trusted: bool = False
    """Python and the command line may name a hub id or a folder. Visitors may not."""
    visitor: str = field(default_factory=secrets.token_hex)
    """A secret that stands for one browser or one client. A cache answers a visitor from their own work alone."""
    progress: Progress = silent
    cancelled: threading.Event = field(default_factory=threading.Event)
    recall: bool = False
    """Take steps that were computed before from the row cache, as stepping and branching do."""
    cached_only: bool = False
    """Raise `rows.RowMissing` rather than call the model."""

    def raise_if_cancelled(self) -> None:
        if self.cancelled.is_set():
            raise Cancelled
