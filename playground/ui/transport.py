"""What all our routes share: reading a body within limits, and streaming an answer to a reader who may leave."""

import asyncio
import contextlib
from collections.abc import AsyncGenerator, AsyncIterator
from functools import partial
from typing import Any

from starlette.requests import ClientDisconnect, Request
from starlette.responses import StreamingResponse
from starlette.types import Send

from playground.errors import PlaygroundError
from playground.files.files import MEGABYTE, upload_limit
from playground.runs.requests.parsing import read_json
from playground.settings import variable

PATIENCE_SECONDS = 60
"""A client that sends or reads nothing for this long has left. Otherwise its data would be kept for ever."""
UPLOADS_AT_ONCE = 8
"""The bodies of over a megabyte that are in memory may add up to this many times the upload limit."""
PIECE_BYTES = 2**16

_large_bodies: dict[int, int] = {}  # their sizes, by the id of their request


class Refusal(PlaygroundError):
    """With the HTTP status by which a client decides whether to try again."""

    def __init__(self, message: str, status: int = 400) -> None:
        super().__init__(message)
        self.status = status


class Busy(Refusal):
    def __init__(self, message: str = "The playground is busy. Try again in a moment.") -> None:
        super().__init__(message, 429)


@contextlib.asynccontextmanager
async def json_body(http: Request, limit: int) -> AsyncIterator[Any]:
    """The parsed body. A large one counts against `UPLOADS_AT_ONCE` until the block ends."""
    # A browser lets any web page post other types here, without first asking whether that page is welcome.
    if "origin" in http.headers and not http.headers.get("content-type", "").lower().startswith("application/json"):
        raise Refusal("Content-Type must be application/json.", 415)
    try:
        yield await _read(http, limit)
    finally:
        _large_bodies.pop(id(http), None)


async def _read(http: Request, limit: int) -> Any:
    announced, data, pieces = int(http.headers.get("content-length", 0)), bytearray(), http.stream()
    _admit(http, announced, limit)
    try:
        while piece := await asyncio.wait_for(anext(pieces), PATIENCE_SECONDS):
            data += piece
            _admit(http, max(announced, len(data)), limit)
    except (TimeoutError, ClientDisconnect):
        raise Refusal("The body did not arrive whole. Send it again.", 408) from None
    http.state.body_bytes = len(data)
    parse = partial(read_json, bytes(data), "The body")
    return parse() if len(data) < PIECE_BYTES else await asyncio.to_thread(parse)


def _admit(http: Request, size: int, limit: int) -> None:
    if size > limit:
        fix = f"send less, or have the host raise {variable('max_upload_mb')}"
        raise Refusal(f"The body is over the limit of {limit // MEGABYTE:,} MB: {fix}.", 413)
    if size > MEGABYTE:
        _large_bodies[id(http)] = size
        if sum(_large_bodies.values()) > UPLOADS_AT_ONCE * upload_limit():
            raise Busy


class Stream(StreamingResponse):
    """Asks for the next chunk only as fast as the client reads, and closes `chunks` as soon as the client has left."""

    def __init__(self, chunks: AsyncGenerator[bytes, None], media_type: str) -> None:
        unbuffered = {"Cache-Control": "no-cache", "X-Accel-Buffering": "no"}  # or a proxy may hold chunks back
        super().__init__(chunks, headers=unbuffered, media_type=media_type)
        self._chunks = chunks

    async def stream_response(self, send: Send) -> None:
        async def send_in_time(**message: Any) -> None:
            async with asyncio.timeout(PATIENCE_SECONDS):
                await send(message)

        with contextlib.suppress(TimeoutError):
            async with contextlib.aclosing(self._chunks):
                await send_in_time(type="http.response.start", status=200, headers=self.raw_headers)
                async for chunk in self._chunks:
                    for at in range(0, len(chunk), PIECE_BYTES):
                        await send_in_time(type="http.response.body", body=chunk[at : at + PIECE_BYTES], more_body=True)
                await send_in_time(type="http.response.body")
