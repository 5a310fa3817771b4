"""All use of Gradio's private parts. assets/js/page/gradio.js is the browser's counterpart.

They can change in any release, so Gradio is held to the minor version that the tests run.
"""

import contextvars
import importlib
import inspect
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:  # `import_gradio` must be the first to import it
    import gradio as gr
    from starlette.requests import Request


def import_gradio() -> None:
    """As it is imported, Gradio parses its own source to rewrite its type stubs, which more than doubles the time.

    It skips a component whose source file cannot be found.
    """
    getfile = inspect.getfile

    def unless_component(thing: Any) -> str:
        if type(thing).__module__.startswith("gradio.") and isinstance(thing, type):
            raise OSError("source code not available")
        return getfile(thing)

    inspect.getfile = unless_component  # type: ignore[assignment]
    try:
        importlib.import_module("gradio")
    finally:
        inspect.getfile = getfile


def as_visitor(http: "Request") -> contextvars.Context:
    """The context that a handler of Gradio's would run in, which is where ZeroGPU's `spaces` package looks.

    It charges the quota of the request's sender. From the page it learns which sockets a forked worker must close.
    """
    import gradio as gr
    from gradio.context import LocalContext

    context = contextvars.copy_context()
    context.run(LocalContext.request.set, gr.Request(http))  # type: ignore[arg-type]
    context.run(LocalContext.blocks.set, getattr(http.app, "blocks", None))
    return context


def idle_queue(page: "gr.Blocks") -> None:
    """Nothing enters Gradio's queue, but it would look 1,000 times a second, and interrupt the model each time."""
    page._queue.sleep_when_free = page._queue.progress_update_sleep_when_free = 1
