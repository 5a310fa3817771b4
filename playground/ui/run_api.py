"""The Gradio endpoint `/run`. A client posts a request, and then reads the result as a server-sent event.

Gradio describes the endpoint to its clients, but these routes answer them, in its protocol. Its own queue would search
each trace for files while the server stood still, keep a session for each client, and run requests that nobody reads.
"""

import asyncio
import json
import secrets
import time
from collections.abc import AsyncGenerator, Callable
from dataclasses import dataclass
from typing import Any

import gradio as gr
from cachetools import FIFOCache
from pydantic_core import to_json
from starlette.requests import Request
from starlette.responses import JSONResponse, Response
from starlette.routing import BaseRoute, Route

from playground.errors import PlaygroundError
from playground.files.files import MEGABYTE, upload_limit
from playground.runs.requests.parsing import parse_untried, read_json
from playground.runs.trace import Trace
from playground.ui.gradio_private import as_visitor
from playground.ui.runs import Run, RunQueue, for_visitor
from playground.ui.transport import Busy, Refusal, Stream, json_body
from playground.ui.visitors import visitor_of

UNREAD_BYTES = 128 * MEGABYTE
SMALLEST_BYTES = UNREAD_BYTES // 2000
"""A posted request counts as at least this large, so at most 2,000 wait for their readers."""
HEARTBEAT_SECONDS = 15

DROPPED = "No request is waiting under this id: it was read already, or dropped. Post it again, and read it sooner."


def describe_run_api() -> None:
    """Call inside the page's `gr.Blocks`."""

    def run(request: Any) -> dict:  # type: ignore[type-arg]
        """Run a request, given as a JSON object. Returns its trace, or {"error": "..."} if it is refused."""
        raise AssertionError("RunApi's routes stand in front of Gradio's.")

    gr.api(run, api_name="run")


@dataclass(frozen=True)
class _Posted:
    event_id: str
    run: Run | PlaygroundError
    size: int = SMALLEST_BYTES


