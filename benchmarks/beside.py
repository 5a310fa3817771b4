"""Strain checks of one visitor's 8-token run, beside whatever another visitor may ask for."""

import asyncio
import base64
import gzip
import json
import statistics
import time
from collections.abc import AsyncIterator, Callable, Sequence
from typing import Any

import httpx

from benchmarks.checks import Check, stories, until
from benchmarks.loads import Load, toy
from benchmarks.server import Server, Visit, client, together
from benchmarks.workloads import ENDLESS, INFILL, MASKED

SLOWDOWN = 10
STOP_SECONDS = 1
GIGABYTES = 4


class SmallRuns:
    """Times 8-token runs, first alone."""

    name = "8 tokens"

    def __init__(self, server: Server, **changes: Any) -> None:
        self._server, self._changes = server, changes
        self._alone = 0.0

    async def time_alone(self) -> "SmallRuns":
        self._alone = statistics.median([await self._seconds() for _ in range(5)])
        return self

    async def beside(self, going: Callable[[], bool]) -> tuple[str, bool]:
        """One after another for as long as `going`, and at least one. The slowest counts, and the most memory."""
        watcher = asyncio.create_task(self._server.watch_memory(sizes := list[float]()))
        times = [await self._seconds()]
        while going():
            times.append(await self._seconds())
        watcher.cancel()
        slowdown = max(times) / self._alone
        seen = f"{max(times):.2f} s, {slowdown:.1f} times alone; {max(sizes):.2f} GB"
        return seen, slowdown <= SLOWDOWN and max(sizes) < GIGABYTES

    async def _seconds(self) -> float:
        start = time.perf_counter()
        await self._run(stories(1, tokens=8)[0] | self._changes)
        return time.perf_counter() - start

    async def _run(self, story: dict[str, Any]) -> None:
        await together(self._server, [story])


class OpenEndedChats(SmallRuns):
    """As most clients send them. Each is left after 8 tokens."""

    name = "8 tokens of a /v1 chat with no max_tokens"

    async def _run(self, story: dict[str, Any]) -> None:
        body = {"model": story["model"], "messages": [{"role": "user", "content": story["prompt"]}], "stream": True}
        async with client(self._server) as http, http.stream("POST", "/v1/chat/completions", json=body | ENDLESS) as it:
            chunks = 0
            async for line in it.raise_for_status().aiter_lines():
                if (chunks := chunks + line.startswith("data:")) > 8:  # the first holds only the role
                    return
        raise AssertionError("The chat ended before its eighth token.")


async def fairness(
    server: Server, loads: Sequence[Load], runs: type[SmallRuns] = SmallRuns, **changes: Any
) -> AsyncIterator[Check]:
    small = await runs(server, **changes).time_alone()
    for load in loads:
        await _load_model(server, load.requests[0])
        yield await _beside(server, load, small)


async def _load_model(server: Server, request: dict[str, Any]) -> None:
    """The first use of a model may have to download it, which is not what is timed here."""
    if "model" in request:
        short = INFILL if request["model"] == MASKED else stories(1, tokens=1)[0]
        await together(server, [short | {"model": request["model"], "precision": request.get("precision", "auto")}])


async def _beside(server: Server, load: Load, small: SmallRuns) -> Check:
    visits = [Visit(server, request) for request in load.requests]
    running = asyncio.gather(*(visit.run() for visit in visits))
    await until(lambda: running.done() or all(visit.steps if load.stepping else visit.name for visit in visits))
    end = time.perf_counter() + load.seconds
    seen, holds = await small.beside(lambda: time.perf_counter() < end)
    lasted, start = not running.done(), time.perf_counter()
    await asyncio.gather(running, *(visit.stop() for visit in visits))
    stop = time.perf_counter() - start
    shown = all(visit.steps or visit.statuses for visit in visits)
    seen += f"; Stop {stop:.2f} s" + ("" if shown else "; no progress shown")
    if not lasted:
        seen = next((visit.error for visit in visits if visit.error), "The load ended too soon to tell.")
    return Check(f"{small.name} beside {load.name}", seen, holds and lasted and shown and stop < STOP_SECONDS)


