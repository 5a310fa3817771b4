"""Checks each file in a process of its own, so that one that hangs, crashes or exits costs only its own mark.

This guards against accidents. It is no sandbox: the file can do whatever its user can.
"""

import contextlib
import json
import re
import signal
import time
from pathlib import Path
from subprocess import DEVNULL, Popen
from tempfile import TemporaryDirectory
from threading import Event

import psutil

from playground.errors import Cancelled, PlaygroundError
from playground.lessons.homework.report import REPORT_FILE, STACK_FILE, Pair, Report
from playground.lessons.homework.ties import Ties
from playground.processes import python_process

SECONDS = 30
GIGABYTES = 2
GRACE_SECONDS = 2
"""The process ends itself when its time is up. This much later, it is ended from outside."""


def mark(file: Path, against: str, stage: str = "", stop: Event | None = None, ties: Ties = "either") -> Report:
    """`stage` names one of the file's stages. Left out, it is the one with the exercise's knobs."""
    file = file.absolute()
    with TemporaryDirectory(prefix="playground-check-", ignore_cleanup_errors=True) as name:
        folder = Path(name)
        (folder / "work").mkdir()  # A file that the student's code writes is in nobody's way there.
        arguments = ["-m", "playground.lessons.homework.child", str(file), against, stage, ties, str(SECONDS), name]
        with (
            (folder / "log.txt").open("wb") as errors,
            python_process(arguments, cwd=folder / "work", stdin=DEVNULL, stdout=DEVNULL, stderr=errors) as process,
        ):
            if overrun := _watch(process, folder / STACK_FILE, against, stop or Event()):
                return overrun
        if not (folder / STACK_FILE).exists():
            log = (folder / "log.txt").read_text(errors="replace").strip().rpartition("\n")[2]
            raise PlaygroundError(f"The check could not start, through no fault of {file.name}: {log}")
        if process.returncode == 0 and (folder / REPORT_FILE).exists():
            found = json.loads((folder / REPORT_FILE).read_bytes())
            return Report(**found | {"pairs": tuple(Pair(**pair) for pair in found["pairs"])})
        return _cut_short(file, against, process.returncode, (folder / STACK_FILE).read_text(errors="replace"))


def _watch(process: Popen[bytes], stack: Path, against: str, stop: Event) -> Report | None:
    """Wait for the process to end, or give a report if it has to be ended."""
    memory, deadline, allowed = psutil.Process(process.pid).memory_info, 0.0, 0
    while process.poll() is None:
        if stop.wait(0.05):
            raise Cancelled
        with contextlib.suppress(psutil.Error):  # It may have ended just now.
            if not deadline and stack.exists():
                deadline, allowed = time.monotonic() + SECONDS + GRACE_SECONDS, memory().rss + GIGABYTES * 2**30
            if deadline and memory().rss > allowed:
                return Report(against, "crash", f"It took more than {GIGABYTES:g} GB of memory, and was stopped.")
        if deadline and time.monotonic() > deadline:
            return _timeout(against, "")
    return None


def _cut_short(file: Path, against: str, status: int, stack: str) -> Report:
    name = file.name.encode("ascii", "backslashreplace").decode()  # as faulthandler writes it
    line = re.search(rf'[/\\]{re.escape(name)}", line (\d+)', stack)
    where = f", at line {line[1]}" if line else ""
    if stack.startswith("Timeout"):
        return _timeout(against, where)
    if status < 0:
        return Report(against, "crash", f"It crashed Python{where}: {signal.strsignal(-status)}.")
    return Report(against, "crash", f"It ended Python with status {status}{where}, before the check was over.")


def _timeout(against: str, where: str) -> Report:
    message = f"It was still running after {SECONDS:g} seconds{where}. Look for a loop that never ends."
    return Report(against, "timeout", message)
