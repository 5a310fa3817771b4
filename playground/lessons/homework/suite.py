"""The cases of an exercise: edge cases, then seeded random ones. Every student gets the same."""

import functools
import itertools
import random
from collections.abc import Iterator
from dataclasses import replace

from playground.lessons.homework.case import REMOVED, Answer, Case, Row, kept, log_probabilities
from playground.lessons.homework.exercises import EXERCISES, Exercise
from playground.lessons.homework.stepping import reference

RANDOM_CASES = 200
LONG_ROW = 220
NUDGE = 1e-4
"""A thousand times float32's rounding."""
LEAST_LOG_PROBABILITY = -60
"""Not far below this, float32 rounds a probability to 0."""

EDGE_ROWS: tuple[Row, ...] = (
    (2, 1, 0),
    (0, 2, -1, 1),  # not in order
    (1, 0, 0, -1),  # ties,
    (0, 1, 1),
    (0, 0, 0, 0),
    (1, REMOVED, 0, -1),  # tokens that an earlier stage removed,
    (REMOVED, 3),
    (8, 0, -1),  # one clear favourite,
    (-110, -111, -112),  # and logits whose exp() does not fit in float32. GPT-2's are like these.
    (100, 99, 98),
)
EDGE_HISTORIES = ((), (0,), (1, 1), (0, 1, 0), (1, 0, 1, 1, 0))


@functools.cache
def suite(against: str) -> list[tuple[Case, Answer]]:
    """Each case with the reference's answer. Those with a knob at its extreme come last."""
    task = EXERCISES[against]
    cases = [*_edge_cases(task), *task.edges, *_random_cases(task)]
    cases.sort(key=lambda case: any(case.knobs[name] == values[-1] for name, values in task.knobs.items()))
    return [(case, reference(task, case)) for case in cases if is_fair(task, case)]


def is_fair(task: Exercise, case: Case) -> bool:
    """Whether every right solution gives the same answer, however it rounds."""
    if case.exact:
        return True
    if not all(map(kept, case.rows)) or (not task.ties and any(map(_has_tie, case.rows))):
        return False
    answer = reference(task, case)
    if not all(kept(row) and _is_within_float32(row) for row in (*case.rows, *answer)):
        return False
    survivors = list(map(kept, answer))
    return all(list(map(kept, reference(task, nudged))) == survivors for nudged in _nudged(task, case))


def _has_tie(row: Row) -> bool:
    return len({row[token] for token in kept(row)}) < len(kept(row))


def _is_within_float32(row: Row) -> bool:
    return all(it > LEAST_LOG_PROBABILITY for it in log_probabilities(row) if it > REMOVED)


def _nudged(task: Exercise, case: Case) -> Iterator[Case]:
    for factor in (1 - NUDGE, 1 + NUDGE):
        yield replace(case, rows=tuple(tuple(logit * factor for logit in row) for row in case.rows))
        for name, values in task.knobs.items():
            if not task.is_whole(name) and case.knobs[name] * factor <= max(values):
                yield replace(case, knobs={**case.knobs, name: case.knobs[name] * factor})


def _settings(task: Exercise) -> list[dict[str, float]]:
    """Each value of each knob, with the other knobs at their first."""
    usual = {name: values[0] for name, values in task.knobs.items()}
    return [usual, *(usual | {name: value} for name, values in task.knobs.items() for value in values[1:])]


def _edge_cases(task: Exercise) -> Iterator[Case]:
    histories = EDGE_HISTORIES if task.reads_history else ((),)
    for row, knobs, history in itertools.product(EDGE_ROWS, _settings(task), histories):
        steps = 3 if task.has_state else 1
        yield Case(knobs, (row,) * steps, (row.index(max(row)),) * (steps - 1), history)


def _random_cases(task: Exercise) -> Iterator[Case]:
    rng = random.Random(0)
    sizes = [rng.choice((2, 3, 4, 5, 6, 8, 12, 30)) for _ in range(RANDOM_CASES)]
    drawn = [(size, {name: rng.choice(values) for name, values in task.knobs.items()}) for size in sizes]
    for size, knobs in [*drawn, *((LONG_ROW, knobs) for knobs in _settings(task))]:
        history = rng.choices(range(min(size, 4)), k=rng.randrange(12)) if task.reads_history else []
        case = Case(knobs, (_random_row(rng, size, task.ties),), history=tuple(history))
        for _ in range(rng.randint(1, 5) if task.has_state else 0):
            token = rng.choice(sorted(kept(reference(task, case)[-1])))
            row = _random_row(rng, size, task.ties)
            case = replace(case, rows=(*case.rows, row), accepted=(*case.accepted, token))
        yield case


def _random_row(rng: random.Random, size: int, ties: bool) -> Row:
    """On a grid, so that two logits are either equal or clearly apart."""
    spread, centre = rng.choice((1, 2, 4)), rng.choice((0, 0, -5, 10))
    if ties and size <= 30 and rng.random() < 0.3:
        logits = [centre + float(rng.randint(-spread, spread)) for _ in range(size)]
    else:
        logits = [centre + point / 1000 for point in rng.sample(range(-1000 * spread, 1000 * spread), size)]
    removed = rng.sample(range(size), rng.randrange(size)) if rng.random() < 0.25 else []
    return tuple(REMOVED if token in removed else logit for token, logit in enumerate(logits))
