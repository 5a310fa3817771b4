"""A playground server of our own on loopback, and visitors who send it what the page's scripts send."""

import asyncio
import json
import sys
import tempfile
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import httpx
import psutil

from benchmarks.workloads import INFILL, story
from scripts.local_server import server_process

_WARM_UP_SECONDS = 600  # a first start downloads the models
_SILENCE_SECONDS = 120


@dataclass(frozen=True)
class Server:
    url: str
    process: psutil.Process
    log: Path

    def gigabytes(self) -> float:
        """With the processes that it has started."""
        size = self.process.memory_info().rss
        for child in self.process.children(recursive=True):
            with suppress(psutil.NoSuchProcess):
                own_program = child.cmdline() != self.process.cmdline()  # until then, its memory is the server's
                size += child.memory_info().rss if own_program else 0
        return size / 1e9

    async def watch_memory(self, gigabytes: list[float]) -> None:
        """Add to the list until cancelled."""
        while True:
            gigabytes.append(self.gigabytes())
            await asyncio.sleep(0.1)

    async def post(self, route: str, **body: object) -> bytes:
        async with client(self) as http:
            return (await http.post(f"/playground/{route}", json=body)).raise_for_status().content

    async def call(self, name: str, argument: object) -> bytes:
        """One of the page's calls outside the queue."""
        return await self.post(f"call/{name}", argument=argument)

    def runs_ended(self) -> int:
        return self.log.read_text().count("outcome=")


@dataclass
class Visit:
    """One run, as its visitor sees it. Times are by `time.perf_counter`."""

    server: Server
    request: dict[str, Any]
    text: str = ""
    steps: list[dict[str, Any]] = field(default_factory=list)
    updates: list[tuple[float, int, int]] = field(default_factory=list)  # the time, steps so far and bytes so far
    statuses: list[str] = field(default_factory=list)
    trace: dict[str, Any] | None = None
    error: str | None = None
    name: str | None = None  # given when the server has taken the run

    async def run(self) -> "Visit":
        """Cancelling this closes the connection, as closing the tab does."""
        body = {"request": self.request}
        async with client(self.server) as http, http.stream("POST", "/playground/run", json=body) as stream:
            rest = b""
            async for chunk in stream.raise_for_status().aiter_bytes():
                *news, rest = (rest + chunk).split(b"\n")
                self._read([line.decode() for line in news], stream.num_bytes_downloaded)
        return self

    async def stop(self) -> None:
        await self.server.post("stop", run=self.name)

    @property
    def complete(self) -> bool:
        return self.trace is not None and self.trace["complete"] and not self.error

    def _read(self, news: list[str], received: int) -> None:
        self.text += "".join(news)
        before = len(self.steps)
        for message in map(json.loads, news):
            self.name = message.get("run", self.name)
            self.steps += [message["step"]] if "step" in message else []
            self.statuses += [message["status"][0]] if message.get("status") else []
            self.trace, self.error = message.get("trace", self.trace), message.get("error", self.error)
        if len(self.steps) > before:
            self.updates.append((time.perf_counter(), len(self.steps), received))


def client(server: Server) -> httpx.AsyncClient:
    # Plain HTTP on loopback: no proxy, and no certificates, which are slow to load for each of 300 visitors.
    return httpx.AsyncClient(base_url=server.url, timeout=_SILENCE_SECONDS, trust_env=False, verify=False)


async def together(server: Server, requests: Sequence[dict[str, Any]]) -> list[Visit]:
    """Every one of them must run to its end."""
    visits = await asyncio.gather(*(Visit(server, request).run() for request in requests))
    if failed := [visit.error for visit in visits if not visit.complete]:
        raise AssertionError(f"{len(failed)} of {len(visits)} runs failed: {failed[0]}")
    return visits


@contextmanager
def started(environment: Mapping[str, str] | None = None) -> Iterator[Server]:
    """As soon as it answers."""
    with tempfile.TemporaryDirectory() as folder, (log := Path(folder, "server.log")).open("wb") as output:
        try:
            with server_process({"PYTHONUNBUFFERED": "1", **(environment or {})}, output) as (url, pid):
                yield Server(url, psutil.Process(pid), log)
        except Exception:
            print("The server's log ends:", log.read_text()[-3000:], sep="\n", file=sys.stderr)
            raise


@contextmanager
def serving(environment: Mapping[str, str] | None = None) -> Iterator[Server]:
    """With the default settings but for `environment`, and both default models loaded."""
    with started(environment) as server:
        asyncio.run(together(server, [story(0), INFILL]))
        deadline = time.monotonic() + _WARM_UP_SECONDS
        while server.process.cpu_percent(interval=1) > 10 and time.monotonic() < deadline:
            pass  # its own warm-up
        yield server