class RunApi:
    def __init__(self, queue: RunQueue) -> None:
        self._queue = queue
        # By session. gradio_client reads all its requests on one stream. Any other request is a session of its own.
        self._unread = FIFOCache[str, list[_Posted]](UNREAD_BYTES, lambda posts: sum(it.size for it in posts))

    def routes(self) -> list[BaseRoute]:
        posts = {"queue/join": self._post, "call/run": self._post, "call/v2/run": self._post, "cancel": self._cancel}
        posts |= {"run/run": self._post_and_read, "api/run": self._post_and_read}
        gets = {"queue/data": self._read_session, "call/run/{id}": self._read, "call/v2/run/{id}": self._read}
        return [
            Route(f"/gradio_api/{path}{slash}", handler, methods=[method])
            for method, handlers in (("POST", posts), ("GET", gets))
            for path, handler in handlers.items()
            for slash in ("", "/")
        ]

    async def _post(self, http: Request) -> Response:
        try:
            return JSONResponse({"event_id": await self._keep(http)})
        except PlaygroundError as error:
            return _refused(error)

    async def _keep(self, http: Request) -> str:
        """The run starts only when its result is asked for."""
        async with json_body(http, upload_limit()) as body:
            match body:
                case {"data": [request]} | {"request": request}:
                    run = await asyncio.to_thread(_run_of, request, http)
                case _:
                    raise PlaygroundError('The body must hold one request, as in {"data": [{"kind": "sample"}]}.')
        event_id = run.name if isinstance(run, Run) else secrets.token_hex(16)
        named = "/queue/join" in http.url.path and body.get("session_hash")
        session = str(named)[:100] if named else event_id  # never "None", which anybody could ask for
        posts = [*self._unread.get(session, []), _Posted(event_id, run, max(http.state.body_bytes, SMALLEST_BYTES))]
        if self._unread.getsizeof(posts) > UNREAD_BYTES:
            raise Busy
        self._unread[session] = posts
        return event_id

    async def _cancel(self, http: Request) -> Response:
        try:
            async with json_body(http, MEGABYTE) as body:
                self._queue.stop(isinstance(body, dict) and body.get("event_id"))
        except PlaygroundError as error:
            return _refused(error)
        return JSONResponse({"success": True})

    async def _post_and_read(self, http: Request) -> Response:
        try:
            session = await self._keep(http)
        except PlaygroundError as error:
            return _refused(error)
        return Stream(self._results(session, lambda _, result: b'{"data":[%b]}' % result, b" "), "application/json")

    async def _read(self, http: Request) -> Response:
        def complete(_: str, result: bytes) -> bytes:
            return b"event: complete\ndata: [%b]\n\n" % result

        results = self._results(http.path_params["id"], complete, b"event: heartbeat\ndata: null\n\n")
        return Stream(results, "text/event-stream")

    async def _read_session(self, http: Request) -> Response:
        def completed(event_id: str, result: bytes) -> bytes:
            message = b'data: {"msg":"process_completed","event_id":%b,"success":true,"output":{"data":[%b]}}\n\n'
            return message % (to_json(event_id), result)

        session, heartbeat = http.query_params.get("session_hash", "")[:100], b'data: {"msg":"heartbeat"}\n\n'
        results = self._results(session, completed, heartbeat, last=b'data: {"msg":"close_stream"}\n\n')
        return Stream(results, "text/event-stream")

    async def _results(
        self, session: str, wrap: Callable[[str, bytes], bytes], heartbeat: bytes, last: bytes = b""
    ) -> AsyncGenerator[bytes, None]:
        """Runs a session's requests, and any that join it meanwhile. Closing this stops them."""
        posts = self._unread.pop(session, [_Posted(session, PlaygroundError(DROPPED))])
        running: dict[asyncio.Task[bytes], str] = {}
        beat_at = time.monotonic()
        try:
            while posts or running:
                running |= {asyncio.create_task(self._result(it.run)): it.event_id for it in posts}
                done, _ = await asyncio.wait(running, timeout=0.1, return_when=asyncio.FIRST_COMPLETED)
                for task in done:
                    yield wrap(running.pop(task), task.result())
                if running and time.monotonic() - beat_at > HEARTBEAT_SECONDS:
                    yield heartbeat
                    beat_at = time.monotonic()
                posts = self._unread.pop(session, [])
            yield last
        finally:
            for task in running:
                task.cancel()

    async def _result(self, run: Run | PlaygroundError) -> bytes:
        try:
            if isinstance(run, PlaygroundError):
                raise run
            with self._queue.entered(run):
                await run.over.wait()
            outcome = run.events[-1] if run.events else PlaygroundError("The run was stopped before it began.")
        except PlaygroundError as error:
            outcome = error
        if isinstance(outcome, Trace):
            return await asyncio.to_thread(as_json, outcome)
        return json.dumps({"error": str(outcome)}).encode()


def _run_of(request: object, http: Request) -> Run | PlaygroundError:
    try:
        request = read_json(request) if isinstance(request, str) else request
        visitor = visitor_of(request.pop("cache_salt", None) if isinstance(request, dict) else None)
        return Run(parse_untried(request), visitor, as_visitor(http))
    except Exception as error:
        return PlaygroundError(str(for_visitor(error)))  # a new one, whose traceback does not keep the body in memory


def _refused(error: PlaygroundError) -> Response:
    return JSONResponse({"error": str(error)}, error.status if isinstance(error, Refusal) else 400)


def as_json(trace: Trace) -> bytes:
    """Step by step, since one call would hold Python's lock throughout."""
    rest = trace.model_dump_json(exclude={"steps"}).encode()
    steps = b",".join(to_json(step, inf_nan_mode="null") for step in trace.steps)
    whole = b'%b,"steps":[%b]}' % (rest.removesuffix(b"}"), steps)
    for line_break in "\x85\u2028\u2029":  # JSON allows these in a string, but a client may split an event at them
        whole = whole.replace(line_break.encode(), b"\\u%04x" % ord(line_break))
    return whole
