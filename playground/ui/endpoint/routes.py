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
from playground.files.files import upload_limit
from playground.runs.requests.refusals import shown
from playground.runs.trace import Step, Trace
from playground.ui.endpoint.bodies import Completion, client_names, completion_of, stated_in
from playground.ui.endpoint.errors import ApiError, api_error
from playground.ui.endpoint.replies import Reply
from playground.ui.gradio_private import as_visitor
from playground.ui.menu import Menu
from playground.ui.page_files import public_url
from playground.ui.runs import FAILED, Run, RunQueue
from playground.ui.transport import Refusal, Stream, json_body
from playground.ui.visitors import visitor_of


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
                body = stated_in(await serving.enter_async_context(json_body(http, upload_limit())))
                names = client_names(body)
                completion = await asyncio.to_thread(completion_of, body, chat=self._chat)
                _check_model(completion)
                run = Run(completion.request, visitor_of(body.get("cache_salt")), as_visitor(http))
                serving.enter_context(self._queue.entered(run))
                response = await self._response(completion, self._events(run, http), _address(http), names)
            except ClientDisconnect:
                return
            except Exception as error:
                response = api_error(error, names).response()
            await response(scope, receive, send)

    async def _response(
        self, completion: Completion, events: AsyncIterator[Trace | Step], address: str, names: Mapping[str, str]
    ) -> Response:
        # A refusal, such as of a model with no chat template, comes in place of the first event. So it gets a status.
        reply = Reply(completion, await anext(events), address)
        if completion.stream:
            return Stream(_stream(reply, events, names), "text/event-stream")
        [trace] = [event async for event in events if isinstance(event, Trace)]
        return Response(await asyncio.to_thread(lambda: to_json(reply.whole(trace))), media_type="application/json")

    async def _events(self, run: Run, http: Request) -> AsyncIterator[Trace | Step]:
        """The trace before its first step, then each step, then the whole trace."""
        traces = 0
        while traces < 2:
            if run.events:
                if isinstance(event := run.events.popleft(), PlaygroundError):
                    raise event
                traces += isinstance(event, Trace)
                yield event
                await asyncio.sleep(0)  # A long backlog must not hold up the page.
            elif run.over.is_set():
                raise Refusal(FAILED, 500)
            elif await http.is_disconnected():
                raise ClientDisconnect
            else:
                await self._queue.pause(run)


async def _stream(
    reply: Reply, events: AsyncIterator[Trace | Step], names: Mapping[str, str]
) -> AsyncGenerator[bytes, None]:
    try:
        yield _data(await asyncio.to_thread(reply.first_chunks))
        async for event in events:
            if isinstance(event, Trace):
                yield _data(await asyncio.to_thread(reply.last_chunks, event))
            else:
                yield _data([reply.chunk(event)])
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
    if name := completion.request.models()["model"].name:
        try:
            catalogue().find(name, trusted=False)
        except PlaygroundError as error:
            raise _no_model(str(error)) from None


def _address(http: Request) -> str:
    return public_url() or str(http.base_url)
