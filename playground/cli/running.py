"""Runs a request for a command: with progress, and with a Ctrl-C that keeps a long run's results."""

import argparse
import signal
import threading
from collections.abc import Callable

from playground.cli.progress import ProgressLine
from playground.runs.registry import KINDS
from playground.runs.requests import Request
from playground.runs.service.caller import Caller
from playground.runs.trace import Step, Trace
from playground.visitors import LOCAL


def add_stop_flag(parser: argparse.ArgumentParser) -> None:
    def steps(text: str) -> int:
        if not (text.isdecimal() and len(text) < 10):
            raise argparse.ArgumentTypeError("give a whole number of steps, from 0")
        return int(text)

    parser.add_argument("--stop-after", type=steps, metavar="STEPS", help="Stop the run after this many steps.")


def run_shown(
    request: Request,
    progress: ProgressLine,
    stop_after: int | None,
    follow: Callable[[Trace | Step], None] | None = None,
) -> tuple[Trace, bool]:
    """The trace, and whether Ctrl-C was pressed. The command then shows the trace before it ends."""
    from playground.runs.service.run import events  # imported here, so that a refusal does not wait for torch

    caller, usual = Caller(trusted=True, visitor=LOCAL, progress=progress.report), signal.getsignal(signal.SIGINT)
    may_catch = usual is signal.default_int_handler and threading.current_thread() is threading.main_thread()
    catches = may_catch and KINDS[request.kind].trace.WORTH_KEEPING

    def stop(*_: object) -> None:
        caller.cancelled.set()
        signal.signal(signal.SIGINT, usual)  # a second Ctrl-C ends the command at once

    try:
        for steps, event in enumerate(events(request, caller, stop_after)):  # the first event is no step
            if catches and steps == 1:  # Until now there was nothing to keep, and a download may have had to end.
                signal.signal(signal.SIGINT, stop)
            progress.follow(event)
            if follow:
                follow(event)
    finally:
        if catches:
            signal.signal(signal.SIGINT, usual)
    assert isinstance(event, Trace)
    return event, caller.cancelled.is_set()
