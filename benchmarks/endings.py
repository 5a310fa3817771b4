"""Strain checks that a command ends soon when it is told to, and leaves nothing running."""

import asyncio
import signal
import tempfile
import time
from collections.abc import AsyncIterator
from contextlib import suppress
from pathlib import Path
from subprocess import DEVNULL

import psutil

from benchmarks.checks import Check, stories, until
from benchmarks.loads import digits, prose
from benchmarks.server import Server, Visit
from benchmarks.workloads import INFILL
from playground.processes import python_process

SECONDS = 2


def _is_running(process: psutil.Process) -> bool:
    with suppress(psutil.NoSuchProcess):
        return process.is_running() and process.status() != psutil.STATUS_ZOMBIE
    return False


async def _ends(claim: str, process: psutil.Process, ending: signal.Signals) -> Check:
    family, start = [process, *process.children(recursive=True)], time.perf_counter()
    process.send_signal(ending)
    with suppress(TimeoutError):
        await until(lambda: not any(map(_is_running, family)), seconds=15)
    seconds, left = time.perf_counter() - start, sum(map(_is_running, family))
    return Check(claim, f"{left} of {len(family)} processes left after {seconds:.2f} s", seconds < SECONDS)


async def terminated_check(_: Server) -> AsyncIterator[Check]:
    with tempfile.TemporaryDirectory() as folder:
        file, started = Path(folder, "endless.py"), Path(folder, "started")
        file.write_text(f"open({str(started)!r}, 'w').close()\nwhile True: pass\n")
        with python_process(["-m", "playground", "check", str(file), "--against", "top_p"], stderr=DEVNULL) as check:
            await until(started.exists)
            claim = "SIGTERM ends `playground check` and the student's code"
            yield await _ends(claim, psutil.Process(check.pid), signal.SIGTERM)


async def ctrl_c(server: Server) -> AsyncIterator[Check]:
    """No group can use the server after this one."""
    heavy = [stories(1)[0] | {"prompt": digits(8000)}, INFILL | {"prefix": prose(36_000)}]
    visits = [Visit(server, request) for request in (*stories(28, tokens=300), *heavy)]
    running = asyncio.gather(*(visit.run() for visit in visits), return_exceptions=True)
    await until(lambda: all(visit.steps or visit.statuses for visit in visits))
    yield await _ends("Ctrl-C ends a server that has 30 runs", server.process, signal.SIGINT)
    await running
