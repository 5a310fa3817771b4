"""Running a lesson on its model, to see whether its text is true and its challenge can be solved."""

import re
from collections.abc import Callable, Iterator
from pathlib import Path

from playground.lessons.challenge import judge
from playground.lessons.lesson_file import CompiledClaim, Lesson, read_lesson
from playground.lessons.measures import NotInRun
from playground.runs.requests import Request
from playground.runs.trace import Trace

Run = Callable[[Request], Trace]

_NUMBER = re.compile(r"\d+(?:[.,]\d+)*%?")
_QUOTATION = re.compile(r"“([^”]*)”")


def audit_lesson(path: str | Path, run: Run) -> list[str]:
    """Everything that is wrong with a lesson file, a line each. Pass `playground.run` as `run`."""
    lesson = read_lesson(Path(path).expanduser())
    traces: dict[str, Trace] = {}

    def run_once(request: Request) -> Trace:
        if (key := request.model_dump_json()) not in traces:
            traces[key] = run(request)
        return traces[key]

    return [*_text_faults(lesson, run_once), *_challenge_faults(lesson, run_once)]


def _text_faults(lesson: Lesson, run: Run) -> Iterator[str]:
    script = lesson.script
    texts = {
        "title": script.title,
        "intro": script.intro,
        "question": script.question,
        "answer": script.options[script.answer - 1],
        "explanation": script.explanation,
        "look": script.look,
        "task": script.challenge.task,
        "hint": script.challenge.hint,
    }
    backed = []
    for number, claim in enumerate(lesson.claims, 1):
        try:
            trace = run(claim.request)
            backed.append(words := claim.says.filled(trace))
            yield from (f"claim {number}: {fault}" for fault in _claim_faults(claim, trace))
        except NotInRun as missing:
            yield f"claim {number}: {missing}"
            continue
        if not any(_phrase(words).search(text) for text in texts.values()):
            yield f"claim {number}: the run says {words!r}, and the lesson does not."

    if not any(_phrase(words).search(texts["answer"]) for words in backed):
        yield "answer: no claim backs the right option."
    goals = " ".join(goal.source for goal, _ in lesson.goals)
    for name, text in texts.items():
        for words in sorted(backed, key=len, reverse=True):
            text = _phrase(words).sub("…", text)
        for loose in _unbacked(text, goals if name == "task" else ""):
            yield f"{name}: no claim backs {loose!r}."


def _claim_faults(claim: CompiledClaim, trace: Trace) -> Iterator[str]:
    if claim.check and not claim.check.holds(trace):
        yield f"{claim.check.source} is false."
    checks = [*claim.says.blanks, claim.check.source if claim.check else ""]
    for loose in _unbacked(claim.says.fixed_words, " ".join(checks)):
        yield f"{loose!r} is neither in braces nor in its check."


def _phrase(words: str) -> re.Pattern[str]:
    """Matches whole numbers only: "keeps 4" is not in "keeps 40" or in "keeps 4.5"."""
    return re.compile(rf"(?<![\d−])(?<!\d[.,]){re.escape(words)}(?![\d%]|(?<=\d)[.,]\d)")


def _unbacked(words: str, checks: str) -> list[str]:
    """The numbers and quotations in `words` that the checks do not hold."""
    quotations = [quotation for quotation in _QUOTATION.findall(words) if quotation.strip() not in checks]
    numbers = _NUMBER.findall(_QUOTATION.sub("", words))
    return quotations + [number for number in numbers if number.replace(",", "") not in _NUMBER.findall(checks)]


def _challenge_faults(lesson: Lesson, run: Run) -> Iterator[str]:
    if judge(lesson, run(lesson.start)).passed:
        yield "challenge: the lesson's own run already passes."
    if not (verdict := judge(lesson, run(lesson.solution))).passed:
        yield f"challenge: the solution fails. {verdict.message}"
