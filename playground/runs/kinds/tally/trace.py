"""The trace of a `tally` run."""

from collections.abc import Iterator
from typing import Any, ClassVar

from playground.runs.coherence import check_probabilities, require
from playground.runs.figures.csv_export import Row
from playground.runs.figures.digest import Block, Cell, Table, share
from playground.runs.kinds.tally.records import Tally, TallyOutput
from playground.runs.kinds.tally.request import TallyRequest
from playground.runs.trace import Trace
from playground.wording import count, decimal, percent

MOST_SHOWN = 10


class TallyTrace(Trace):
    request: TallyRequest
    outputs: list[TallyOutput]
    details: None = None
    steps: list[Tally]

    PRINTS: ClassVar[str] = "for output in trace.outputs:\n    print(output.policy, output.changes, output.verdict)"
    WORTH_KEEPING: ClassVar[bool] = True

    def check(self) -> None:
        require(len(self.outputs) <= len(self.steps), "there are more outputs than steps")
        for tally in (*self.steps, *self.outputs):
            require(0 <= tally.valid <= tally.runs == self.request.times, "a tally does not count the request's runs")
        for index, output in enumerate(self.outputs):
            counted = sum(it.runs for it in output.texts) == output.runs and min(it.runs for it in output.texts) >= 0
            require(counted or not output.texts, f"outputs.{index}.texts does not add up to its runs")
            check_probabilities((it.truth for it in output.texts), f"outputs.{index}")

    def table(self) -> Iterator[Row]:
        if self.request.policies:
            yield "policy", "setting", "runs", "valid", "mean_passes"
            yield from ((it.policy, setting(it), it.runs, it.valid, it.passes) for it in self.steps)
            return
        yield "denoiser", "text", "runs", "share", "true_probability", "seed"
        for output in self.outputs:
            for it in output.texts:
                yield denoiser(output), it.text, it.runs, it.runs / output.runs, it.truth, it.seed

    def digest(self) -> Iterator[Block]:
        runs = count(self.request.times, "run")
        rows: list[list[Cell]]
        if self.request.policies:
            rows = [[it.policy, setting(it), decimal(it.passes, 1), share(it.valid / it.runs)] for it in self.steps]
            yield Table(f"{runs} of each", ("policy", "setting", "passes", "valid"), rows)
            return
        for output in self.outputs:
            shown = output.texts[:MOST_SHOWN]
            rows = [[it.text, share(it.runs / output.runs), percent(it.truth)] for it in shown]
            yield Table(f"{runs} of the {denoiser(output)}", ("text", "written", "true"), rows)
            yield f"{output.verdict} Passes for one text: {decimal(output.passes, 1)}."

    def chosen(self) -> list[Any]:
        return [[it.policy, it.valid, [[text.text, text.runs] for text in it.texts]] for it in self.outputs]


def denoiser(tally: Tally) -> str:
    return "perfect denoiser" if tally.perfect else "trained model"


def setting(tally: Tally) -> str:
    return ", ".join(f"{name} {value:g}" for name, value in tally.changes.items())
