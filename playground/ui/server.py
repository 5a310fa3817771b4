"""Starts the web server, and warms the models up behind the page."""

import contextlib
import logging
import sys
import threading
import time
from collections.abc import Sequence

import gradio as gr
from starlette.middleware import Middleware

from playground.engines.loading.registry import registry
from playground.engines.sharing.cores import use_threads
from playground.errors import PlaygroundError
from playground.paths import ASSETS
from playground.runs.requests import parse
from playground.runs.service import zerogpu
from playground.runs.service.caller import Caller
from playground.settings import settings
from playground.ui.endpoint.routes import endpoint_routes
from playground.ui.gradio_private import closed_routes, trim_upkeep
from playground.ui.menu import Menu
from playground.ui.openers import opener_requests
from playground.ui.page import HEAD, THEME, build_page
from playground.ui.results import Results
from playground.ui.runs import MOST_POSTPONED, RunQueue
from playground.ui.static import routes

SPARE_THREADS = 64
"""Gradio runs no more handlers at once than it has threads, even async ones. These are left to say "busy"."""
HEAD_START_SECONDS = 4
"""With no model on disk, the first page is served before transformers is imported, which would hold Python's lock."""


def launch(host: str | None, port: int | None, open_browser: bool, first_models: Sequence[str]) -> gr.Blocks:
    menu, queue = Menu.of_catalogue(first_models), RunQueue()
    page = build_page(menu, queue)
    own_routes = [*routes(), *closed_routes(), *endpoint_routes(queue, menu)]
    try:
        page.launch(
            server_name=host,
            server_port=port,
            inbrowser=open_browser,
            prevent_thread_lock=True,
            theme=THEME,
            head=HEAD,
            favicon_path=ASSETS / "icon.svg",
            app_kwargs={"routes": own_routes, "middleware": [Middleware(Results)]},
            max_threads=settings().max_runs + settings().max_waiting + MOST_POSTPONED + SPARE_THREADS,
            max_file_size=f"{settings().max_upload_mb}mb",
            footer_links=["api", "settings"],
            run_history=False,
            enable_monitoring=False,
            ssr_mode=False,
        )
    except OSError as error:
        raise PlaygroundError("The port is taken, or the host is not this machine: choose another --port.") from error
    trim_upkeep(page)
    if not zerogpu.active():
        threading.Thread(target=_warm_up, args=(menu,), name="warm-up", daemon=True).start()
    return page


def _warm_up(menu: Menu) -> None:
    """Running the openers loads their models, and leaves the rows that the first knob will need."""
    if "transformers" not in sys.modules:
        time.sleep(HEAD_START_SECONDS)
    use_threads(1)
    for request in opener_requests(menu).values():
        try:
            with contextlib.closing(zerogpu.events(parse(request), Caller())) as events:
                for _ in events:
                    pass
        except PlaygroundError as error:
            logging.getLogger("playground").warning("%s", error)
    for loaded in registry().resident():
        getattr(loaded.model, "claim_memory", lambda: None)()
