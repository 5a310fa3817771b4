"""Judging a student's run against a lesson's challenge."""

from dataclasses import dataclass
from typing import Any

from playground.decoding.denoise.policies import POLICIES
from playground.errors import PlaygroundError
from playground.lessons.lesson_file import Lesson
from playground.lessons.measures import NotInRun, plainly
from playground.lessons.shelf import lessons
from playground.runs.kinds.denoise.request import Denoising
from playground.runs.requests import Knobs, Request
from playground.runs.trace import Trace

ALWAYS_FREE = frozenset(
    {"seed", "preset", "precision", "watch", "why_not", "draws", "sequence", "greedy", "check_clashes"}
    | {"num_return_sequences", "add_spaces", "time_plain", "draws_after"}
)
"""The seed, and fields that only ask for more detail. A preset acts through the knobs, which are judged."""

_TOY = "This challenge is not about that source of text. Press Start over to get the lesson's back."
_HOW_TO_UNDO = {
    "table": _TOY,
    "texts": _TOY,
    "probs": _TOY,
    "logits": _TOY,
    "messages": "This challenge is about the lesson's own prompt, sent as the lesson sends it. Press Start over.",
    "text": "This challenge is about the lesson's own gaps. Press Start over.",
    "force": "This run has a forced token, and the model must choose them all. Make a fresh run.",
    "policies": "This challenge is about one policy. Press Run 1,000 times.",
    "pins": "This run has a pinned token, and the model must choose them all. Press Denoise for a fresh run.",
    "generated": "This challenge is about the token straight after the prompt. Press Start over, and do not press Run.",
}
"""For changes that are not a matter of setting one control back. The first that applies is reported."""


@dataclass(frozen=True)
class Verdict:
    passed: bool
    message: str


def check_challenge(lesson_id: str, trace: Trace) -> Verdict:
    """Praise, or the first thing that the run does not yet achieve."""
    if lesson_id not in lessons():
        raise PlaygroundError("lesson is not one that this playground offers. Reload the page.")
    return judge(lessons()[lesson_id], trace)


def judge(lesson: Lesson, trace: Trace) -> Verdict:
    if trace.request.kind != lesson.start.kind:
        if lesson.start.kind == "tally":
            return Verdict(False, "This challenge counts many runs. Press Run 1,000 times.")
        if lesson.start.kind == "search":
            return Verdict(False, "This challenge is about whole texts. Choose Likeliest texts, and press Search.")
        return Verdict(False, f"This challenge needs its own {lesson.start.kind} run. Press Start over.")
    if not (trace.complete and trace.outputs):
        return Verdict(False, "This run was stopped part of the way. Let one finish.")
    if objection := _objection(lesson, trace.request):
        return Verdict(False, objection)
    try:
        for goal, otherwise in lesson.goals:
            if not goal.holds(trace):
                return Verdict(False, otherwise.filled(trace))
        return Verdict(True, lesson.praise.filled(trace))
    except NotInRun as missing:
        return Verdict(False, str(missing))


def _objection(lesson: Lesson, request: Request) -> str | None:
    """A field that the lesson does not list in `may_change` must be as in the lesson's own run."""
    fields = type(request).model_fields
    free = ALWAYS_FREE | {*lesson.script.challenge.may_change}
    # A lesson may leave these to the host or the model, and a trace fills them in.
    free |= {name for name in ("model", "layout") if getattr(lesson.start, name, None) is None}
    if isinstance(request, Denoising) and request.policy in POLICIES:  # The page hides what the policy does not read.
        free |= {knob for it in POLICIES.values() for knob in it.knobs} - {*POLICIES[request.policy].knobs}
    changed = [name for name in fields if name not in free and _setting(request, name) != _setting(lesson.start, name)]
    if not changed:
        return None
    if advice := next((words for name, words in _HOW_TO_UNDO.items() if name in changed), None):
        return advice
    label, wanted = fields[changed[0]].title, _setting(lesson.start, changed[0])
    if isinstance(wanted, bool) or not isinstance(wanted, int | float | str):
        return f"“{label}” is not part of this challenge. Put it back as it was, or press Start over."
    shown = f"“{wanted}”" if isinstance(wanted, str) else plainly(wanted)
    return f"“{label}” is not part of this challenge. Set it back to {shown}, or press Start over."


def _setting(request: Request, name: str) -> Any:
    # A lesson may name two stages where the page names them all.
    return request.running_order() if name == "order" and isinstance(request, Knobs) else getattr(request, name)
