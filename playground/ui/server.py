"""Starts the web server, and warms the models up behind the page."""

import contextlib
import logging
import sys
import threading
import time
from collections.abc import Iterator, Sequence
from typing import Any

import gradio as gr
from starlette.responses import PlainTextResponse
from starlette.routing import BaseRoute, Route

from playground.engines.loading.registry import registry
from playground.engines.sharing.cores import use_threads
from playground.errors import PlaygroundError
from playground.lessons.shelf import lessons
from playground.paths import ASSETS
from playground.runs.requests.parsing import parse_untried, tried
from playground.runs.service import zerogpu
from playground.runs.service.caller import Caller
from playground.runs.service.run import run_to_end
from playground.ui.endpoint.routes import endpoint_routes
from playground.ui.gradio_private import idle_queue
from playground.ui.menu import Menu
from playground.ui.openers import opener_requests
from playground.ui.page import HEAD, THEME, build_page
from playground.ui.page_files import file_routes
from playground.ui.page_routes import page_routes
from playground.ui.run_api import RunApi
from playground.ui.runs import RunQueue
from playground.visitors import SHIPPED

HEAD_START_SECONDS = 4
"""With no model on disk, the first page is served before transformers is imported, which would hold Python's lock."""


def launch(host: str | None, port: int | None, open_browser: bool, first_models: Sequence[str]) -> gr.Blocks:
    menu = Menu.of_catalogue(first_models)
    page = build_page(menu)
    warm_up = threading.Thread(target=_warm_up, args=(menu,), name="warm-up", daemon=True)
    if zerogpu.active():  # No worker may be forked in the middle of the imports that first runs make.
        warm_up.start()
        warm_up.join()
    listen(page, RunQueue(), menu, server_name=host, server_port=port, inbrowser=open_browser)
    if not zerogpu.active():
        warm_up.start()
    return page


def listen(page: gr.Blocks, queue: RunQueue, menu: Menu, **options: Any) -> None:
    """Serve the page on a thread of its own. `options` are for Gradio's `launch`."""
    try:
        page.launch(
            **options,
            prevent_thread_lock=True,
            theme=THEME,
            head=HEAD,
            favicon_path=ASSETS / "icon.svg",
            app_kwargs={"routes": all_routes(queue, menu)},
            footer_links=["api", "settings"],
            run_history=False,
            enable_monitoring=False,
            ssr_mode=False,
        )
    except OSError as error:
        raise PlaygroundError("The port is taken, or the host is not this machine: choose another port.") from error
    idle_queue(page)


def all_routes(queue: RunQueue, menu: Menu) -> list[BaseRoute]:
    """They stand in front of Gradio's, which is left to serve the page and describe `/run`."""
    # Gradio's own POST routes would read a body of any size, and keep the files in it.
    refusal = PlainTextResponse("Nothing can be posted here. For a file, use “Open a file” on the page.", 404)
    closed = [Route(path, refusal, methods=["POST"]) for path in ("/gradio_api/{rest:path}", "/login", "/login/")]
    return [*page_routes(queue), *file_routes(), *RunApi(queue).routes(), *endpoint_routes(queue, menu), *closed]


def _warm_up(menu: Menu) -> None:
    """Running the openers loads their models, and leaves the rows that every visitor's first knob will need."""
    if "transformers" not in sys.modules:
        time.sleep(HEAD_START_SECONDS)
    use_threads(1)
    for opener in opener_requests(menu).values():
        with _logging_refusals():
            if not zerogpu.is_metered(request := parse_untried(opener)):
                run_to_end(tried(request, SHIPPED), Caller(visitor=SHIPPED))
    for lesson in lessons().values():  # or a whole class would check the same constraint at once
        with _logging_refusals():
            tried(lesson.request, SHIPPED)
            tried(lesson.solution, SHIPPED)
    if not zerogpu.active():  # There, each worker would keep its own copy of the memory.
        for loaded in registry().resident():
            loaded.model.claim_memory()


@contextlib.contextmanager
def _logging_refusals() -> Iterator[None]:
    try:
        yield
    except PlaygroundError as error:
        logging.getLogger("playground").warning("%s", error)
