"""The trace of a `distribution` run."""

from collections.abc import Iterator, Sequence
from typing import Any, ClassVar

from playground.decoding.records.base import Token
from playground.decoding.records.sampling import DistributionOutput, Healing, SampleStep
from playground.runs.coherence import check_probabilities, require
from playground.runs.figures.csv_export import Row
from playground.runs.figures.digest import Block, Table, in_quotes, share
from playground.runs.figures.look import one_line
from playground.runs.kinds.distribution.request import DistributionRequest
from playground.runs.kinds.sample.trace import TOKEN_COLUMNS, TOKEN_HEADER, check_choice, token_cells, token_row
from playground.runs.trace import Trace
from playground.wording import count, percent


class DistributionTrace(Trace):
    request: DistributionRequest
    outputs: list[DistributionOutput]
    details: Healing | None = None
    steps: list[SampleStep]

    PRINTS: ClassVar[str] = (
        "for token in trace.outputs[0].explained:\n    print(repr(token.text), token.p, token.final)"
    )

    def check(self) -> None:
        require(len(self.outputs) <= len(self.steps) <= 1, "a distribution has one step and one output")
        for step in self.steps:
            check_choice(step.choice, "steps.0")
        for output in self.outputs:
            require(len(output.probs) == len(output.removed_by), "outputs.0.removed_by does not match probs")
            require(len(output.curve.ranks) == len(output.curve.totals), "outputs.0.curve has ranks without totals")
            for token in [*output.explained, *(word.first for word in output.why_not if word.first)]:
                require(len(token.after) == len(self.steps[0].choice.funnel), "outputs.0 does not match the funnel")
                check_probabilities([token.p, token.final], "outputs.0")

    def table(self) -> Iterator[Row]:
        yield "rank", *TOKEN_COLUMNS, "logit", "drawn", "why"
        for output, step in zip(self.outputs, self.steps, strict=False):
            tokens = {token.id: token for token in output.explained}
            tokens |= {word.first.id: word.first for word in output.why_not if word.first}
            for token in sorted(tokens.values(), key=lambda token: token.rank):
                yield token.rank, *token_cells(token), token.logit, token.id == step.choice.token.id, token.why

    def digest(self) -> Iterator[Block]:
        for step, output in zip(self.steps, self.outputs, strict=False):
            choice = step.choice
            shown = {token.id: token for token in [*choice.leaders, *output.explained]}.values()
            rows = [token_row(token) for token in shown]
            if choice.possible > len(shown):
                tail, final = max(0.0, 1 - sum(it.p for it in shown)), max(0.0, 1 - sum(it.final for it in shown))
                kept_here = sum(it.final > 0 for it in shown)
                rows.append(["all other tokens", share(tail), share(final if choice.kept > kept_here else 0.0), ""])
            yield Table("The next token", TOKEN_HEADER, rows)
            if stages := [[one_line(row.label), f"{row.kept:,}", percent(row.mass)] for row in choice.funnel]:
                yield Table(f"From {count(choice.possible, 'token')}", ("stage", "tokens kept", "mass kept"), stages)
            yield f"The dart, at {choice.dart:.3f}, hits {in_quotes(choice.token.text)}."
            for word in sorted(output.why_not, key=lambda word: -word.first.p if word.first else 1):
                yield f"Why not {in_quotes(word.word)}? {_first_of(word.tokens)}{word.first.why if word.first else ''}"
            if hits := [[in_quotes(it.text), f"{output.counts[it.id]:,}"] for it in shown if output.counts.get(it.id)]:
                yield Table(count(self.request.draws, "draw"), ("token", "hits"), hits)

    def chosen(self) -> list[Any]:
        return [step.choice.token.id for step in self.steps]


def _first_of(tokens: Sequence[Token]) -> str:
    if len(tokens) > 1:
        return f"It is {len(tokens)} tokens, and the first is {in_quotes(tokens[0].text)}. "
    return "" if tokens else "The model has no such token."
