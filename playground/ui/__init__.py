"""The page. Gradio holds the controls and carries the runs, and the scripts in assets/js draw the traces."""

import os
from collections.abc import Sequence

from playground.service import zerogpu


def serve(
    host: str | None = None, port: int | None = None, open_browser: bool = False, first_models: Sequence[str] = ()
) -> None:
    """Serve the page until interrupted. The page starts on any of `first_models` that suits a tab."""
    os.environ.setdefault("GRADIO_ANALYTICS_ENABLED", "False")
    zerogpu.prepare()  # before anything touches CUDA
    from playground.ui.server import launch

    launch(host, port, open_browser, first_models).block_thread()
