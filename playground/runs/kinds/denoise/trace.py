"""The traces of `infill` and `continue` runs."""

import itertools
import math
from collections.abc import Iterator, Sequence
from typing import Any

from playground.decoding.denoise.records import DenoiseOutput, DenoiseStep, Layout, committed
from playground.runs.coherence import check_probabilities, require
from playground.runs.figures.csv_export import Row
from playground.runs.figures.digest import Block, Paragraph, Span
from playground.runs.kinds.denoise.request import ContinueRequest, InfillRequest
from playground.runs.trace import Trace, Written
from playground.wording import count

MASK = " ___"
AROUND = 40  # characters of given text that a comparison shows on each side of a gap


class DenoiseTrace(Trace):
    outputs: list[DenoiseOutput]
    details: Layout
    steps: list[DenoiseStep]

    def check(self) -> None:
        layout, size = self.details, self.request.length()
        fits = len(layout.given) == len(layout.gaps) + 1 and sum(layout.gaps) == size and all(layout.gaps)
        require(fits, "details.gaps does not match the request")
        require(all(position < size for position in layout.pins), "details.pins names a position outside the gaps")
        require(len(self.steps) <= self.request.most_steps(), "there are more steps than its request allows")
        require(0 < (layout.columns or 1) <= size + sum(map(len, layout.given)), "details.columns is out of range")
        free, filled = set(range(size)) - layout.pins.keys(), set[int]()
        for index, step in enumerate(self.steps):
            positions = {cell.position for cell in step.cells}
            require(
                len(positions) == len(step.cells) and positions <= free - filled,
                f"steps.{index} names a position not masked",
            )
            counts = max(step.block, step.remaining) <= size and step.step < self.request.most_steps()
            require(counts, f"steps.{index} counts past the last position")
            lost = {it.position for it in step.remasked}
            require(len(lost) == len(step.remasked) and lost <= filled, f"steps.{index} masks a position not filled")
            check_probabilities((cell.confidence for cell in step.cells), f"steps.{index}")
            filled = (filled - lost) | {cell.position for cell in step.cells if cell.committed}
        require(len(self.outputs) <= 1, "outputs holds more than one text")
        require(all(len(output.token_ids) <= size for output in self.outputs), "outputs.0 outgrows the gaps")
        for clash in (output.clash for output in self.outputs if output.clash):
            fits = 0 <= (clash.step or 0) <= max(0, len(self.steps) - 1) and filled.issuperset(clash.positions)
            require(fits, "outputs.0.clash names a step or a position that the run does not have")

    def table(self) -> Iterator[Row]:
        yield "block", "step", "position", "token_id", "token", "confidence", "entropy_bits", "rank", "committed", "why"
        for step in self.steps:
            for it in step.cells:
                measures = it.confidence, it.entropy, it.rank, it.committed, it.why
                yield step.block, step.step, it.position, it.id, it.text, *measures
            for lost in step.remasked:
                yield step.block, step.step, lost.position, lost.id, lost.text, None, None, None, False, lost.why

    def digest(self) -> Iterator[Block]:
        for output in self.outputs:
            ended = isinstance(self, ContinueTrace) and output.finish_reason == "stop"
            spans = sentence(self.details, self.steps, len(output.token_ids) - ended)
            spans = spans[bool(getattr(self.request, "messages", None)) :]  # a reply is shown without the template
            # A token that holds half a character spells out its bytes, so then only the whole text reads well.
            reads_well = "".join(span.text for span in spans).strip() == output.text.strip()
            yield Paragraph("", spans if reads_well else [Span(output.text)])
            ending = ", cut off" if output.finish_reason == "length" else ""
            yield f"{count(len(output.token_ids), 'token')} in {count(len(self.steps), 'step')}{ending}."
            if output.valid is not None:
                verdict = f"This is {'one' if output.valid else 'not one'} of the true texts."
                yield f"{verdict} {output.clash.why}" if output.clash else verdict

    def chosen(self) -> list[Any]:
        return [output.token_ids for output in self.outputs]

    def written(self, index: int) -> Written:
        output, known = self.outputs[index], _filled(self.details, self.steps)
        spans = [known[position] for position in range(len(output.token_ids))]
        logprobs = [0.0 if it.p is None else math.log(max(it.p, 1e-45)) for it in spans]  # a pin is certain
        whole = output.finish_reason == "stop"
        return Written([it.text for it in spans], logprobs, whole, denoised=True, around=_around(self.details))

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
        reached = 1 + max((cell.position for step in steps for cell in step.cells), default=-1)
        return sentence(self.details, steps, reached)


def sentence(layout: Layout, steps: Sequence[DenoiseStep], end: int | None = None) -> list[Span]:
    """The text after these steps, with a mask at each position that is still open. It stops at position `end`."""
    known = _filled(layout, steps)
    spans, start = [Span(layout.given[0])], 0
    for gap, after in zip(layout.gaps, layout.given[1:], strict=True):
        positions = range(start, start + gap if end is None else min(start + gap, end))
        spans += [*(known.get(position, Span(MASK)) for position in positions), Span(after)]
        start += gap
    return spans


def _filled(layout: Layout, steps: Sequence[DenoiseStep]) -> dict[int, Span]:
    """The token at each position that is pinned, or that these steps have filled."""
    pinned = {position: Span(token.text) for position, token in layout.pins.items()}
    return pinned | {it.position: Span(it.text, it.confidence) for it in committed(steps)}


def _around(layout: Layout) -> dict[int, str]:
    around = {}
    for place, text in zip(itertools.accumulate(layout.gaps, initial=0), layout.given, strict=True):
        start = text[:AROUND] if place else ""
        end = text[-AROUND:] if place < sum(layout.gaps) else ""
        if text:
            around[place] = text if len(text) <= len(start + end) else f"{start}…{end}"
    return around
