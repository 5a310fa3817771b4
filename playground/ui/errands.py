"""Short jobs that the page asks for outside the queue. None of them runs a model.

Each takes one JSON value and answers with JSON text, which is `{"error": ...}` for a refusal.
"""

import asyncio
import base64
import binascii
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import Any

from playground.engines.cores import use_threads
from playground.errors import PlaygroundError
from playground.lessons import check_challenge
from playground.requests import DistributionRequest, parse
from playground.service.caller import Caller
from playground.service.rows import RowMissing
from playground.service.run import run_to_end
from playground.storage.code import as_command, as_python
from playground.storage.contexts import read_contexts
from playground.storage.csv_export import summary_csv, to_csv
from playground.storage.links import make_link, read_link
from playground.storage.traces import read_trace
from playground.trace import Trace
from playground.ui.runs import FAILED, log_failure
from playground.ui.wire import for_javascript, line, trace_line

MOST_PENDING = 64


def redraw(request: object) -> str:
    """A distribution from the row cache, or word that the model is needed."""
    if not isinstance(checked := parse(request), DistributionRequest):
        raise PlaygroundError("kind must be distribution here.")
    try:
        return trace_line(run_to_end(checked, Caller(cached_only=True)), steps=True)
    except RowMissing:
        return line(missing=True)


def _bytes(file: Any) -> bytes:
    try:
        return base64.b64decode(file["data"], validate=True)
    except (binascii.Error, KeyError, TypeError, ValueError):
        raise PlaygroundError("The file did not arrive whole. Choose it again.") from None


def _trace(file: Any) -> Trace:
    return read_trace(_bytes(file))


def _code(given: object) -> str:
    request = parse(given)
    return line(python=as_python(request), command=as_command(request))


ERRANDS: dict[str, Callable[[Any], str]] = {
    "redraw": redraw,
    "code": _code,
    "make_link": lambda link: line(text=make_link(link)),
    "read_link": lambda text: line(link=for_javascript(read_link(str(text)).to_dict())),
    "open_trace": lambda file: trace_line(_trace(file), steps=True),
    "steps_csv": lambda file: line(text=to_csv(_trace(file))),
    "summary_csv": lambda file: line(text=summary_csv(_trace(file))),
    "contexts": lambda file: line(contexts=read_contexts(_bytes(file), str(file.get("name")))),
    "challenge": lambda file: line(verdict=check_challenge(str(file.get("lesson")), _trace(file))),
}


class Errands:
    """Gradio does not queue these, so they get few threads and a bounded backlog. A big file cannot hold up a knob."""

    def __init__(self) -> None:
        self._knobs = ThreadPoolExecutor(2, "knob", use_threads, (1,))
        self._others = ThreadPoolExecutor(1, "errand")
        self._pending = 0

    async def answer(self, order: Any) -> str:
        name = str(order.get("name")) if isinstance(order, dict) else ""
        if name not in ERRANDS:
            return line(error="The page and the server are of different versions. Reload the page.")
        if self._pending >= MOST_PENDING:
            return line(error="The playground is busy. Try again in a moment.")
        self._pending += 1
        try:
            threads = self._knobs if name == "redraw" else self._others
            return await asyncio.get_running_loop().run_in_executor(threads, ERRANDS[name], order.get("argument"))
        except PlaygroundError as error:
            return line(error=str(error))
        except Exception as error:
            log_failure(error)
            return line(error=FAILED)
        finally:
            self._pending -= 1
