"""Runs for visitors: the queue, a thread for each run, and the stream of lines that the page reads."""

import asyncio
import contextlib
import contextvars
import logging
import threading
import traceback
from collections import deque
from collections.abc import AsyncGenerator, Callable, Iterator
from dataclasses import asdict
from functools import partial
from typing import Any

from playground.engines.sharing.cores import use_threads
from playground.errors import Cancelled, PlaygroundError
from playground.runs.kinds.compare.records import Trial
from playground.runs.requests import Request
from playground.runs.requests.parsing import parse_untried, tried
from playground.runs.service import zerogpu
from playground.runs.service.caller import Caller
from playground.runs.trace import Step, Trace
from playground.settings import settings
from playground.ui.feed import Feed
from playground.ui.gradio_private import Reader, current_reader, current_results
from playground.ui.visitors import visitor_of
from playground.ui.wire import for_javascript, line, trace_line

LONGEST_PAUSE = 0.4
"""Seconds between two looks at a run, and at whether its reader has left."""
MOST_POSTPONED = 256
UNREAD_SHARE = 1 / 8
"""Of the places for runs, the share that those with no reader yet may have."""

FAILED = "Something went wrong on the server. Your input is kept: try again, or change it a little."


class Busy(PlaygroundError):
    """The queue is full. The same request may well succeed later."""


def log_failure(error: Exception) -> None:
    """Where it happened, but not its message, which may quote a visitor's text."""
    frames = "".join(traceback.format_tb(error.__traceback__))
    logging.getLogger("playground").error("A request failed with %s\n%s", type(error).__name__, frames)


