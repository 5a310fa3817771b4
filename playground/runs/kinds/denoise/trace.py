"""The traces of `infill` and `continue` runs."""

from collections.abc import Iterator, Sequence
from typing import Any

from playground.decoding.denoise.records import DenoiseOutput, DenoiseStep, Layout, committed
from playground.runs.coherence import check_probabilities, require
from playground.runs.figures.csv_export import Row
from playground.runs.figures.digest import (
    Block,
    Passage,
    Span,
)
from playground.runs.kinds.denoise.request import ContinueRequest, InfillRequest
from playground.runs.trace import Trace
from playground.wording import count

MASK = " ___"


class DenoiseTrace(Trace):
    outputs: list[DenoiseOutput]
    details: Layout
    steps: list[DenoiseStep]

    def check(self) -> None:
        layout, size = self.details, self.request.length()
        fits = len(layout.given) == len(layout.gaps) + 1 and sum(layout.gaps) == size and all(layout.gaps)
        require(fits, "details.gaps does not match the request")
        require(all(position < size for position in layout.pins), "details.pins names a position outside the gaps")
        require(len(self.steps) <= size, "there are more steps than positions")
        masked = set(range(size)) - layout.pins.keys()
        for index, step in enumerate(self.steps):
            positions = {cell.position for cell in step.cells}
            require(
                len(positions) == len(step.cells) and positions <= masked, f"steps.{index} names a position not masked"
            )
            require(max(step.block, step.step, step.remaining) <= size, f"steps.{index} counts past the last position")
            check_probabilities((cell.confidence for cell in step.cells), f"steps.{index}")
            masked -= {cell.position for cell in step.cells if cell.committed}
        require(len(self.outputs) <= 1, "outputs holds more than one text")
        require(all(len(output.token_ids) <= size for output in self.outputs), "outputs.0 outgrows the gaps")

    def table(self) -> Iterator[Row]:
        yield "block", "step", "position", "token_id", "token", "confidence", "entropy_bits", "rank", "committed", "why"
        for step in self.steps:
            for it in step.cells:
                measures = it.confidence, it.entropy, it.rank, it.committed, it.why
                yield step.block, step.step, it.position, it.id, it.text, *measures

    def digest(self) -> Iterator[Block]:
        for output in self.outputs:
            ended = isinstance(self, ContinueTrace) and output.finish_reason == "stop"
            spans = sentence(self.details, self.steps, len(output.token_ids) - ended)
            # A token that holds half a character spells out its bytes, so then only the whole text reads well.
            yield Passage("", spans if "".join(span.text for span in spans) == output.text else [Span(output.text)])
            ending = ", cut off" if output.finish_reason == "length" else ""
            yield f"{count(len(output.token_ids), 'token')} in {count(len(self.steps), 'step')}{ending}."

    def chosen(self) -> list[Any]:
        return [output.token_ids for output in self.outputs]

    def progress(self, steps: Sequence[DenoiseStep]) -> tuple[str, float | None]:
        filled = len(committed(steps))
        return count(filled, "token"), filled / self.request.length()


class InfillTrace(DenoiseTrace):
    request: InfillRequest

    def snapshot(self, steps: Sequence[DenoiseStep]) -> list[Span]:
        return sentence(self.details, steps)


class ContinueTrace(DenoiseTrace):
    request: ContinueRequest

    def snapshot(self, steps: Sequence[DenoiseStep]) -> list[Span]:
        reached = 1 + max(cell.position for step in steps for cell in step.cells)
        return sentence(self.details, steps, reached)


def sentence(layout: Layout, steps: Sequence[DenoiseStep], end: int | None = None) -> list[Span]:
    """The text after these steps, with a mask at each position that is still open. It stops at position `end`."""
    known = {position: Span(token.text) for position, token in layout.pins.items()}
    known |= {it.position: Span(it.text, it.confidence) for it in committed(steps)}
    spans, start = [Span(layout.given[0])], 0
    for gap, after in zip(layout.gaps, layout.given[1:], strict=True):
        positions = range(start, start + gap if end is None else min(start + gap, end))
        spans += [*(known.get(position, Span(MASK)) for position in positions), Span(after)]
        start += gap
    return spans
