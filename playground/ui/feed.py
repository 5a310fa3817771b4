"""What the page reads during a run: one growing string of JSON lines, of which Gradio sends only the new part."""

from playground.ui.wire import line


class Feed:
    """In the browser Gradio copies the whole string at each update, so lines that the page has read are dropped.

    The first line names the run, and says how many of the lines after it are gone.
    """

    def __init__(self, name: str) -> None:
        self._name, self._dropped, self._lines = name, 0, ""

    @property
    def text(self) -> str:
        return line(run=self._name, dropped=self._dropped) + self._lines

    def add(self, lines: str) -> None:
        self._lines += lines

    def confirm(self, read: int) -> None:
        """The page has read this many lines in all."""
        *gone, self._lines = self._lines.split("\n", min(max(read - self._dropped, 0), len(self._lines)))
        self._dropped += len(gone)
