"""Strain checks of requests that could cost the server far more than they should."""

import asyncio
import json
import os
import random
import time
from collections.abc import AsyncIterator
from contextlib import ExitStack
from typing import Any

from benchmarks.beside import slowest_link
from benchmarks.checks import Check, stories
from benchmarks.server import Server, Visit, client, together
from playground.processes import python_process

MEGABYTE = 2**20


async def _post(server: Server, route: str, megabytes: int) -> str:
    """The answer to a body of that size, which is sent a megabyte at a time."""

    async def body() -> AsyncIterator[bytes]:
        yield start
        for _ in range(megabytes):
            yield b"a" * MEGABYTE
        yield end

    start, end = b'{"prompt": "', b'"}'
    headers = {"content-length": str(len(start + end) + megabytes * MEGABYTE)}
    async with client(server) as http:
        return (await http.post(route, content=body(), headers=headers)).text


async def large_bodies(server: Server) -> AsyncIterator[Check]:
    before = server.gigabytes()
    watcher = asyncio.create_task(server.watch_memory(sizes := list[float]()))
    answers = [await _post(server, route, 300) for route in ("/gradio_api/call/run", "/playground/call/open_trace")]
    refused, more = sum("over the limit" in answer for answer in answers), max(sizes) - before
    seen = f"{refused} of 2 refused; {more:.2f} GB more"
    yield Check("A body of 300 MB is refused before it is read", seen, refused == 2 and more < 0.1)

    answers = await asyncio.gather(*(_post(server, "/v1/completions", 19) for _ in range(30)))
    watcher.cancel()
    refused = sum("over the limit" in answer for answer in answers)
    seen = f"{refused} refused; {max(sizes) - before:.2f} GB more"
    yield Check(
        "30 bodies of 19 MB at once, to /v1, are refused unread", seen, refused == 30 and max(sizes) - before < 0.1
    )


async def large_code(server: Server) -> AsyncIterator[Check]:
    dice, start = random.Random(0), time.perf_counter()
    request = {"kind": "distribution", "logits": [round(dice.gauss(0, 3), 3) for _ in range(2**18)]}
    showing = asyncio.gather(*(server.call("code", {"request": request}) for _ in range(2)))
    slowest = await slowest_link(server, until=showing)
    shown = all("python" in json.loads(answer) for answer in await showing)
    seen = f"{slowest:.2f} s at worst, in {time.perf_counter() - start:.1f} s"
    yield Check("Copy link beside Show as code for 262,144 logits, twice", seen, shown and slowest < 1)


async def guidance(server: Server) -> AsyncIterator[Check]:
    async def processor_seconds(scale: float) -> float:
        before = sum(server.process.cpu_times()[:2])
        await together(server, [stories(1, tokens=24)[0] | {"n": 32, "guidance_scale": scale}])
        return sum(server.process.cpu_times()[:2]) - before

    plain, guided = await processor_seconds(1), await processor_seconds(1.5)
    seen = f"{guided:.1f} s of processor time, against {plain:.1f} s: {guided / plain:.1f} times"
    yield Check("Guidance with n = 32 costs about twice plain sampling", seen, guided < 2.5 * plain)


async def busy_machine(server: Server) -> AsyncIterator[Check]:
    schema = {"type": "object", "properties": {"sure": {"type": "boolean"}}, "required": ["sure"]}
    # No lesson has these, so the server must try them first.
    constraints: list[dict[str, Any]] = [{"json_schema": schema}, {"regex": " [0-9]{3} years"}]
    with ExitStack() as programs:
        for _ in range(4 * (os.cpu_count() or 1)):
            programs.enter_context(python_process(["-c", "while True: pass"]))
        visits = [await Visit(server, stories(1, tokens=1)[0] | constraint).run() for constraint in constraints]
    seen = next((visit.error for visit in visits if visit.error), "both ran")
    claim = "A simple schema and a simple pattern are accepted beside four busy programs a core"
    yield Check(claim, seen, all(visit.complete for visit in visits))
