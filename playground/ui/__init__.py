"""The page. Gradio holds the controls, our routes carry the runs, and the scripts in assets/js draw the traces."""

import os
import sys
import time
from collections.abc import Sequence
from typing import NoReturn


def serve(
    host: str | None = None, port: int | None = None, open_browser: bool = False, first_models: Sequence[str] = ()
) -> None:
    """Serve the page until Ctrl-C ends the process. The page starts on any of `first_models` that suits a tab."""
    os.environ.setdefault("GRADIO_ANALYTICS_ENABLED", "False")
    from playground.ui.startup import start

    try:
        page = start(host, port, open_browser, first_models)
        while page.is_running:
            time.sleep(0.1)
    except KeyboardInterrupt:
        _exit_now()


def _exit_now() -> NoReturn:
    """The server has nothing to save. An ordinary exit would wait for open streams, queued calls and forward passes."""
    from playground.processes import kill_children
    from playground.runs.service.runlog import finish_wandb

    try:
        finish_wandb()
        sys.stdout.flush()
    finally:
        kill_children()
        os._exit(0)
