"""A new rule is first tried in a process of its own. A bad one can run for minutes, or kill the process that has it."""

import json
import threading
from collections import deque
from pathlib import Path
from subprocess import TimeoutExpired
from typing import Any

from playground.decoding.constraints.faults import refusal
from playground.decoding.constraints.rule import Rule
from playground.errors import PlaygroundError
from playground.processes import run_python
from playground.visitors import SHIPPED

SECONDS = 1.5
MEMORY_BYTES = 2**31

_passed = deque[tuple[str, Rule]](maxlen=256)  # each with its visitor
_shipped = set[Rule]()
_places = threading.Semaphore(4)  # More at once would slow each other down, and a good rule would run out of time.


def was_tried(rule: Rule, visitor: str) -> bool:
    return rule in _shipped or (visitor, rule) in _passed.copy()


def try_out(rule: Rule, visitor: str) -> None:
    if was_tried(rule, visitor):
        return
    with _places:
        complaint = _in_own_process(rule, {"grammar": rule.for_llguidance})
    if complaint:
        raise refusal(rule, complaint)
    if visitor == SHIPPED:
        _shipped.add(rule)
    else:
        _passed.append((visitor, rule))


def fits_schema(rule: Rule, text: str) -> bool:
    """By the standard, which allows any spacing and any order of keys. A schema's `pattern` can take very long."""
    try:
        value = json.loads(text, parse_constant=int)  # int refuses NaN and Infinity, which are not JSON
    except (ValueError, RecursionError):
        return False
    return bool(_in_own_process(rule, {"schema": json.loads(rule.source), "value": value}, patience=4))


def _in_own_process(rule: Rule, task: dict[str, Any], patience: int = 1) -> Any:
    script = Path(__file__).with_name("child.py")
    try:
        child = run_python([str(script)], json.dumps(task).encode(), patience * SECONDS, MEMORY_BYTES)
    except TimeoutExpired:
        raise PlaygroundError(
            f"{rule.field} is too complex: checking it took over the limit of {patience * SECONDS:g} seconds. "
            "Use smaller counts, and fewer repeats inside repeats."
        ) from None
    if child.returncode:
        raise PlaygroundError(f"{rule.field} is too large or too deeply nested to compile: make it simpler.")
    if not child.stdout:
        cause = child.stderr.decode(errors="replace").strip().rpartition("\n")[2][:200]
        raise PlaygroundError(f"{rule.field} could not be checked ({cause}).")
    return json.loads(child.stdout)
