"""Which controls a lesson has on the site, and at which of their positions it is recorded. No model is needed."""

import itertools
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, Literal, get_args, get_origin

from pydantic.fields import FieldInfo

from playground.lessons.lesson_file import Lesson
from playground.runs.requests import Request

Changes = dict[str, Any]
"""The fields that differ from the run that a challenge starts with."""

SHORT_SLIDER = 12
"""One with no more notches than this keeps them all."""
SIDE_POSITIONS = 5


@dataclass(frozen=True)
class Control:
    name: str
    label: str
    help: str
    start: Any
    values: list[Any]
    slides: bool
    """If not, it is a list to choose from."""
    joint: bool
    """Those that the solution or an attempt changes are recorded in every combination. The others move alone."""


def controls_of(lesson: Lesson) -> list[Control]:
    challenge, fields = lesson.script.challenge, type(lesson.start).model_fields
    start = lesson.start.model_dump(mode="json")
    given: dict[str, list[Any]] = {}  # by field: the solution's value first, then those of the attempts
    for changes in (challenge.solution, *challenge.attempts):
        whole = lesson.attempt(changes).model_dump(mode="json")
        for name in changes:
            given.setdefault(name, []).append(whole[name])

    names = [name for name in dict.fromkeys([*challenge.may_change, *given]) if name != "kind"]
    notches = {name: _notches(fields[name], start[name]) for name in names}
    values = {name: _menu(fields[name], start[name], given.get(name, [])) for name in names if not notches[name]}
    most, room = _budget(lesson.start)
    for name in values.keys() & given.keys():
        room //= len(values[name])
    sliders = sorted((name for name in names if notches[name] and name in given), key=lambda it: len(notches[it]))
    for done, name in enumerate(sliders):
        share = min(most, max(SIDE_POSITIONS, int(room ** (1 / (len(sliders) - done)))))
        spread = _between(notches[name], start[name], given[name][0], share)
        values[name] = sorted({start[name], *given[name], *spread})
        room //= len(values[name])
    for name in names:
        if name not in values:
            values[name] = _onwards(notches[name], start[name])

    return [
        Control(
            name=name,
            label=fields[name].title or name,
            help=fields[name].description or "",
            start=start[name],
            values=values[name],
            slides=bool(notches[name]),
            joint=name in given,
        )
        for name in sorted(names, key=lambda name: name not in given)
        if len(values[name]) > 1
    ]


def combinations(controls: list[Control]) -> Iterator[Changes]:
    for values in itertools.product(*(control.values for control in controls)):
        yield {it.name: value for it, value in zip(controls, values, strict=True) if value != it.start}


def _budget(request: Request) -> tuple[int, int]:
    """About how many positions one slider may have, and how many all the controls together. A costly run gets fewer."""
    passes = request.workload().passes
    return (101, 300) if passes <= 2 else (16, 64) if passes <= 4000 else (8, 24)


def _notches(field: FieldInfo, start: Any) -> list[float]:
    """Those of the field's slider on the page, if it has one."""
    extra: Any = field.json_schema_extra or {}
    if "slider" not in extra or start is None:
        return []
    low, high, step = extra["slider"]
    return [round(low + notch * step, 6) for notch in range(round((high - low) / step) + 1)]


def _between(notches: list[float], start: float, solution: float, count: int) -> list[float]:
    """Evenly spaced notches from before the start to past the solution, so that their spacing gives nothing away."""
    if len(notches) <= max(count, SHORT_SLIDER):
        return notches
    first, last = _nearest(notches, start), _nearest(notches, solution)
    stride = _round_stride(abs(last - first) / (0.7 * count))
    spaced = range(last % stride, len(notches), stride)
    return [notches[at] for at in sorted(spaced, key=lambda at: abs(2 * at - first - last))[:count]]


def _onwards(notches: list[float], start: float) -> list[float]:
    """A few positions from the start, towards the slider's farther end."""
    at, stride = _nearest(notches, start), _round_stride(len(notches) / 20)
    ahead = notches[at::stride] if at <= len(notches) // 2 else notches[at::-stride]
    return sorted({start, *ahead[1:SIDE_POSITIONS]})


def _nearest(notches: list[float], value: float) -> int:
    return min(range(len(notches)), key=lambda at: abs(notches[at] - value))


def _round_stride(least: float) -> int:
    return next(it * 10**power for power in itertools.count() for it in (1, 2, 5) if it * 10**power >= least)


def _menu(field: FieldInfo, start: Any, given: list[Any]) -> list[Any]:
    """The start, and then the rest in an order that does not tell which is the solution."""
    known = get_args(field.annotation) if get_origin(field.annotation) is Literal else ()
    others = {repr(it): it for it in (*given, *known, *[False, True] * isinstance(start, bool)) if it != start}
    return [start, *(others[words] for words in sorted(others))]
