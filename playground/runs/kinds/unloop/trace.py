"""The trace of an `unloop` run."""

from collections.abc import Iterator
from typing import Any, ClassVar

from playground.decoding.unloop.records import Grids, Remedy, Rewrite
from playground.runs.coherence import check_logprobs, check_loop, require
from playground.runs.figures.csv_export import Row
from playground.runs.figures.digest import Block, Paragraph, Span, loop_words
from playground.runs.kinds.unloop.remedies import LABELS
from playground.runs.kinds.unloop.request import UnloopRequest
from playground.runs.trace import Trace


class UnloopTrace(Trace):
    request: UnloopRequest
    outputs: list[Remedy]
    details: Grids
    steps: list[Rewrite]

    PRINTS: ClassVar[str] = "for it in trace.outputs:\n    print(it.knob, it.why, it.text)"
    WORTH_KEEPING: ClassVar[bool] = True

    def check(self) -> None:
        require(bool(self.steps) or not self.outputs, "outputs has no steps behind it")
        for index, it in enumerate(self.steps):
            where, length = f"steps.{index}", len(it.tokens)
            on_the_grid = it.knob is not None and it.setting in self.details.grids.get(it.knob, ())
            require(on_the_grid if index else it.knob is None, f"{where} has a setting that the search does not try")
            require(len(it.token_ids) == len(it.logprobs) == length, f"{where} does not have one id for each token")
            require(it.first_change is None or it.first_change < length, f"{where}.first_change names a missing token")
            check_logprobs(it.logprobs, where)
            check_loop(it.loop, length, where)

    def table(self) -> Iterator[Row]:
        yield "knob", "setting", "ends_the_loop", "first_change", "loop_start", "loop_period", "tokens", "text", "error"
        for it in self.steps:
            loop = (it.loop.start, it.loop.period) if it.loop else (None, None)
            ends = it.is_free if it.knob else None
            yield it.knob, it.setting, ends, it.first_change, *loop, len(it.tokens), it.text, it.error

    def digest(self) -> Iterator[Block]:
        if not self.steps:
            return
        own = self.steps[0]
        title = f"With your knobs: {loop_words(own.loop, len(own.tokens))}" if own.loop else "This text has no loop."
        yield Paragraph(title, self._spans(own))
        free = {it.knob: it for it in self.steps if it.is_free}
        for it in self.outputs if own.loop else ():
            yield Paragraph(f"{LABELS[it.knob]}. {it.why}", self._spans(free[it.knob]) if it.knob in free else [])

    def chosen(self) -> list[Any]:
        return [[it.knob, it.setting, it.text] for it in self.outputs]

    def _spans(self, it: Rewrite) -> list[Span]:
        prompt = "" if self.source else self.request.prompt or ""
        dropped = " …" if it.finish_reason == "cancelled" else ""
        return [Span(f"{prompt}{it.reasoning}{it.text}{dropped}\n")]
