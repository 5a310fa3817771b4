"""Short jobs that the page asks for outside the queue. None of them runs a model.

Each takes one JSON value and answers with JSON text, which is `{"error": ...}` for a refusal.
"""

import asyncio
import os
import subprocess
import sys
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import Any

from pydantic_core import to_json

from playground.decoding.constraints.trial import was_tried
from playground.engines.sharing.cores import use_threads
from playground.errors import PlaygroundError
from playground.files.code import as_command, as_python
from playground.files.files import upload_limit
from playground.files.links import make_link, read_link
from playground.runs.kinds.distribution.request import DistributionRequest
from playground.runs.kinds.speculate.request import SpeculateRequest
from playground.runs.requests.parsing import parse_untried
from playground.runs.service.caller import Caller
from playground.runs.service.rows import RowMissing
from playground.runs.service.run import run_to_end
from playground.ui.embed import embed
from playground.ui.file_errands import FILE_ERRANDS
from playground.ui.own_stages import own_stages
from playground.ui.runs import FAILED, log_failure
from playground.ui.visitors import visitor_of
from playground.ui.wire import for_javascript, line, trace_line

MOST_PENDING = 64
LARGE_FILE = 1_000_000
PENDING_UPLOADS = 8
"""The large files that wait their turn may add up to this many times the upload limit."""


def redraw(request: object, visitor: str) -> str:
    """A distribution, or speculation's draws, from the row cache, or word that the model is needed."""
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
ERRANDS: dict[str, Callable[[Any], str]] = {
    "code": _code,
    "make_link": lambda link: line(text=make_link(link)),
    "read_link": lambda text: line(link=for_javascript(read_link(str(text)).to_dict())),
    "own_stages": own_stages,
    **FILE_ERRANDS,
}


def _large_file(name: str, file: Any) -> int:
    """The file's length in base 64 if it is large, or gzipped and so may be. Otherwise 0."""
    data = file.get("data") if name in FILE_ERRANDS and isinstance(file, dict) else None
    return len(data) if isinstance(data, str) and (len(data) > LARGE_FILE or data.startswith("H4sI")) else 0


def _in_own_process(name: str, file: Any) -> str:
    """Reading a large trace holds Python's lock for seconds, and leaves hundreds of megabytes in the heap."""
    command = [sys.executable, "-m", "playground.ui.file_errands", name]
    found_here = os.environ | {"PYTHONPATH": os.pathsep.join(sys.path)}
    # Its standard error is dropped, since a traceback may quote the visitor's text.
    return subprocess.run(command, input=to_json(file), capture_output=True, check=True, env=found_here).stdout.decode()


class Errands:
    """Gradio does not queue these, so they get few threads and a bounded backlog.

    Knobs, small errands and large files each have threads of their own, so that none holds up another.
    """

    def __init__(self) -> None:
        self._knobs = ThreadPoolExecutor(2, "knob", use_threads, (1,))
        self._others = ThreadPoolExecutor(1, "errand")
        self._large_files = ThreadPoolExecutor(1, "large-file")
        self._pending = self._pending_bytes = 0

    async def answer(self, order: Any) -> str:
        name = str(order.get("name")) if isinstance(order, dict) else ""
        if name not in ERRANDS and name not in FROM_CACHE:
            return line(error="The page and the server are of different versions. Reload the page.")
        large = _large_file(name, argument := order.get("argument"))
        if self._pending >= MOST_PENDING or (large and self._pending_bytes > PENDING_UPLOADS * upload_limit()):
            return line(error="The playground is busy. Try again in a moment.")
        self._pending += 1
        self._pending_bytes += large
        try:
            if large:
                return await asyncio.wrap_future(self._large_files.submit(_in_own_process, name, argument))
            if name in FROM_CACHE:
                visitor = visitor_of(order.get("cache_salt"))
                return await asyncio.wrap_future(self._knobs.submit(FROM_CACHE[name], argument, visitor))
            return await asyncio.wrap_future(self._others.submit(ERRANDS[name], argument))
        except PlaygroundError as error:
            return line(error=str(error))
        except Exception as error:
            log_failure(error)
            return line(error=FAILED)
        finally:
            self._pending -= 1
            self._pending_bytes -= large
