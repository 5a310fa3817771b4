"""The `unloop` request."""

from typing import Literal, Self

from pydantic import model_validator

from playground.decoding.unloop.records import GRIDS, LOOK_AHEAD, RepeatKnob, Setting, stronger_than
from playground.runs.kinds.sample.request import SampleRequest
from playground.runs.requests.fields import Index, option
from playground.runs.requests.needs import Workload


class UnloopRequest(SampleRequest):
    """Write a `sample` request's text again under stronger and stronger knobs against repeats, until it has no loop."""

    kind: Literal["unloop"] = "unloop"  # type: ignore[assignment]
    sequence: Index = option(0, "Sequence", "Which of a run's n texts it is, from 0.")

    @model_validator(mode="after")
    def _the_text_exists(self) -> Self:
        if self.sequence >= self.n:
            raise ValueError(f"sequence must be under {self.n}, which is n.")
        return self

    def grids(self) -> dict[RepeatKnob, list[Setting]]:
        return {knob: stronger_than(knob, getattr(self, knob)) for knob in GRIDS}

    def workload(self) -> Workload:
        """The knobs share their passes, except for those of guidance."""
        sizes = [len(grid) for grid in self.grids().values()]
        length = self.max_new_tokens + LOOK_AHEAD
        rows = length * (1 + sum(sizes))
        return Workload(passes=length * (1 + max(sizes)) + rows * self.guided, sampled_rows=rows)
