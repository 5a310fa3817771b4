"""The page. Gradio holds the controls, our routes carry the runs, and the scripts in assets/js draw the traces."""

import os
from collections.abc import Sequence


def serve(
    host: str | None = None, port: int | None = None, open_browser: bool = False, first_models: Sequence[str] = ()
) -> None:
    """Serve the page until interrupted. The page starts on any of `first_models` that suits a tab."""
    os.environ.setdefault("GRADIO_ANALYTICS_ENABLED", "False")
    from playground.ui.startup import start

    start(host, port, open_browser, first_models).block_thread()
