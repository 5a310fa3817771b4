"""A case is what a stage is given, and an answer is what it gives back."""

import math
from collections.abc import Mapping
from dataclasses import dataclass

REMOVED = -math.inf

Row = tuple[float, ...]
"""A logit for each token of a small vocabulary."""
Answer = tuple[Row, ...]
"""The row that a stage returned at each step."""


@dataclass(frozen=True)
class Case:
    knobs: Mapping[str, float]
    rows: tuple[Row, ...]
    """The logits of each step. Only a stage with state is given more than one."""
    accepted: tuple[int, ...] = ()
    """The token that was written after each step but the last."""
    history: tuple[int, ...] = ()
    """The ids before the first step."""
    exact: bool = False
    """It lies on a boundary on purpose, and its numbers are such that rounding cannot move it off."""

    @property
    def size(self) -> tuple[int, int, int]:
        return len(self.rows), len(self.rows[0]), len(self.history)

    def __str__(self) -> str:
        """As a student would type it, to try it again."""
        parts = [f"{name} = {value:g}" for name, value in self.knobs.items()]
        if self.history:
            parts.append(f"history = {list(self.history)}")
        for step, row in enumerate(self.rows):
            parts.append(f"logits = [{', '.join(f'{logit:.8g}' for logit in row)}]")
            if step < len(self.accepted):
                parts.append(f"accept({self.accepted[step]})")
        return "; ".join(parts)


def kept(row: Row) -> set[int]:
    return {token for token, logit in enumerate(row) if logit > REMOVED}


def log_probabilities(row: Row) -> Row:
    if not kept(row):
        return row
    best = max(row)
    log_total = math.log(sum(math.exp(logit - best) for logit in row))
    return tuple(logit - best - log_total for logit in row)


def probabilities(row: Row) -> Row:
    return tuple(map(math.exp, log_probabilities(row)))


def same_distribution(one: Row, other: Row) -> bool:
    """Adding a constant to every logit changes no probability, and float32 is only good to seven digits."""
    if kept(one) != kept(other):
        return False
    rounding = 1e-3 + 3e-7 * max(abs(max(one)), abs(max(other)))
    pairs = zip(log_probabilities(one), log_probabilities(other), strict=True)
    return all(math.isclose(a, b, rel_tol=1e-4, abs_tol=rounding) for a, b in pairs)


def first_difference(one: Answer, other: Answer) -> int | None:
    """The first step at which two answers differ."""
    return next((step for step, rows in enumerate(zip(one, other, strict=True)) if not same_distribution(*rows)), None)
