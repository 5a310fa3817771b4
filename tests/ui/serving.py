"""All our routes in a real Gradio server, with an empty page, in the tests' own process."""

import json
import threading
import time
from contextlib import contextmanager

import gradio as gr
import httpx

from playground.runs.service import zerogpu
from playground.ui.menu import Menu
from playground.ui.run_api import describe_run_api
from playground.ui.runs import RunQueue
from playground.ui.server import all_routes

TOY = {"kind": "sample", "table": "a: a 1", "prompt": "a", "max_new_tokens": 3}
FREE = 1000
"""A run with this seed passes a closed gate."""


class Site:
    def __init__(self, page, http, queue):
        self.page, self.http, self.queue, self.url = page, http, queue, str(http.base_url)
        self.gate, self.started = threading.Event(), []

    def hold_runs(self, monkeypatch):
        """Each run is noted in `started`, and waits until the gate opens or the run is stopped."""
        events = zerogpu.events

        def held(request, caller):
            self.started.append(request.seed)
            while request.seed != FREE and not self.gate.wait(0.01) and not caller.cancelled.is_set():
                pass
            return events(request, caller)

        monkeypatch.setattr(zerogpu, "events", held)
        return self

    @contextmanager
    def stream(self, request, **body):
        """A run's lines, as the page gets them."""
        with self.http.stream("POST", "/playground/run", json={"request": request, **body}) as response:
            lines = response.iter_lines()  # kept, since dropping it hangs up
            yield map(json.loads, lines)

    def call(self, name, argument, **body):
        return self.http.post(f"/playground/call/{name}", json={"argument": argument, **body}).json()

    def post(self, request):
        """To `/run`. Gives the address of the result."""
        posted = self.http.post("/gradio_api/call/run", json={"data": [request]})
        return f"/gradio_api/call/run/{posted.json()['event_id']}"

    def read(self, address):
        return json.loads(self.http.get(address).text.rpartition("\ndata: ")[2])[0]


@contextmanager
def serving():
    queue = RunQueue()
    with gr.Blocks(analytics_enabled=False) as page:
        describe_run_api()
    options = {"quiet": True, "ssr_mode": False, "app_kwargs": {"routes": all_routes(queue, Menu.of_catalogue())}}
    _, url, _ = page.launch(server_name="127.0.0.1", prevent_thread_lock=True, **options)
    with httpx.Client(base_url=url, trust_env=False, timeout=60) as http:
        site = Site(page, http, queue)
        try:
            yield site
        finally:
            site.gate.set()
    page.close(verbose=False)


def until(condition):
    deadline = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.01)
