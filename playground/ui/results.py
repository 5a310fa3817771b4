"""The traces that answer HTTP runs. Gradio carries only a ticket, which is swapped for the trace on its way out.

Given a trace, Gradio would search it three times for files, and the server would stand still meanwhile: for many
seconds, if the trace is large. It would also keep each one that is never read, at many times the size that it has here.
"""

import asyncio
import re
import secrets
import zlib
from typing import Any

from pydantic_core import to_json
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from playground.runs.trace import Trace

MOST_RESULTS = 2000
MOST_BYTES = 128 * 2**20

DROPPED = "The result was not read in time, and was dropped. Post the request again, and read its result sooner."


class Results:
    """Middleware. A handler finds it in its request's scope, under "results"."""

    def __init__(self, app: ASGIApp) -> None:
        self._app = app
        self._kept: dict[str, bytes] = {}  # compressed JSON by ticket, oldest first
        self._name = secrets.token_hex(16)  # no visitor knows it, so no text of theirs can pass for a ticket
        self._ticket = re.compile(rb'\{"%b": ?"(\w+)"\}' % self._name.encode())

    async def keep(self, trace: Trace) -> dict[str, Any]:
        """What the handler should answer with."""
        ticket = secrets.token_hex(16)
        self._kept[ticket] = await asyncio.to_thread(lambda: zlib.compress(as_json(trace), level=1))
        while len(self._kept) > MOST_RESULTS or sum(map(len, self._kept.values())) > MOST_BYTES:
            del self._kept[next(iter(self._kept))]
        return {self._name: ticket}

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def swapping(message: Message) -> None:
            if message["type"] == "http.response.start" and scope["path"].rstrip("/").endswith("/run"):
                message["headers"] = [header for header in message["headers"] if header[0] != b"content-length"]
            if found := self._ticket.search(body := message.get("body", b"")):
                packed = self._kept.pop(found[1].decode(), None)
                result = await asyncio.to_thread(zlib.decompress, packed) if packed else to_json({"error": DROPPED})
                message["body"] = b"".join([body[: found.start()], result, body[found.end() :]])
            await send(message)

        scope["results"] = self
        await self._app(scope, receive, swapping)


def as_json(trace: Trace) -> bytes:
    """Step by step, since one call would hold Python's lock throughout."""
    rest = trace.model_dump_json(exclude={"steps"}).encode()
    steps = b",".join(to_json(step, inf_nan_mode="null") for step in trace.steps)
    whole = b'%b,"steps":[%b]}' % (rest.removesuffix(b"}"), steps)
    for line_break in "\x85\u2028\u2029":  # JSON allows these in a string, but a client may split an event at them
        whole = whole.replace(line_break.encode(), b"\\u%04x" % ord(line_break))
    return whole