class Run:
    """A request that advances on a thread of its own, at the model's pace, whoever is reading."""

    def __init__(self, request: Request, visitor: str, *, recall: bool = False, until: int | None = None) -> None:
        self.request = request
        self.until = until
        """Stop after this many steps, to repeat a run that its sender stopped there."""
        self.caller = Caller(visitor=visitor, progress=self._report, recall=recall)
        self.events: deque[Trace | Step | PlaygroundError] = deque()
        self.status: tuple[str, float | None] | None = None
        self.stepping = False  # a step has been taken
        self.over = asyncio.Event()
        # ZeroGPU finds the visitor, whose quota it charges, in a context variable. The context is copied now, because
        # a run that has to wait is started later, from the context of whichever run has just finished.
        self._context = contextvars.copy_context()

    def start(self, when_over: Callable[[], None]) -> None:
        loop = asyncio.get_running_loop()

        def work() -> None:
            self._work()
            with contextlib.suppress(RuntimeError):  # the server has shut down
                loop.call_soon_threadsafe(when_over)

        threading.Thread(target=self._context.run, args=(work,), name="run", daemon=True).start()

    def take(self, characters: float) -> str:
        """The next events as lines, until they reach that length."""
        lines = []
        while self.events and characters > 0:
            event = self.events.popleft()
            self.stepping = self.stepping or not isinstance(event, Trace)
            lines.append(_line(event))
            characters -= len(lines[-1])
        return "".join(lines)

    def _work(self) -> None:
        use_threads(1)
        try:
            tried(self.request, self.caller.visitor)
            for steps, event in enumerate(zerogpu.events(self.request, self.caller)):  # the first event is no step
                self.events.append(event)
                if steps == self.until:
                    self.caller.cancelled.set()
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
        self.postponed: deque[Run] = deque()
        """HTTP runs that nobody is reading yet. They start only when no other run is waiting, and few at a time."""
        self._unread: set[Run] = set()  # postponed or running
        self._named: dict[str, tuple[Run, Feed]] = {}

    @contextlib.contextmanager
    def entered(self, run: Run, *, read: bool = True) -> Iterator[None]:
        """The run starts when its turn comes. Leaving the block, however that happens, stops it."""
        if self._is_full() if read else len(self.postponed) >= MOST_POSTPONED:
            raise Busy("The playground is busy and its queue is full. Try again in a minute.")
        if read:
            self.waiting.append(run)
        else:
            self.postponed.append(run)
            self._unread.add(run)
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

    async def lines(
        self, name: str, request: object, *, recall: bool, until: int | None = None, salt: object = None
    ) -> AsyncGenerator[str, None]:
        """The run's feed, each time that there is news."""
        feed, shown, reader = Feed(name), None, current_reader()
        try:
            run = Run(await asyncio.to_thread(parse_untried, request), visitor_of(salt), recall=recall, until=until)
            self._named[name] = run, feed
            with self.entered(run):
                started = False
                while True:
                    over, news, status = run.over.is_set(), run.take(feed.room), self._status(run)
                    if over and not run.events:
                        feed.add(news)
                        break
                    # Gradio acts on a closed tab only when its handler yields, so then a quiet run yields too.
                    if news or status != shown or not started or await reader() == "gone":
                        feed.add(news if status == shown else news + line(status=status))
                        shown, started = status, True
                        yield feed.text
                    await self._pause(run, feed)
        except PlaygroundError as error:
            feed.add(_line(error))
        finally:
            self._named.pop(name, None)
        yield feed.text + line(over=True)

    async def _pause(self, run: Run, feed: Feed) -> None:
        """Until the next update. Each costs the server a millisecond, and the browser more if the feed is long."""
        if run.over.is_set():  # the page is catching up
            return await asyncio.sleep(0.02 if feed.room <= 0 else 0)
        pause = max(0.02 * (1 + len(self.running)), len(feed.text) / 4e6)
        with contextlib.suppress(TimeoutError):
            await asyncio.wait_for(run.over.wait(), min(pause, LONGEST_PAUSE if run.stepping else 0.1))

    async def result(self, request: object) -> dict[str, Any]:
        """The whole trace. The run waits behind all others until its reader comes, and stops if they hang up."""
        reader = current_reader()
        try:
            visitor = visitor_of(request.pop("cache_salt", None) if isinstance(request, dict) else None)
            run = Run(await asyncio.to_thread(parse_untried, request), visitor)
            with self.entered(run, read=await reader() == "reading"):
                await self._follow(run, reader)
        except PlaygroundError as error:
            return {"error": str(error)}
        if await reader() == "gone" or not run.events:
            return {"error": "The run was stopped, since nobody was waiting for it."}
        if not isinstance(last := run.events[-1], Trace):
            return {"error": str(last)}
        results = current_results()
        return await (results.keep(last) if results else asyncio.to_thread(last.to_dict))

    async def _follow(self, run: Run, reader: Reader) -> None:
        pause = 0.01  # most readers come at once
        while not run.over.is_set() and (reading := await reader()) != "gone":
            if reading == "reading" and run in self._unread:
                self._promote(run)
            with contextlib.suppress(TimeoutError):
                await asyncio.wait_for(run.over.wait(), pause := min(2 * pause, LONGEST_PAUSE))

    def _status(self, run: Run) -> tuple[str, float | None] | None:
        if run in self.running or run.over.is_set():
            return run.status
        return f"The playground is full. You are number {self.waiting.index(run) + 1} in the queue.", None

    def _is_full(self) -> bool:
        limits = settings()
        return len(self.running) >= limits.max_runs and len(self.waiting) >= limits.max_waiting

    def _promote(self, run: Run) -> None:
        """Its reader has come, so from now on it is like any other run."""
        if run in self.postponed:
            if self._is_full():
                return
            self.postponed.remove(run)
            self.waiting.append(run)
        self._unread.remove(run)
        self._advance()

    def _advance(self) -> None:
        most = settings().max_runs
        while len(self.running) < most:
            unread_may_start = len(self.running & self._unread) < max(most * UNREAD_SHARE, 1)
            if not (queue := self.waiting or (unread_may_start and self.postponed)):
                return
            self.running.add(run := queue.popleft())
            run.start(partial(self._finish, run))

    def _finish(self, run: Run) -> None:
        self.running.discard(run)
        self._unread.discard(run)
        run.over.set()
        self._advance()

    def _cancel(self, run: Run) -> None:
        run.caller.cancelled.set()
        for queue in (self.waiting, self.postponed):
            if run in queue:
                queue.remove(run)
                self._unread.discard(run)
                run.over.set()


def _line(event: Trace | Step | PlaygroundError) -> str:
    if isinstance(event, PlaygroundError):
        return line(error=str(event))
    if isinstance(event, Trace):
        return trace_line(event, steps=False)
    return line(step=for_javascript(asdict(event)) if isinstance(event, Trial) else event)
