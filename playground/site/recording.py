"""Running a lesson at each position of its controls, or one example. assets/js/site/recording.js reads the result."""

import json
from collections.abc import Iterator
from dataclasses import asdict, replace
from typing import Any

from playground.engines.loading.checkpoint import LoadError
from playground.errors import PlaygroundError
from playground.lessons.challenge import judge
from playground.lessons.lesson_file import Lesson, varied
from playground.progress import Progress
from playground.runs.requests import Request
from playground.runs.requests.parsing import parse_untried
from playground.runs.service.caller import Caller
from playground.runs.service.run import run_to_end
from playground.runs.trace import Trace
from playground.site.controls import Changes, Control, combinations, controls_of
from playground.site.folder import Folder
from playground.ui.wire import trace_line
from playground.visitors import LOCAL

DRAWS = 1000
"""As many as the inspector's button throws."""
MOST_ANSWERS = 64

Recording = dict[str, Any]


class Recorder:
    def __init__(self, folder: Folder, progress: Progress) -> None:
        self.folder, self.progress = folder, progress

    def example(self, request: Request) -> Recording:
        own = self._entry(self._run(request))
        return {"own": own, "answers": {}, "controls": [], "positions": []}

    def lesson(self, lesson: Lesson) -> Recording:
        own, start = self._run(lesson.request), self._run(lesson.start)
        first = self._entry(start)

        def position(changes: Changes, trace: Trace) -> dict[str, Any]:
            entry = self._entry(trace)
            # Its request is stored as what differs from the start's, since a lesson has hundreds of them.
            entry["request"] = {name: it for name, it in entry["request"].items() if it != first["request"][name]}
            return entry | {"at": changes, "verdict": asdict(judge(lesson, trace))}

        controls = [it for it in controls_of(lesson) if it.joint or self._matters(lesson, it, start)]
        groups = [[it for it in controls if it.joint], *([it] for it in controls if not it.joint)]
        wanted = [changes for group in groups for changes in combinations(group) if changes]
        positions = [position({}, start)]
        for done, changes in enumerate(wanted):
            self.progress(f"run {done + 1} of {len(wanted)}", done / len(wanted))
            if trace := self._attempt(lesson, changes):
                positions.append(position(changes, trace))
        if not any(it["verdict"]["passed"] for it in positions):
            verdict = judge(lesson, self._run(lesson.solution))
            raise PlaygroundError(f"its solution fails, so nobody could finish it. {verdict.message}")

        return {
            "own": self._entry(own),
            "answers": {key: self._entry(self._run(it)) for key, it in _questions(lesson, own)},
            "start": first["request"],
            "controls": [asdict(_as_recorded(it, positions)) for it in controls],
            "positions": positions,
        }

    def _matters(self, lesson: Lesson, control: Control, start: Trace) -> bool:
        """A control that does nothing by itself, such as a knob of a stage that is off, is left out."""
        others = [value for value in control.values if value != control.start]
        ends = (self._attempt(lesson, {control.name: value}) for value in (others[0], *others[1:][-1:]))
        return any(moved and moved.chosen() != start.chosen() for moved in ends)

    def _attempt(self, lesson: Lesson, changes: Changes) -> Trace | None:
        """None for settings that the playground refuses, as when two of them do not go together."""
        try:
            return self._run(lesson.attempt(changes))
        except LoadError:
            raise
        except PlaygroundError:
            return None

    def _run(self, request: Request) -> Trace:
        # As on the page, a moved knob reads its row of logits from the cache.
        caller = Caller(trusted=True, visitor=LOCAL, progress=self.progress, recall=request.kind == "distribution")
        return run_to_end(parse_untried(request), caller)

    def _entry(self, trace: Trace) -> dict[str, Any]:
        sent = json.loads(trace_line(trace, steps=True))
        own = {name: sent["trace"].pop(name) for name in ("request", "stats")}
        return own | {"fingerprint": sent["fingerprint"], "result": self.folder.store(sent["trace"])}


def results_in(recording: Recording) -> set[str]:
    return {it["result"] for it in (recording["own"], *recording["answers"].values(), *recording["positions"])}


def _as_recorded(control: Control, positions: list[dict[str, Any]]) -> Control:
    reached = [it["at"].get(control.name, control.start) for it in positions]
    return replace(control, values=[value for value in control.values if value in reached])


def _questions(lesson: Lesson, own: Any) -> Iterator[tuple[str, Request]]:
    """What a view can ask about the lesson's own run, under the key by which the site looks it up."""
    fields, kind = dict(own.request), own.request.kind
    words = [
        word
        for claim in lesson.claims
        if claim.request.kind == "distribution"
        for word in dict(claim.request)["why_not"]
    ]
    detail = {"kind": "distribution", "draws": DRAWS, "why_not": list(dict.fromkeys(words))[:16]}
    if kind == "distribution":
        yield "step 0", varied(fields, detail)
    elif kind == "sample" and own.request.n == 1:
        ids = [step.choice.token.id for step in own.steps][:MOST_ANSWERS]
        yield from ((f"step {at}", varied(fields, detail | {"generated": ids[:at]})) for at in range(len(ids)))
    elif kind in ("infill", "continue"):
        yield "clashes", varied(fields, {"check_clashes": True})
    elif kind == "tally" and not own.request.policies:
        for text in own.outputs[0].texts[:MOST_ANSWERS]:
            if text.seed is not None:
                yield f"seed {text.seed}", varied(fields, {"kind": "infill", "seed": text.seed})
