"""From a case that differs to the smallest that still does, one simplification at a time."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import TypeVar

from playground.lessons.homework.case import REMOVED, Case, Row
from playground.lessons.homework.exercises import Exercise

Item = TypeVar("Item")

FEWEST_TOKENS = 2
FEW_TOKENS = 8


def shrink(task: Exercise, case: Case, differs: Callable[[Case], bool]) -> Case:
    """Every simplification makes a case strictly simpler, so this ends."""
    while simpler := next((it for it in _simpler(task, replace(case, exact=False)) if differs(it)), None):
        case = simpler
    return case


def _simpler(task: Exercise, case: Case) -> Iterator[Case]:
    yield from _shorter(case)
    yield from _fewer_tokens(case)
    yield from _plainer_knobs(task, case)
    if len(case.rows[0]) <= FEW_TOKENS:
        for smaller in _fewer_tokens(case):  # with a token less, the cut may have to move too
            yield from _other_knobs(task, smaller)
        yield from _plainer_logits(case)


def _shorter(case: Case) -> Iterator[Case]:
    for steps in range(1, len(case.rows)):
        yield replace(case, rows=case.rows[:steps], accepted=case.accepted[: steps - 1])
    for step in range(len(case.accepted)):
        yield replace(case, rows=_without(case.rows, step), accepted=_without(case.accepted, step))
    for at in range(len(case.history)):
        yield replace(case, history=_without(case.history, at))


def _without(items: tuple[Item, ...], at: int) -> tuple[Item, ...]:
    return items[:at] + items[at + 1 :]


def _fewer_tokens(case: Case) -> Iterator[Case]:
    """Leaves out half of the tokens, then a quarter, and so on down to single ones."""
    size = len(case.rows[0])
    stretch = size // 2
    while stretch >= max(1, size // 64):
        for start in reversed(range(0, size, stretch)):
            left = [token for token in range(size) if not start <= token < start + stretch or token in case.accepted]
            if FEWEST_TOKENS <= len(left) < size:
                new_id = {token: at for at, token in enumerate(left)}
                yield replace(
                    case,
                    rows=tuple(tuple(row[token] for token in left) for row in case.rows),
                    accepted=tuple(new_id[token] for token in case.accepted),
                    history=tuple(new_id[token] for token in case.history if token in new_id),
                )
        stretch //= 2


def _plainer_knobs(task: Exercise, case: Case) -> Iterator[Case]:
    for name, values in task.knobs.items():
        for value in values[: values.index(case.knobs[name])]:
            yield replace(case, knobs={**case.knobs, name: value})


def _other_knobs(task: Exercise, case: Case) -> Iterator[Case]:
    """Each knob's last value is left out: it is the most extreme, and would show another mistake."""
    for name, values in task.knobs.items():
        for value in values[:-1]:
            yield replace(case, knobs={**case.knobs, name: value})


def _plainer_logits(case: Case) -> Iterator[Case]:
    for step, row in enumerate(case.rows):
        for plainer in _plainer_rows(row):
            if _complexity(plainer) < _complexity(row):
                yield replace(case, rows=(*case.rows[:step], plainer, *case.rows[step + 1 :]))


def _plainer_rows(row: Row) -> Iterator[Row]:
    least = min((logit for logit in row if logit > REMOVED), default=0)
    yield tuple(max(logit, least - 1) for logit in row)
    yield tuple(round(logit - least, 3) for logit in row)
    for digits in (0, 1, 2):
        yield tuple(round(logit, digits) + 0.0 for logit in row)  # adding 0.0 turns -0.0 into 0.0
    yield tuple(sorted(row, reverse=True))


def _complexity(row: Row) -> tuple[int, int, bool]:
    return row.count(REMOVED), sum(len(f"{logit:.8g}") for logit in row), list(row) != sorted(row, reverse=True)
