"""From a new process to the first token. Most of that time goes on importing libraries, so imports here are late."""

import contextlib
import gc
import importlib
import sys
import threading
from collections.abc import Sequence
from typing import TYPE_CHECKING

from playground.engines.sharing.heap import keep_heap_small
from playground.errors import PlaygroundError
from playground.ui.gradio_private import import_gradio

if TYPE_CHECKING:
    import gradio as gr

SWITCH_SECONDS = 0.0005
"""How long a thread that is busy in Python may keep another waiting, and a step waits hundreds of times. Python's own
choice is ten times this."""
YOUNG_OBJECTS = 20_000
"""New objects between two garbage collections. At Python's 700, a long trace is searched again and again."""


def start(host: str | None, port: int | None, open_browser: bool, first_models: Sequence[str]) -> "gr.Blocks":
    keep_heap_small()
    sys.setswitchinterval(SWITCH_SECONDS)
    gc.disable()  # imports make a million objects and next to no garbage
    try:
        from playground.runs.service import zerogpu

        zerogpu.prepare()  # before anything touches CUDA
        first = None if zerogpu.active() else _prepare_model(first_models)
        gc.freeze()
    finally:
        gc.set_threshold(YOUNG_OBJECTS)
        gc.enable()
    loader = threading.Thread(target=_load, args=(first,), name="first-model", daemon=True)
    loader.start()  # much of loading is arithmetic, which can use another core while this one imports Gradio
    try:
        import_gradio()
        from playground.ui.server import launch

        return launch(host, port, open_browser, first_models)
    except Exception:
        loader.join()  # a daemon thread that is inside torch when Python ends aborts the process
        raise


def _prepare_model(first_models: Sequence[str]) -> str | None:
    """The causal model that the page starts on, if it can be loaded right away."""
    from playground.engines.loading import hub
    from playground.engines.loading.load import engine_of
    from playground.engines.loading.registry import registry

    models = registry()
    causal = (name for name in first_models if name in models.catalogue.names("causal"))
    entry = models.catalogue.entries.get(next(causal, models.default("causal")))
    if entry is None or engine_of(entry) != "transformers" or not hub.is_downloaded(entry):
        return None
    # Transformers shares libraries with Gradio, and two threads that import the same one can find it half made.
    importlib.import_module("playground.engines.running.causal")
    importlib.import_module("playground.engines.loading.weights")
    return entry.name


def _load(name: str | None) -> None:
    from playground.engines.loading.registry import registry

    if name is not None:
        # The warm-up asks for the model again, and logs why it will not load.
        with contextlib.suppress(PlaygroundError), registry().use(name, "causal", trusted=False):
            pass
