"""The trace of a `weigh` run."""

from collections.abc import Iterator
from typing import Any, ClassVar

from playground.runs.coherence import check_probabilities
from playground.runs.figures.csv_export import Row
from playground.runs.figures.digest import Block, Cell, Table, in_quotes, share
from playground.runs.kinds.weigh.records import TextProbability, Weighed, Weighing
from playground.runs.kinds.weigh.request import WeighRequest
from playground.runs.trace import Trace
from playground.wording import count, decimal, percent


class WeighTrace(Trace):
    request: WeighRequest
    outputs: list[TextProbability]
    details: Weighing
    steps: list[Weighed]

    PRINTS: ClassVar[str] = "for it in trace.outputs:\n    print(repr(it.text), it.masked, it.conditioned)"

    def check(self) -> None:
        check_probabilities([p for it in self.outputs for p in (it.masked, it.conditioned)], "outputs")
        it = self.details
        check_probabilities([it.unsettled_masked, it.unsettled_conditioned, it.stuck], "details")

    def table(self) -> Iterator[Row]:
        yield "text", "masked", "conditioned", "valid"
        for it in self.outputs:
            yield it.text, it.masked, it.conditioned, it.valid

    def digest(self) -> Iterator[Block]:
        rows: list[list[Cell]] = [
            [in_quotes(it.text), share(it.masked), share(it.conditioned), "" if it.valid else "not valid"]
            for it in self.outputs
        ]
        yield Table("The probabilities of whole texts", ("text", "masking", "conditioning", ""), rows)
        it = self.details
        if it.effective_samples is not None:
            yield f"Once weighted, the {count(len(self.steps), 'sample')} count as {decimal(it.effective_samples, 1)}."
        elif unsettled := max(it.unsettled_masked, it.unsettled_conditioned):
            yield f"The token splits that were not followed hold at most {percent(unsettled)}."

    def chosen(self) -> list[Any]:
        return [it.text for it in self.outputs] if self.request.choices else [it.token_ids for it in self.steps]
