"""Runs for visitors: the queue that all routes share, and a thread for each run."""

import asyncio
import contextlib
import contextvars
import logging
import secrets
import threading
import traceback
from collections import deque
from collections.abc import Callable, Iterator
from functools import partial

from playground.engines.sharing.cores import use_threads
from playground.errors import Cancelled, PlaygroundError
from playground.runs.requests import Request
from playground.runs.requests.parsing import tried
from playground.runs.service import zerogpu
from playground.runs.service.caller import Caller
from playground.runs.trace import Step, Trace
from playground.settings import settings
from playground.ui.transport import Busy, Refusal

FAILED = "Something went wrong on the server. Your input is kept: try again, or change it a little."


def for_visitor(error: Exception) -> PlaygroundError:
    """What to tell the visitor. A bug is logged with its place, but not its message, which may quote their text."""
    if isinstance(error, PlaygroundError):
        return error
    frames = "".join(traceback.format_tb(error.__traceback__))
    logging.getLogger("playground").error("A request failed with %s\n%s", type(error).__name__, frames)
    return Refusal(FAILED, 500)


class Run:
    """A request that advances on a thread of its own, at the model's pace, whoever is reading."""

    def __init__(
        self,
        request: Request,
        visitor: str,
        context: contextvars.Context,
        *,
        recall: bool = False,
        until: int | None = None,
    ) -> None:
        self.name = secrets.token_hex(16)
        """Only its visitor is told it, and whoever knows it can stop the run."""
        self.request = request
        self.until = until
        """Stop after this many steps, to repeat a run that its sender stopped there."""
        self.caller = Caller(visitor=visitor, progress=self._report, recall=recall)
        self.events: deque[Trace | Step | PlaygroundError] = deque()
        self.status: tuple[str, float | None] | None = None
        self.over = asyncio.Event()
        self._context = context  # in which ZeroGPU finds whose quota to charge

    def start(self, when_over: Callable[[], None]) -> None:
        loop = asyncio.get_running_loop()

        def work() -> None:
            self._work()
            with contextlib.suppress(RuntimeError):  # the server has shut down
                loop.call_soon_threadsafe(when_over)

        threading.Thread(target=self._context.run, args=(work,), name="run", daemon=True).start()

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
        except Exception as error:
            self.events.append(for_visitor(error))

    def _report(self, message: str, share: float | None) -> None:
        if self.caller.cancelled.is_set():
            raise Cancelled
        self.status = (message, share) if message else None


class RunQueue:
    """First come, first served, up to a bound. Only the event loop touches it, so it needs no lock."""

    def __init__(self) -> None:
        self.running: set[Run] = set()
        self.waiting: deque[Run] = deque()

    @contextlib.contextmanager
    def entered(self, run: Run) -> Iterator[None]:
        """The run starts when its turn comes. Leaving the block, however that happens, stops it."""
        if len(self.running) >= settings().max_runs and len(self.waiting) >= settings().max_waiting:
            raise Busy("The playground is busy and its queue is full. Try again in a minute.")
        self.waiting.append(run)
        self._advance()
        try:
            yield
        finally:
            self._cancel(run)

    def stop(self, name: object) -> None:
        for run in (*self.running, *self.waiting):
            if run.name == name:
                self._cancel(run)

    def status(self, run: Run) -> tuple[str, float | None] | None:
        if run in self.waiting:
            return f"The playground is full. You are number {self.waiting.index(run) + 1} in the queue.", None
        return run.status

    async def pause(self, run: Run, longest: float = 0.4) -> None:
        """Until a stream's next update, or the run's end. Updates take the server's time, so a crowd gets fewer."""
        with contextlib.suppress(TimeoutError):
            await asyncio.wait_for(run.over.wait(), min(0.02 * (1 + len(self.running)), longest))

    def _advance(self) -> None:
        while self.waiting and len(self.running) < settings().max_runs:
            self.running.add(run := self.waiting.popleft())
            run.start(partial(self._finish, run))

    def _finish(self, run: Run) -> None:
        self.running.remove(run)
        run.over.set()
        self._advance()

    def _cancel(self, run: Run) -> None:
        run.caller.cancelled.set()
        if run in self.waiting:
            self.waiting.remove(run)
            run.over.set()
