"""Checks for `Trace.check`. A stored trace's indices must point at things that exist, since pictures follow them."""

from collections.abc import Iterable

from playground.decoding.records.base import Loop
from playground.errors import PlaygroundError

ROUNDING = 1e-3


def require(holds: bool, fault: str) -> None:
    if not holds:
        raise PlaygroundError(f"This trace is damaged: {fault}.")


def check_probabilities(values: Iterable[float], where: str) -> None:
    require(all(-ROUNDING <= p <= 1 + ROUNDING for p in values), f"{where} holds a probability outside 0 to 1")


def check_loop(loop: Loop | None, tokens: int, where: str) -> None:
    if loop:
        require(loop.start < loop.start + loop.period <= (loop.end or tokens) <= tokens, f"{where}.loop is misplaced")


def check_logprobs(values: Iterable[float], where: str) -> None:
    require(all(value <= ROUNDING for value in values), f"{where} holds a log-probability above 0")
