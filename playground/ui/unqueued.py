"""Short jobs that the page asks for outside the queue. None runs a model. Each takes JSON and gives a JSON line."""

import asyncio
from collections import Counter
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import Any

from pydantic_core import to_json

from playground.decoding.constraints.trial import was_tried
from playground.engines.sharing.cores import use_threads
from playground.errors import PlaygroundError
from playground.files.code import as_command, as_python
from playground.files.links import make_link, read_link
from playground.processes import run_python
from playground.runs.figures.javascript import for_javascript
from playground.runs.kinds.distribution.request import DistributionRequest
from playground.runs.kinds.speculate.request import SpeculateRequest
from playground.runs.requests.parsing import parse_untried
from playground.runs.service.caller import Caller
from playground.runs.service.rows import RowMissing
from playground.runs.service.run import run_to_end
from playground.ui.embed import embed
from playground.ui.file_calls import FILE_CALLS
from playground.ui.own_stages import own_stages
from playground.ui.transport import Busy
from playground.ui.wire import line, trace_line

MOST_PENDING = 64
LARGE_FILE = 1_000_000
LARGE_BODY = 50_000
"""Bytes. A call's time grows with its body, so larger ones queue apart from everybody's Copy link."""


def redraw(request: object, visitor: str) -> str:
    """A distribution, or speculation's draws, from the row cache, or `missing` if the model is needed."""
    checked = parse_untried(request)
    only_draws = isinstance(checked, SpeculateRequest) and not checked.max_new_tokens
    if not (isinstance(checked, DistributionRequest) or only_draws):
        raise PlaygroundError("kind must be distribution here.")
    # A trial waits in the queue, and holds up nobody's knob.
    if not all(was_tried(rule, visitor) for rule in checked.constraints()):
        return line(missing=True)
    try:
        return trace_line(run_to_end(checked, Caller(visitor=visitor, cached_only=True)), steps=True)
    except RowMissing:
        return line(missing=True)


def _code(given: Any) -> str:
    if not isinstance(given, dict) or not isinstance(stop_after := given.get("stop_after"), int | None):
        raise PlaygroundError("Give a request, and a whole number as stop_after if its run was stopped.")
    request = parse_untried(given.get("request"))
    return line(python=as_python(request, stop_after), command=as_command(request, stop_after))


FROM_CACHE = {"redraw": redraw, "embed": embed}
CALLS: dict[str, Callable[[Any], str]] = {
    "code": _code,
    "make_link": lambda link: line(text=make_link(link)),
    "read_link": lambda text: line(link=for_javascript(read_link(str(text)).to_dict())),
    "own_stages": own_stages,
    **FILE_CALLS,
}


def _may_be_large(file: object) -> bool:
    data = file.get("data") if isinstance(file, dict) else None
    return isinstance(data, str) and (len(data) > LARGE_FILE or data.startswith("H4sI"))  # gzip's start, in base 64


def _in_own_process(name: str, file: Any) -> str:
    """Reading a large trace holds Python's lock for seconds, and leaves hundreds of megabytes in the heap."""
    child = run_python(["-m", "playground.ui.file_calls", name], to_json(file))
    child.check_returncode()  # Its standard error is not logged, since a traceback may quote the visitor's text.
    return child.stdout.decode()


class UnqueuedCalls:
    """Few threads and a bounded backlog. Each sort of call has its own, so that none holds up another."""

    def __init__(self) -> None:
        self._knobs = ThreadPoolExecutor(2, "knob", use_threads, (1,))
        self._large_files = ThreadPoolExecutor(1, "large-file")
        self._large_calls = ThreadPoolExecutor(1, "large-call")
        self._others = ThreadPoolExecutor(1, "call")
        self._pending = Counter[ThreadPoolExecutor]()

    async def answer(self, name: str, argument: object, visitor: str, body_bytes: int = 0) -> str:
        if name in FROM_CACHE:
            return await self._submit(self._knobs, FROM_CACHE[name], argument, visitor)
        if name not in CALLS:
            raise PlaygroundError("The page and the server are of different versions. Reload the page.")
        if name in FILE_CALLS and _may_be_large(argument):
            return await self._submit(self._large_files, _in_own_process, name, argument)
        return await self._submit(self._large_calls if body_bytes > LARGE_BODY else self._others, CALLS[name], argument)

    async def _submit(self, threads: ThreadPoolExecutor, job: Callable[..., str], *arguments: object) -> str:
        if self._pending[threads] >= MOST_PENDING:
            raise Busy
        self._pending[threads] += 1
        try:
            return await asyncio.wrap_future(threads.submit(job, *arguments))
        finally:
            self._pending[threads] -= 1
