"""The routes under /v1. A completion waits in the page's queue, and stops when its client leaves."""

import asyncio
import contextlib
import json
import time
from collections.abc import AsyncGenerator, AsyncIterator, Iterable, Mapping
from typing import Any

from pydantic_core import to_json
from starlette.requests import ClientDisconnect, Request
from starlette.responses import JSONResponse, Response
from starlette.routing import BaseRoute, Route
from starlette.types import Receive, Scope, Send

from playground.engines.loading.catalogue import catalogue
from playground.errors import PlaygroundError
from playground.files.files import MEGABYTE, upload_limit
from playground.runs.requests.refusals import shown
from playground.runs.trace import Step, Trace
from playground.ui.endpoint.bodies import Completion, completion_of, stated_in
from playground.ui.endpoint.dialects import translated
from playground.ui.endpoint.errors import ApiError, api_error
from playground.ui.endpoint.replies import Reply
from playground.ui.gradio_private import as_visitor
from playground.ui.menu import Menu
from playground.ui.page_files import public_url
from playground.ui.runs import FAILED, Run, RunQueue
from playground.ui.transport import Refusal, Stream, json_body
from playground.ui.visitors import visitor_of

Events = AsyncGenerator[tuple[int, Trace | Step], None]
"""Each with the place of its prompt."""


def _body_limit() -> int:
    """No file comes this way, and the largest request that the other limits let in is far smaller than one."""
    return max(upload_limit() // 4, MEGABYTE)


def endpoint_routes(queue: RunQueue, menu: Menu) -> list[BaseRoute]:
    card = {"object": "model", "created": int(time.time()), "owned_by": "decoding-playground"}
    models = {name: {"id": name, **card} for _, name in menu.causal.choices if name}

    async def all_models(http: Request) -> Response:
        return JSONResponse({"object": "list", "data": list(models.values())})

    async def one_model(http: Request) -> Response:
        if (name := http.path_params["name"]) in models:
            return JSONResponse(models[name])
        return _no_model(f"model {shown(name)} is not offered. Choose from: {', '.join(models)}.").response()

    return [
        Route("/v1/models", all_models),
        Route("/v1/models/{name:path}", one_model),
        Route("/v1/chat/completions", _Completions(queue, chat=True), methods=["POST"]),
        Route("/v1/completions", _Completions(queue, chat=False), methods=["POST"]),
        Route("/v1/{rest:path}", _no_route, methods=["GET", "POST", "PUT", "PATCH", "DELETE"]),
    ]


async def _no_route(http: Request) -> Response:
    offered = "GET /v1/models, POST /v1/chat/completions or POST /v1/completions"
    message = f"{http.method} {shown(http.url.path)} is not supported. Use {offered}."
    return ApiError(message, 404, code="unknown_url").response()


def _no_model(message: str) -> ApiError:
    return ApiError(message, 404, param="model", code="model_not_found")


class _Completions:
    """It sends its own response, so that the run stays in the queue for exactly as long as the client is served."""

    def __init__(self, queue: RunQueue, *, chat: bool) -> None:
        self._queue, self._chat = queue, chat

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        http, names = Request(scope, receive), dict[str, str]()
        async with contextlib.AsyncExitStack() as serving:
            try:
                body = await serving.enter_async_context(json_body(http, _body_limit()))
                fields, names = await asyncio.to_thread(lambda: translated(stated_in(body)))
                completion = await asyncio.to_thread(completion_of, fields, chat=self._chat)
                _check_model(completion)
                events = self._events(completion, visitor_of(fields.get("cache_salt")), http)
                await serving.enter_async_context(contextlib.aclosing(events))
                response = await _response(completion, events, _address(http), names)
            except ClientDisconnect:
                return
            except Exception as error:
                response = api_error(error, names).response()
            await response(scope, receive, send)

    async def _events(self, completion: Completion, visitor: str, http: Request) -> Events:
        """The prompts run one after another, so that many of them get no more of the server than one."""
        for place, request in enumerate(completion.requests):
            run = Run(request, visitor, as_visitor(http))
            with self._queue.entered(run):
                async for event in self._events_of(run, http):
                    yield place, event

    async def _events_of(self, run: Run, http: Request) -> AsyncIterator[Trace | Step]:
        """The trace before its first step, then each step, then the whole trace, which alone has outputs."""
        traces = 0
        while traces < 2:
            if run.events:
                if isinstance(event := run.events.popleft(), PlaygroundError):
                    raise event
                if isinstance(event, Trace):
                    traces += 1
                    _check_valid(event)
                yield event
                await asyncio.sleep(0)  # A long backlog must not hold up the page.
            elif run.over.is_set():
                raise Refusal(FAILED, 500)
            elif await http.is_disconnected():
                raise ClientDisconnect
            else:
                await self._queue.pause(run)


async def _response(completion: Completion, events: Events, address: str, names: Mapping[str, str]) -> Response:
    # A refusal, such as of a model with no chat template, comes in place of the first event. So it gets a status.
    _, trace = await anext(events)
    reply = Reply(completion, trace, address)
    response: Response
    if completion.stream:
        response = Stream(_stream(reply, trace, events, names), "text/event-stream")
    else:
        traces = [event async for _, event in events if isinstance(event, Trace) and event.outputs]
        trace, content = traces[0], await asyncio.to_thread(lambda: to_json(reply.whole(traces)))
        response = Response(content, media_type="application/json")
    response.headers.update(await asyncio.to_thread(reply.headers, trace))
    return response


async def _stream(
    reply: Reply, opening: Trace, events: Events, names: Mapping[str, str]
) -> AsyncGenerator[bytes, None]:
    def around(place: int, trace: Trace) -> bytes:
        return _data(reply.last_chunks(place, trace) if trace.outputs else reply.first_chunks(place, trace))

    try:
        yield await asyncio.to_thread(around, 0, opening)
        async for place, event in events:
            if isinstance(event, Trace):
                yield await asyncio.to_thread(around, place, event)
            else:
                yield _data([reply.chunk(place, event)])
    except ClientDisconnect:
        return
    except Exception as error:
        yield _data([api_error(error, names).body()])
    yield b"data: [DONE]\n\n"


def _data(chunks: Iterable[dict[str, Any]]) -> bytes:
    """In ASCII, since some clients split an event at any of Unicode's line breaks."""
    return "".join(f"data: {json.dumps(chunk, separators=(',', ':'))}\n\n" for chunk in chunks).encode()


def _check_model(completion: Completion) -> None:
    """The run would refuse it too, but only after its wait in the queue."""
    if name := completion.requests[0].models()["model"].name:
        try:
            catalogue().find(name, trusted=False)
        except PlaygroundError as error:
            raise _no_model(str(error)) from None


def _check_valid(trace: Trace) -> None:
    """A client trusts a finished text to fit its schema. The mask cannot enforce all of one, so a judge checked it."""
    if not trace.request.stop and any(it.valid is False and it.finish_reason == "stop" for it in trace.outputs):
        raise ApiError("The model's text broke the constraint. Try again, with another seed.", 500, code="invalid_text")


def _address(http: Request) -> str:
    return public_url() or str(http.base_url)
