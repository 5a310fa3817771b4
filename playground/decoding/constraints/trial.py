"""A new rule is first tried in a process of its own. A bad one can run for minutes, or kill the process that has it."""

import json
import signal
import sys
import threading
from collections import deque
from pathlib import Path
from subprocess import TimeoutExpired

from playground.decoding.constraints.faults import refusal
from playground.decoding.constraints.rule import Rule
from playground.errors import PlaygroundError
from playground.processes import run_python
from playground.visitors import SHIPPED

SECONDS = 1.5
"""Of processor time, for the compile alone. So a busy machine accepts the same rules as an idle one."""
WAIT_SECONDS = 60
MEMORY_BYTES = 2**31

_passed = deque[tuple[str, Rule]](maxlen=256)  # each with its visitor
_shipped = set[Rule]()
_places = threading.Semaphore(4)  # Each may take `MEMORY_BYTES`.


def was_tried(rule: Rule, visitor: str) -> bool:
    return rule in _shipped or (visitor, rule) in _passed.copy()


def try_out(rule: Rule, visitor: str) -> None:
    if was_tried(rule, visitor):
        return
    with _places:
        complaint = _complaint(rule)
    if complaint:
        raise refusal(rule, complaint)
    if visitor == SHIPPED:
        _shipped.add(rule)
    else:
        _passed.append((visitor, rule))


def _complaint(rule: Rule) -> str:
    script, task = Path(__file__).with_name("child.py"), {"grammar": rule.for_llguidance, "seconds": SECONDS}
    try:
        child = run_python([str(script)], json.dumps(task).encode(), WAIT_SECONDS, MEMORY_BYTES)
    except TimeoutExpired:
        raise PlaygroundError(f"{rule.field} could not be compiled in a minute: try again, or simplify it.") from None
    if sys.platform != "win32" and child.returncode == -signal.SIGPROF:
        raise PlaygroundError(
            f"{rule.field} is too complex: compiling it took over the limit of {SECONDS:g} seconds. "
            "Use smaller counts, and fewer repeats inside repeats."
        )
    if child.returncode:
        raise PlaygroundError(f"{rule.field} is too large or too deeply nested to compile: make it simpler.")
    if not child.stdout:
        cause = child.stderr.decode(errors="replace").strip().rpartition("\n")[2][:200]
        raise PlaygroundError(f"{rule.field} could not be checked ({cause}).")
    return json.loads(child.stdout)
