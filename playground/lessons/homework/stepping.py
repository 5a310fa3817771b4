"""Puts a stage through a case's steps, as a run would."""

import torch

from playground.decoding.stages.own.definition import Definition
from playground.decoding.stages.own.stage import OwnStage
from playground.decoding.stages.registry import STAGES
from playground.decoding.stages.stage import History, Outcome, Stage
from playground.lessons.homework.case import Answer, Case
from playground.lessons.homework.exercises import Exercise


def reference(task: Exercise, case: Case) -> Answer:
    return _answer(STAGES[task.stage].build({**task.fixed, **case.knobs}), case)


def attempt(task: Exercise, student: Definition, case: Case) -> Answer:
    """Raises `PlaygroundError`, with the line, if the student's code fails or returns no row of logits."""
    knobs = {name: value for name, value in {**task.fixed, **case.knobs}.items() if name in student.knobs}
    return _answer(OwnStage(student, student.completed(knobs)), case)


def _answer(stage: Stage, case: Case) -> Answer:
    rows = []
    for step, row in enumerate(case.rows):
        before = torch.tensor(row, dtype=torch.float32)
        after = stage(before[None], [History([*case.history, *case.accepted[:step]])])[0]
        rows.append(tuple(after.tolist()))
        if step < len(case.accepted):
            token = case.accepted[step]
            p = float(after.softmax(-1)[token]) or float(before.softmax(-1)[token])
            stage.accept(Outcome(token, p, before, after, ()))
    return tuple(rows)
