"""The trace of a `text` run."""

from collections.abc import Sequence
from typing import ClassVar

from playground.decoding.records.sampling import SampleStep, TextOutput
from playground.runs.coherence import require
from playground.runs.kinds.sample.trace import SequencesTrace
from playground.runs.kinds.text.request import TextRequest
from playground.wording import count


class TextTrace(SequencesTrace):
    request: TextRequest
    outputs: list[TextOutput]

    PRINTS: ClassVar[str] = "print(trace.outputs[0].perplexity)"

    def check(self) -> None:
        super().check()
        for output in self.outputs:
            require(len(output.removed_by) == len(output.token_ids), "removed_by does not match the tokens")

    def progress(self, steps: Sequence[SampleStep]) -> tuple[str, float | None]:
        return count(len(steps), "token"), None
