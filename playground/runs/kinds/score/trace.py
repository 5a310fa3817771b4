"""The trace of a `score` run."""

from collections.abc import Iterator
from typing import Any, ClassVar

from playground.decoding.score.records import ScoreOutput
from playground.runs.coherence import check_probabilities, require
from playground.runs.figures.csv_export import Row, transcript
from playground.runs.figures.digest import Block, Cell, Table, in_quotes, last_words, share
from playground.runs.figures.look import shortened
from playground.runs.kinds.score.request import ScoreRequest
from playground.runs.trace import Trace
from playground.wording import decimal


class ScoreTrace(Trace):
    request: ScoreRequest
    outputs: list[ScoreOutput]
    details: None = None
    steps: list[ScoreOutput]

    PRINTS: ClassVar[str] = "for output in trace.outputs:\n    print(output.probabilities)"

    def check(self) -> None:
        candidates = set(self.request.candidates)
        for where, rows in (("steps", self.steps), ("outputs", self.outputs)):
            require(len(rows) <= len(self.request.contexts), f"{where} has more entries than there are contexts")
            for index, row in enumerate(rows):
                named = candidates == row.probabilities.keys() == row.logprobs.keys() == row.tokens.keys()
                named &= row.own_logprobs.keys() == row.own_tokens.keys() and set(row.own_tokens) in (candidates, set())
                require(named, f"{where}.{index} does not match the request's candidates")
                check_probabilities(row.probabilities.values(), f"{where}.{index}")

    def table(self) -> Iterator[Row]:
        candidates = self.request.candidates
        yield "context", *candidates
        for index, row in enumerate(self.steps):
            yield transcript(self.request.contexts[index]), *(row.probabilities[name] for name in candidates)

    def digest(self) -> Iterator[Block]:
        candidates, contexts = self.request.candidates, list(map(last_words, self.request.contexts))
        if len(contexts) == 1 and self.steps:
            shares, logprobs = self.steps[0].probabilities, self.steps[0].own_logprobs or self.steps[0].logprobs
            ranked = sorted(candidates, key=lambda name: -shares[name])
            rows = [(in_quotes(name), share(shares[name]), decimal(logprobs[name])) for name in ranked]
            yield Table(f"After {in_quotes(shortened(contexts[0], 200))}", ("candidate", "share", "sum"), rows)
        else:
            grid: list[list[Cell]] = [
                [in_quotes(shortened(context, 60)), *(share(row.probabilities[name]) for name in candidates)]
                for context, row in zip(contexts, self.steps, strict=False)
            ]
            yield Table("Each candidate's share", ("context", *map(in_quotes, candidates)), grid)

    def chosen(self) -> list[Any]:
        return [max(self.request.candidates, key=row.probabilities.__getitem__) for row in self.outputs]
