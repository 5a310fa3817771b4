"""The routes that assets/js/page/server.js posts to. Each answers in JSON lines, and refuses with `{"error": ...}`."""

import asyncio
import time
from collections.abc import AsyncGenerator, Awaitable, Callable
from dataclasses import asdict
from typing import Any

from starlette.requests import Request
from starlette.responses import Response
from starlette.routing import BaseRoute, Route

from playground.errors import PlaygroundError
from playground.files.files import upload_limit
from playground.runs.figures.javascript import for_javascript
from playground.runs.kinds.compare.records import Trial
from playground.runs.requests.parsing import parse_untried
from playground.runs.trace import Step, Trace
from playground.ui.gradio_private import as_visitor
from playground.ui.page_files import PREFIX
from playground.ui.runs import Run, RunQueue, for_visitor
from playground.ui.transport import Busy, Stream, json_body
from playground.ui.unqueued import UnqueuedCalls
from playground.ui.visitors import visitor_of
from playground.ui.wire import line, trace_line

CHUNK_CHARACTERS = 250_000
"""A backlog is sent about this much at a time, with a pause, so that the browser can draw in between."""
QUIET_SECONDS = 3
"""A quiet run repeats its status this often, by which the page knows that the connection still works."""


def page_routes(queue: RunQueue) -> list[BaseRoute]:
    calls = UnqueuedCalls()

    async def run(http: Request, body: dict[str, Any]) -> Response:
        request, visitor = (
            await asyncio.to_thread(parse_untried, body.get("request")),
            visitor_of(body.get("cache_salt")),
        )
        until = body["until"] if isinstance(body.get("until"), int) else None
        run = Run(request, visitor, as_visitor(http), recall=bool(body.get("recall")), until=until)
        return Stream(_lines(queue, run), "application/x-ndjson")

    async def stop(http: Request, body: dict[str, Any]) -> Response:
        queue.stop(body.get("run"))
        return _answer(line())

    async def call(http: Request, body: dict[str, Any]) -> Response:
        name, visitor = http.path_params["name"], visitor_of(body.get("cache_salt"))
        return _answer(await calls.answer(name, body.get("argument"), visitor, http.state.body_bytes))

    return [_route("run", run), _route("stop", stop), _route("call/{name}", call)]


def _route(path: str, handler: Callable[[Request, dict[str, Any]], Awaitable[Response]]) -> Route:
    async def respond(http: Request) -> Response:
        try:
            async with json_body(http, 2 * upload_limit()) as body:  # a file grows when it is written as JSON
                if not isinstance(body, dict):
                    raise PlaygroundError("The body must be a JSON object.")
                return await handler(http, body)
        except Exception as error:
            return _answer(_line(for_visitor(error)))

    return Route(f"{PREFIX}/{path}", respond, methods=["POST"])


def _answer(text: str) -> Response:
    return Response(text, media_type="application/json")


async def _lines(queue: RunQueue, run: Run) -> AsyncGenerator[bytes, None]:
    """The run's name, for Stop. Then its traces, steps and changes of status. Closing this stops the run."""
    try:
        with queue.entered(run):
            yield line(run=run.name).encode()
            shown, sent_at, stepping = None, time.monotonic(), False
            while not run.over.is_set() or run.events:
                news = ""
                while run.events and len(news) < CHUNK_CHARACTERS:
                    event = run.events.popleft()
                    news += _line(event)
                    stepping = stepping or not isinstance(event, Trace)
                status = queue.status(run)
                if status != shown or (not news and time.monotonic() - sent_at > QUIET_SECONDS):
                    news += line(status=status)
                if news:
                    yield news.encode()
                    shown, sent_at = status, time.monotonic()
                if run.events and len(news) >= CHUNK_CHARACTERS:
                    await asyncio.sleep(0.02)
                else:
                    await queue.pause(run, longest=0.4 if stepping else 0.1)
    except Busy as error:
        yield _line(error).encode()
    yield line(over=True).encode()


def _line(event: Trace | Step | PlaygroundError) -> str:
    if isinstance(event, PlaygroundError):
        return line(error=str(event))
    if isinstance(event, Trace):
        return trace_line(event, steps=False)
    return line(step=for_javascript(asdict(event)) if isinstance(event, Trial) else event)
