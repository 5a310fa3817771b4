"""The trace of a `detect` run."""

from collections.abc import Iterator, Sequence
from typing import Any, ClassVar

from playground.runs.coherence import check_probabilities, require
from playground.runs.figures.csv_export import Row
from playground.runs.figures.digest import Block, Table
from playground.runs.kinds.detect.records import DetectOutput, DetectStep
from playground.runs.kinds.detect.request import DetectRequest
from playground.runs.trace import Trace
from playground.wording import count


class DetectTrace(Trace):
    request: DetectRequest
    outputs: list[DetectOutput]
    details: None = None
    steps: list[DetectStep]

    PRINTS: ClassVar[str] = "print(trace.outputs[0].verdict)"

    def check(self) -> None:
        for index, step in enumerate(self.steps):
            first = index == 0
            fits = (step.green is None) == first and not (first and step.counted)
            require(fits, f"steps.{index} does not match its place in the text")
        require(len(self.outputs) <= 1, "outputs holds more than one verdict")
        colours = [step.green for step in self.steps if step.counted]
        for output in self.outputs:
            agrees = (output.scored, output.green) == (len(colours), colours.count(True))
            require(agrees, "outputs.0 does not count the same tokens as steps")
            check_probabilities([output.p_value], "outputs.0")

    def table(self) -> Iterator[Row]:
        yield "step", "token_id", "token", "green", "counted", "z"
        for index, step in enumerate(self.steps):
            yield index, step.id, step.text, step.green, step.counted, step.z

    def digest(self) -> Iterator[Block]:
        for output in self.outputs:
            row = [f"{output.scored:,}", f"{output.green:,}", f"{output.z:.2f}", f"{output.threshold:g}"]
            yield Table("The watermark test", ("scored", "green", "z", "threshold"), [row])
            yield output.verdict

    def chosen(self) -> list[Any]:
        return [[step.id, step.green] for step in self.steps]

    def progress(self, steps: Sequence[DetectStep]) -> tuple[str, float | None]:
        return count(len(steps), "token"), len(steps) / self.stats.prompt_tokens