async def toys(server: Server) -> AsyncIterator[Check]:
    requests = [toy(30, max_new_tokens=50, seed=seed) for seed in range(30)]
    in_a_row, at_once = [], []
    for _ in range(3):
        start = time.perf_counter()
        for request in requests:
            await together(server, [request])
        middle = time.perf_counter()
        await together(server, requests)
        in_a_row.append(middle - start)
        at_once.append(time.perf_counter() - middle)
    together_seconds, row_seconds = statistics.median(at_once), statistics.median(in_a_row)
    seen = f"{together_seconds:.1f} s at once, {row_seconds:.1f} s in a row"
    yield Check("30 toy runs at once take no longer than in a row", seen, together_seconds <= row_seconds)


async def _post(http: httpx.AsyncClient, request: dict[str, Any]) -> str:
    """Where the result can be read."""
    posted = (await http.post("/gradio_api/call/run", json={"data": [request]})).raise_for_status()
    return f"/gradio_api/call/run/{posted.json()['event_id']}"


async def _read(http: httpx.AsyncClient, address: str) -> bytes:
    """A list of one result, as JSON."""
    return (await http.get(address)).content.rpartition(b"\ndata: ")[2]


async def http_runs(server: Server) -> AsyncIterator[Check]:
    small = await SmallRuns(server).time_alone()
    async with client(server) as http:
        ended = server.runs_ended() + 1
        async with http.stream("GET", await _post(http, stories(1, tokens=2000)[0])):
            await asyncio.sleep(1)
        start = time.perf_counter()
        await until(lambda: server.runs_ended() >= ended)
        seconds = time.perf_counter() - start
        yield Check("An HTTP run ends when its client hangs up", f"after {seconds:.2f} s", seconds < STOP_SECONDS)

        addresses = [await _post(http, request) for request in stories(100, tokens=16)]
        end = time.perf_counter() + 4
        yield Check("8 tokens beside 100 unread HTTP runs", *await small.beside(lambda: time.perf_counter() < end))
        served = sum([json.loads(await _read(http, address))[0].get("complete", False) for address in addresses])
        yield Check("Those are served when they are read", f"{served} of 100", served == 100)


async def slowest_link(server: Server, until: asyncio.Future[Any]) -> float:
    """The most seconds that Copy link takes, when it is pressed again and again."""
    slowest = 0.0
    while not until.done():
        start = time.perf_counter()
        if b"error" in (link := await server.call("make_link", {"tab": "sampler", "request": stories(1)[0]})):
            raise AssertionError(link.decode())
        slowest = max(slowest, time.perf_counter() - start)
        await asyncio.sleep(0.2)
    return slowest


async def large_traces(server: Server) -> AsyncIterator[Check]:
    small = await SmallRuns(server).time_alone()
    async with client(server) as http:
        reading = asyncio.create_task(_read(http, await _post(http, toy(300, n=32, max_new_tokens=512))))
        seen, holds = await small.beside(lambda: not reading.done())
    trace = (await reading).strip()[1:-1]
    size = f"a trace of {len(trace) / 1e6:.0f} MB"
    yield Check(f"8 tokens beside an HTTP run with {size}", seen, holds)

    file = {"data": base64.b64encode(gzip.compress(trace, 1)).decode()}
    opening = asyncio.gather(*(server.call("open_trace", file) for _ in range(2)))
    timing = asyncio.create_task(small.beside(lambda: not opening.done()))
    slowest = await slowest_link(server, until=opening)
    opened = all(len(answer) > len(trace) / 2 for answer in await opening)
    yield Check(f"8 tokens while two visitors open {size}", *await timing)
    yield Check("Copy link meanwhile", f"{slowest:.2f} s at worst", opened and slowest < 1)
