"""The trace of a `prevent` run."""

from collections.abc import Iterator, Sequence
from typing import Any, ClassVar

from playground.decoding.explain.prevention import KNOBS
from playground.decoding.records.prevention import Prevention
from playground.decoding.records.sampling import Healing
from playground.runs.coherence import check_probabilities, require
from playground.runs.figures.csv_export import Row
from playground.runs.figures.digest import Block
from playground.runs.figures.prevention import prevention_table
from playground.runs.kinds.prevent.records import TokenThresholds
from playground.runs.kinds.prevent.request import PreventRequest
from playground.runs.trace import Trace
from playground.wording import count


class PreventTrace(Trace):
    request: PreventRequest
    outputs: list[Prevention]
    details: Healing | None = None
    steps: list[TokenThresholds]

    PRINTS: ClassVar[str] = "for it in trace.outputs:\n    print(it.knob, it.setting, it.also)"

    def check(self) -> None:
        named = (step for it in self.outputs for step in (it.step, *it.also))
        require(all(step < len(self.steps) for step in named), "outputs names a missing step")
        check_probabilities((it.token.p for it in self.steps), "steps")

    def table(self) -> Iterator[Row]:
        yield "step", "token_id", "token", "model_probability", *KNOBS
        for step, it in enumerate(self.steps):
            settings = {threshold.knob: threshold.setting for threshold in it.thresholds}
            yield step, it.token.id, it.token.text, it.token.p, *map(settings.get, KNOBS)

    def digest(self) -> Iterator[Block]:
        if self.outputs:
            yield prevention_table(self.outputs, [it.token.text for it in self.steps])
            for why in dict.fromkeys(it.why for it in self.outputs if it.why):
                yield f"{', '.join(it.knob for it in self.outputs if it.why == why)}: {why}"

    def chosen(self) -> list[Any]:
        return [it.token.id for it in self.steps]

    def progress(self, steps: Sequence[TokenThresholds]) -> tuple[str, float | None]:
        return count(len(steps), "token"), len(steps) / len(self.request.generated)
