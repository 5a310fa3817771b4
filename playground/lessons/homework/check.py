"""Compares a student's stage with the built-in one, in this process. `marking.py` gives each file a process."""

import contextlib
import io
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import partial

from playground.decoding.stages.own.definition import Definition
from playground.errors import PlaygroundError
from playground.lessons.homework.borrowing import calls_noted
from playground.lessons.homework.case import Answer, Case, first_difference, kept, probabilities
from playground.lessons.homework.exercises import EXERCISES, exercises_for
from playground.lessons.homework.mistakes import Difference, diagnosis, hint_for_error
from playground.lessons.homework.report import Pair, Report
from playground.lessons.homework.shrink import shrink
from playground.lessons.homework.stepping import attempt, reference
from playground.lessons.homework.suite import is_fair, suite
from playground.lessons.homework.ties import Ties, differs_only_in_ties

MAX_PRINTED = 2000


@dataclass(frozen=True)
class Failure:
    """The student's code gave no answer to a case."""

    case: Case
    message: str


def check(student: Definition, against: str, ties: Ties = "either") -> Report:
    task, cases = EXERCISES[against], suite(against)
    borrowed, other_ties = list[str](), list[Case]()

    def fault(case: Case, right: Answer) -> Difference | Failure | None:
        try:
            with calls_noted(borrowed):
                answer = attempt(task, student, case)
        except PlaygroundError as error:
            return Failure(case, str(error))
        if first_difference(answer, right) is None:
            return None
        if ties == "either" and differs_only_in_ties(against, case, answer):
            other_ties.append(case)
            return None
        return Difference(case, answer, right)

    faults = [found for case, right in cases if (found := fault(case, right))]
    report = partial(Report, against, stage=student.name, agreed=len(cases) - len(faults), cases=len(cases))
    if borrowed:
        return report("borrowed", f"It calls the playground's own code, in {borrowed[0]}. Write the method yourself.")
    if not faults:
        remark = (
            f" On {len(other_ties)} of them it settles a tie in another way, which is right too." if other_ties else ""
        )
        return report("agrees", f"It agrees with {against} on all {len(cases)} cases.{remark}")

    # The ordinary cases come first, so the first fault is the one to fix first.
    smallest = _smallest(faults[0], against, lambda case: fault(case, reference(task, case)))
    with contextlib.redirect_stdout(io.StringIO()) as printed:
        fault(smallest.case, reference(task, smallest.case))
    report = partial(report, case=str(smallest.case), printed=printed.getvalue()[:MAX_PRINTED])
    if isinstance(smallest, Failure):
        hint = hint_for_error(smallest.case) if len(faults) < len(cases) else ""
        return report("error", f"{smallest.message.removesuffix('.')}. {hint}".strip())
    differences = [it for it in faults if isinstance(it, Difference)]
    return report("differs", diagnosis(against, smallest, differences, ties), pairs=_pairs(smallest))


def stage_to_check(stages: Mapping[str, Definition], against: str) -> Definition:
    """The one of a file's stages that has the exercise's knobs."""
    fitting = [stage for stage in stages.values() if against in exercises_for(stage.knobs)]
    if len(fitting) > 1:
        names = " and ".join(stage.name for stage in fitting)
        raise PlaygroundError(f"{names} could each be the answer. Leave @playground.stage above only one of them.")
    if not fitting:
        defaults = {name: values[0] for name, values in EXERCISES[against].knobs.items()}
        kinds = {name: "int" if EXERCISES[against].is_whole(name) else "float" for name in defaults}
        wanted = ", ".join(f"{name}: {kinds[name]} = {value}" for name, value in defaults.items())
        raise PlaygroundError(
            f"No stage in the file has the knobs of {against}. Give yours these names, each with a default: `{wanted}`."
        )
    return fitting[0]


def _smallest(
    first: Difference | Failure, against: str, fault: Callable[[Case], Difference | Failure | None]
) -> Difference | Failure:
    """Gives a fault that was really seen, since code that draws at random may not go wrong in the same way twice."""
    task, seen = EXERCISES[against], [first]

    def goes_wrong(case: Case) -> bool:
        found = fault(case) if is_fair(task, case) else None
        if found is None or type(found) is not type(first):
            return False
        seen.append(found)
        return True

    shrink(task, first.case, goes_wrong)
    return seen[-1]


def _pairs(it: Difference) -> tuple[Pair, ...]:
    rows = (it.given, it.yours, it.right)
    shares = [[p if token in kept(row) else None for token, p in enumerate(probabilities(row))] for row in rows]
    wrong = it.dropped | it.extra
    return tuple(
        Pair(token, given, yours, right, differs=token in wrong)
        for token, (given, yours, right) in enumerate(zip(*shares, strict=True))
    )
