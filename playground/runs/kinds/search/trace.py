"""The trace of a `search` run."""

import math
import sys
from collections.abc import Iterator, Sequence
from typing import Any, ClassVar

from playground.decoding.search.records import Edge, SearchDetails, SearchStep, WholeText
from playground.runs.coherence import check_logprobs, check_probabilities, require
from playground.runs.figures.csv_export import Row
from playground.runs.figures.digest import ENDINGS, Block, Cell, Table, in_quotes, share
from playground.runs.kinds.search.request import SearchRequest
from playground.runs.trace import Trace
from playground.wording import decimal, percent

LONGEST_PREFIX = 300  # characters in the table, which would otherwise grow as the square of a text's length


class SearchTrace(Trace):
    request: SearchRequest
    outputs: list[WholeText]
    details: SearchDetails
    steps: list[SearchStep]

    PRINTS: ClassVar[str] = "for output in trace.outputs:\n    print(output.probability, repr(output.text))"
    WORTH_KEEPING: ClassVar[bool] = True

    def check(self) -> None:
        for index, step in enumerate(self.steps):
            require(step.step == index, f"steps.{index}.step is out of order")
            require(step.parent is None or 0 <= step.parent < index, f"steps.{index} names a missing parent")
            check_probabilities([step.probability, *(it.p for it in step.tokens + step.following)], f"steps.{index}")
        for text in (*self.outputs, *(it.best for it in self.details.rivals)):
            require([it.id for it in text.tokens] == text.token_ids, "a text's tokens disagree with its ids")
            require(text.tempered_bounds is None or len(text.tempered_bounds) == 2, "a text does not have two bounds")
            tempered = [text.tempered or 0, text.token_tempered or 0, *(text.tempered_bounds or ())]
            check_probabilities([text.probability, *tempered, *(it.p for it in text.tokens)], "a text")
            check_logprobs([text.logprob or 0], "a text")
        check_probabilities([self.details.unsearched or 0], "details.unsearched")

    def prefixes(self) -> list[list[Edge]]:
        """What each step asked about."""
        prefixes: list[list[Edge]] = []
        for step in self.steps:
            prefixes.append([*([] if step.parent is None else prefixes[step.parent]), *step.tokens])
        return prefixes

    def named_texts(self) -> list[tuple[str, WholeText]]:
        """The outputs by rank, and then each rival's best."""
        ranked = [(str(rank), text) for rank, text in enumerate(self.outputs, 1)]
        return [*ranked, *((it.decoder, it.best) for it in self.details.rivals)]

    def table(self) -> Iterator[Row]:
        yield "row", "name", "text", "probability", "logprob", "token_tempered", "tempered_low", "tempered_high"
        for name, it in self.named_texts():
            low, high = it.tempered_bounds or (None, None)
            yield "text", name, it.text, it.probability, it.logprob, it.token_tempered, low, high
        asked: list[str] = []
        for step in self.steps:
            prefix = ("" if step.parent is None else asked[step.parent]) + "".join(it.text for it in step.tokens)
            asked.append(prefix if len(prefix) <= LONGEST_PREFIX else f"…{prefix[-LONGEST_PREFIX:]}")
            logprob = math.log(step.probability) if step.probability > 0 else None
            yield "call", step.step, asked[-1], step.probability, logprob, None, None, None

    def digest(self) -> Iterator[Block]:
        request, details = self.request, self.details
        header = ["text", "probability", "sum", ""]
        if request.text_temperature:
            header[3:3] = [f"on {it} at {request.text_temperature:g}" for it in ("tokens", "texts")]
        own = next(iter(request.decoder), None)
        title = f"What {own} returned" if own else "The likeliest texts" + ("" if details.proved else " found")
        if self.outputs:
            yield Table(title, ["rank", *header], [[str(at), *_cells(it)] for at, it in enumerate(self.outputs, 1)])
        rows = [["yours", str(details.calls), *_cells(it)] for it in self.outputs[:1] if own]
        rows += [[it.decoder, str(it.calls), *_cells(it.best)] for it in details.rivals]
        if rows:
            yield Table("Each decoder's best text", ["decoder", "calls", *header], rows)
        yield details.verdict

    def chosen(self) -> list[Any]:
        return [output.token_ids for output in self.outputs]

    def progress(self, steps: Sequence[SearchStep]) -> tuple[str, float | None]:
        return f"{len(steps):,} of {self.request.budget:,} prefixes", len(steps) / self.request.budget


def on_texts(text: WholeText) -> str:
    """Its probability with the temperature on whole texts, or the bounds on that."""
    low, high = map(percent, text.tempered_bounds or (0, 1))
    return low if low == high else f"{low} to {high}"


def _cells(text: WholeText) -> list[Cell]:
    cells: list[Cell] = [in_quotes(text.reasoning + text.text), "0%", ""]
    if text.logprob is not None:  # A long text's probability can be too small for a float.
        cells[1:] = share(max(text.probability, sys.float_info.min)), decimal(text.logprob)
    if text.token_tempered is not None:
        cells += [percent(text.token_tempered), on_texts(text)]
    return [*cells, ENDINGS[text.finish_reason] if text.whole else "unfinished"]
