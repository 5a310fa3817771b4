"""Runs for visitors: the queue, a thread for each run, and the stream of lines that the page reads."""

import asyncio
import contextlib
import contextvars
import logging
import threading
import time
import traceback
from collections import deque
from collections.abc import AsyncGenerator, Callable, Iterator
from dataclasses import asdict
from functools import partial
from typing import Any

from playground.engines.cores import use_threads
from playground.errors import Cancelled, PlaygroundError
from playground.records.compare import Trial
from playground.requests import AnyRequest, parse
from playground.service import zerogpu
from playground.service.caller import Caller
from playground.settings import settings
from playground.trace import Step, Trace
from playground.ui.feed import Feed
from playground.ui.wire import for_javascript, line, trace_line

HEARTBEAT_SECONDS = 0.4
"""Gradio notices a closed tab only when its handler yields, so a quiet run yields anyway."""
LONGEST_PAUSE_SECONDS = 0.75  # so that a closed tab still frees its work within a second

FAILED = "Something went wrong on the server. Your input is kept: try again, or change it a little."


def log_failure(error: Exception) -> None:
    """Where it happened, but not its message, which may quote a visitor's text."""
    frames = "".join(traceback.format_tb(error.__traceback__))
    logging.getLogger("playground").error("A request failed with %s\n%s", type(error).__name__, frames)


class Run:
    """A request that advances on a thread of its own, at the model's pace, whoever is reading."""

    def __init__(self, request: AnyRequest, *, recall: bool = False) -> None:
        self.request = request
        self.caller = Caller(progress=self._report, recall=recall)
        self.events: deque[Trace | Step | PlaygroundError] = deque()
        self.status: tuple[str, float | None] | None = None
        self.over = asyncio.Event()

    def start(self, when_over: Callable[[], None]) -> None:
        loop = asyncio.get_running_loop()

        def work() -> None:
            self._work()
            with contextlib.suppress(RuntimeError):  # the server has shut down
                loop.call_soon_threadsafe(when_over)

        # ZeroGPU finds the visitor, whose quota it charges, in a context variable.
        threading.Thread(target=contextvars.copy_context().run, args=(work,), name="run", daemon=True).start()

    def take(self) -> Iterator[Trace | Step | PlaygroundError]:
        while self.events:
            yield self.events.popleft()

    def _work(self) -> None:
        use_threads(1)
        try:
            for event in zerogpu.events(self.request, self.caller):
                self.events.append(event)
                if isinstance(event, Trace):
                    self.status = None
        except Cancelled:
            pass
        except PlaygroundError as error:
            self.events.append(error)
        except Exception as error:
            log_failure(error)
            self.events.append(PlaygroundError(FAILED))

    def _report(self, message: str, share: float | None) -> None:
        if self.caller.cancelled.is_set():
            raise Cancelled
        self.status = (message, share) if message else None


class RunQueue:
    """First come, first served, up to a bound. Only the event loop touches it, so it needs no lock."""

    def __init__(self) -> None:
        self.running: set[Run] = set()
        self.waiting: deque[Run] = deque()
        self._named: dict[str, tuple[Run, Feed]] = {}

    @contextlib.contextmanager
    def entered(self, run: Run) -> Iterator[None]:
        """The run starts when its turn comes. Leaving the block, however that happens, stops it."""
        limits = settings()
        if len(self.running) >= limits.max_runs and len(self.waiting) >= limits.max_waiting:
            raise PlaygroundError("The playground is busy and its queue is full. Try again in a minute.")
        self.waiting.append(run)
        self._advance()
        try:
            yield
        finally:
            self._cancel(run)

    def has(self, name: str) -> bool:
        return name in self._named

    def stop(self, name: str) -> None:
        """A run's name is a random string that only its visitor knows."""
        if name in self._named:
            self._cancel(self._named[name][0])

    def confirm(self, name: str, read: int) -> None:
        if name in self._named:
            self._named[name][1].confirm(read)

    async def lines(self, name: str, request: object, *, recall: bool) -> AsyncGenerator[str, None]:
        """The run's feed, each time that there is news."""
        feed, shown = Feed(name), None
        try:
            run = Run(await asyncio.to_thread(parse, request), recall=recall)
            self._named[name] = run, feed
            with self.entered(run):
                sent_at, stepping = 0.0, False
                while not run.over.is_set():
                    news = list(run.take())
                    status = self._status(run)
                    if news or status != shown or time.monotonic() - sent_at > HEARTBEAT_SECONDS:
                        feed.add("".join(map(_line, news)) + line(status=status) * (status != shown))
                        shown, sent_at = status, time.monotonic()
                        stepping = stepping or any(not isinstance(event, Trace) for event in news)
                        yield feed.text
                    # Each update costs the server about a millisecond, so a full class gets fewer of them.
                    pause = min(0.02 * (1 + len(self.running)), HEARTBEAT_SECONDS)
                    # A long feed means a browser that has fallen behind, so it gets fewer too.
                    pause = max(pause, min(len(feed.text) / 2e6, LONGEST_PAUSE_SECONDS))
                    with contextlib.suppress(TimeoutError):
                        await asyncio.wait_for(run.over.wait(), pause if stepping else min(pause, 0.1))
                feed.add("".join(map(_line, run.take())))
        except PlaygroundError as error:
            feed.add(_line(error))
        finally:
            self._named.pop(name, None)
        yield feed.text + line(over=True)

    async def result(self, request: object) -> dict[str, Any]:
        try:
            run = Run(await asyncio.to_thread(parse, request))
            with self.entered(run):
                await run.over.wait()
        except PlaygroundError as error:
            return {"error": str(error)}
        last = run.events[-1]
        return await asyncio.to_thread(last.to_dict) if isinstance(last, Trace) else {"error": str(last)}

    def _status(self, run: Run) -> tuple[str, float | None] | None:
        if run in self.running or run.over.is_set():
            return run.status
        return f"The playground is full. You are number {self.waiting.index(run) + 1} in the queue.", None

    def _advance(self) -> None:
        while self.waiting and len(self.running) < settings().max_runs:
            self.running.add(run := self.waiting.popleft())
            run.start(partial(self._finish, run))

    def _finish(self, run: Run) -> None:
        self.running.discard(run)
        run.over.set()
        self._advance()

    def _cancel(self, run: Run) -> None:
        run.caller.cancelled.set()
        if run in self.waiting:
            self.waiting.remove(run)
            run.over.set()


def _line(event: Trace | Step | PlaygroundError) -> str:
    if isinstance(event, PlaygroundError):
        return line(error=str(event))
    if isinstance(event, Trace):
        return trace_line(event, steps=False)
    return line(step=for_javascript(asdict(event)) if isinstance(event, Trial) else event)
