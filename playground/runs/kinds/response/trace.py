"""The trace of another server's response."""

from collections import Counter
from collections.abc import Iterator
from typing import Any, ClassVar

from playground.decoding.explain.prevention import KNOBS
from playground.runs.coherence import check_loop, check_probabilities, require
from playground.runs.figures.csv_export import Row
from playground.runs.figures.digest import Block, Paragraph, Span, Table, loop_words
from playground.runs.figures.look import one_line
from playground.runs.figures.prevention import prevention_table
from playground.runs.kinds.response.reading import preventions
from playground.runs.kinds.response.records import ResponseOutput, ResponseStep
from playground.runs.kinds.response.request import ResponseRequest
from playground.runs.trace import Trace


class ResponseTrace(Trace):
    request: ResponseRequest
    outputs: list[ResponseOutput]
    details: None = None
    steps: list[ResponseStep]

    PRINTS: ClassVar[str] = "for suspect in trace.outputs[0].suspects:\n    print(suspect.why)"

    def check(self) -> None:
        lengths = Counter[int]()
        for index, it in enumerate(self.steps):
            require(it.sequence < len(self.request.replies), f"steps.{index}.sequence names a missing reply")
            require(it.step == lengths[it.sequence], f"steps.{index}.step is out of order")
            require(it.place is None or it.place < len(it.listed), f"steps.{index}.place is past the end of the list")
            require([each.knob for each in it.thresholds] == list(KNOBS), f"steps.{index} lacks a threshold")
            check_probabilities([it.p or 0, it.rest, *(rival.p for rival in it.listed)], f"steps.{index}")
            lengths[it.sequence] += 1
        require(len(self.outputs) in (0, len(self.request.replies)), "outputs does not have one entry for each reply")
        for index, output in enumerate(self.outputs):
            require(all(it.step < lengths[index] for it in output.suspects), f"outputs.{index} names a missing step")
            check_loop(output.loop, lengths[index], f"outputs.{index}")

    def table(self) -> Iterator[Row]:
        favourite = "favourite", "favourite_probability"
        yield "sequence", "step", "token", "probability", "best_rank", "worst_rank", *favourite, "unlisted", *KNOBS
        for it in self.steps:
            best = (it.listed[0].text, it.listed[0].p) if it.listed else (None, None)
            settings = (each.setting for each in it.thresholds)
            yield it.sequence, it.step, it.token, it.p, it.best_rank, it.worst_rank, *best, it.rest, *settings

    def digest(self) -> Iterator[Block]:
        for sequence, output in enumerate(self.outputs):
            steps = [it for it in self.steps if it.sequence == sequence]
            title = f"Reply {sequence + 1}" if len(self.outputs) > 1 else ""
            yield Paragraph(title, [Span(self.request.prompt or ""), *(Span(it.text, it.p) for it in steps)])
            if output.loop:
                yield f"There is a {loop_words(output.loop, len(steps))}."
            if not output.suspects:
                yield "No drawn token is known to have beaten a likelier one."
                continue
            yield Table("Suspects", ("token", ""), [[str(it.step + 1), one_line(it.why)] for it in output.suspects])
            if answers := list(preventions(self.request, steps, output.suspects[0].step)):
                yield prevention_table(answers, [it.token for it in steps])
        if self.request.temperature_at_cuts is None and any(output.suspects for output in self.outputs):
            yield "Top-p and min-p depend on the server's temperature: give it as --temperature, or in the request."

    def chosen(self) -> list[Any]:
        return [it.token for it in self.steps]
