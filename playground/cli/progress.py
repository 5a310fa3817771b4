"""Progress on standard error: a bar in a terminal, and a line every few seconds anywhere else."""

import sys
import time
from typing import Self

from rich.console import Console
from rich.progress import BarColumn, Progress, TaskProgressColumn, TextColumn, TimeElapsedColumn

from playground.cli.terminal import Screen
from playground.runs.trace import Step, Trace

SECONDS_BETWEEN_LINES = 3.0


class ProgressLine:
    def __init__(self, title: str) -> None:
        self._title, self._steps = title, list[Step]()
        self._last_line, self._shown = time.monotonic(), True
        self._bar: Progress | None = None
        if sys.stderr.isatty():
            columns = TextColumn("{task.description}", markup=False), BarColumn(), TaskProgressColumn()
            self._bar = Progress(
                *columns, TimeElapsedColumn(), console=Console(stderr=True), transient=True, redirect_stdout=False
            )
            self._task = self._bar.add_task(title, total=None)

    def __enter__(self) -> Self:
        if self._bar:
            self._bar.start()
        return self

    def __exit__(self, *exception: object) -> None:
        self.hide()

    def hide(self) -> None:
        """Takes the bar off the screen, for output that shows its own progress."""
        if self._bar and self._shown:
            self._bar.stop()
        self._shown = False

    def print(self, line: str) -> None:
        """A line of standard output, above the bar."""
        if self._bar:
            self._bar.stop()
        Screen().show(line)
        if self._bar:
            self._bar.start()

    def report(self, message: str, share: float | None) -> None:
        text = f"{self._title}: {''.join(filter(str.isprintable, message))}"
        if self._bar:
            self._bar.update(self._task, description=text, total=None if share is None else 1, completed=share or 0)
        elif self._shown and time.monotonic() - self._last_line >= SECONDS_BETWEEN_LINES:
            self._last_line = time.monotonic()
            print(text if share is None else f"{text} ({share:.0%})", file=sys.stderr, flush=True)

    def follow(self, event: Trace | Step) -> None:
        if isinstance(event, Trace):
            self._head = event
            return
        self._steps.append(event)
        if progress := self._head.progress(self._steps):
            self.report(*progress)
