"""Two ways of doing the same work, timed in turns."""

from collections.abc import Callable
from dataclasses import dataclass


@dataclass(frozen=True)
class Contest:
    ours: Callable[[], object]
    baseline: Callable[[], object]
