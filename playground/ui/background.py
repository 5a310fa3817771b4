"""The page beside other work in the same process, as in a notebook.

Unlike `playground serve`, it tunes nothing in the process and loads no model ahead of need. While transformers loads
one it changes the default dtype, which the next cell would see.
"""

from playground.engines.loading.catalogue import catalogue
from playground.ui.menu import Menu
from playground.ui.page import build_page
from playground.ui.runs import RunQueue
from playground.ui.server import listen

HEIGHT = 800  # pixels, under a cell


class Page:
    """A page that is being served at `url`. As a `with` block, it stops at the block's end."""

    def __init__(self, port: int | None) -> None:
        menu = Menu.of_catalogue(catalogue().names_in_memory())
        self._blocks, self._queue = build_page(menu), RunQueue()
        # In a hosted notebook, Gradio would otherwise open a public link.
        listen(self._blocks, self._queue, menu, server_port=port, share=False, quiet=True, height=HEIGHT)
        self.url, self.port = str(self._blocks.local_url), self._blocks.server_port

    def stop(self) -> None:
        """End the page's runs, and free its port."""
        for run in (*self._queue.waiting.copy(), *self._queue.running.copy()):
            run.caller.cancelled.set()
        self._blocks.close(verbose=False)

    def __enter__(self) -> "Page":
        return self

    def __exit__(self, *error: object) -> None:
        self.stop()

    def __repr__(self) -> str:
        return f"<Page: {self.url}{'' if self._blocks.is_running else ', stopped'}>"


_latest: Page | None = None


def start(port: int | None) -> Page:
    """A cell is often run again. Its new page takes the same port, under which the browser has saved the work."""
    global _latest
    if _latest and _latest._blocks.is_running:
        _latest.stop()
        port = port or _latest.port
    _latest = Page(port)
    return _latest
