"""Starts the web server, and warms the models up behind the page."""

import contextlib
import logging
import sys
import threading
import time
from collections.abc import Iterator, Sequence

import gradio as gr
from starlette.middleware import Middleware

from playground.engines.loading.registry import registry
from playground.engines.sharing.cores import use_threads
from playground.errors import PlaygroundError
from playground.lessons.shelf import lessons
from playground.paths import ASSETS
from playground.runs.requests.parsing import parse_untried, tried
from playground.runs.service import zerogpu
from playground.runs.service.caller import Caller
from playground.runs.service.run import run_to_end
from playground.settings import settings
from playground.ui.endpoint.routes import endpoint_routes
from playground.ui.gradio_private import closed_routes, trim_upkeep
from playground.ui.menu import Menu
from playground.ui.openers import opener_requests
from playground.ui.page import HEAD, THEME, build_page
from playground.ui.results import Results
from playground.ui.runs import MOST_POSTPONED, RunQueue
from playground.ui.static import routes
from playground.visitors import SHIPPED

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
    """Running the openers loads their models, and leaves the rows that every visitor's first knob will need."""
    if "transformers" not in sys.modules:
        time.sleep(HEAD_START_SECONDS)
    use_threads(1)
    for opener in opener_requests(menu).values():
        with _logging_refusals():
            run_to_end(tried(parse_untried(opener), SHIPPED), Caller(visitor=SHIPPED))
    for lesson in lessons().values():  # or a whole class would check the same constraint at once
        with _logging_refusals():
            tried(lesson.request, SHIPPED)
            tried(lesson.solution, SHIPPED)
    for loaded in registry().resident():
        loaded.model.claim_memory()


@contextlib.contextmanager
def _logging_refusals() -> Iterator[None]:
    try:
        yield
    except PlaygroundError as error:
        logging.getLogger("playground").warning("%s", error)
