"""The trace of a beam search."""

from collections.abc import Iterator, Sequence
from typing import Any

from playground.decoding.beam.records import BeamDetails, BeamStep, Hypothesis
from playground.runs.coherence import check_logprobs, require
from playground.runs.figures.csv_export import Row
from playground.runs.figures.digest import ENDINGS, Block, Table, in_quotes, validity
from playground.runs.kinds.beam.request import BeamRequest
from playground.runs.trace import Trace, Written
from playground.wording import count


class BeamTrace(Trace):
    request: BeamRequest
    outputs: list[Hypothesis]
    details: BeamDetails
    steps: list[BeamStep]

    def check(self) -> None:
        for index, step in enumerate(self.steps):
            require(step.step == index, f"steps.{index}.step is out of order")
            parents = range(len(self.steps[index - 1].extensions)) if index else [None]
            require(all(node.parent in parents for node in step.extensions), f"steps.{index} names a missing parent")
            groups = {it.group for it in step.extensions}
            require(all(map(step.lines, groups)), f"steps.{index} names a group that has no cut lines")
            for text in step.finished:
                _check_hypothesis(text, self.steps, f"steps.{index}.finished")
        for where, texts in (("outputs", self.outputs), ("details.ranking", self.details.ranking)):
            for text in texts:
                _check_hypothesis(text, self.steps, where)
        for name, path in (("greedy", self.details.greedy), ("why_not", self.details.why_not)):
            if path:
                require(len(path.totals) <= len(path.tokens), f"details.{name} has more totals than tokens")
                require((path.lost_at or 0) <= len(self.steps), f"details.{name}.lost_at names a missing step")

    def table(self) -> Iterator[Row]:
        last = ["logprob", "total", "rank", "fate", "margin", "why"]
        if self.request.beam_groups > 1:
            last += ["group", "adjusted"]
        elif self.request.stochastic:
            last += ["adjusted"]
        yield "step", "node", "parent", "token_id", "token", *last
        for step in self.steps:
            for node, it in enumerate(step.extensions):
                yield step.step, node, it.parent, it.id, it.text, *(getattr(it, name) for name in last)

    def digest(self) -> Iterator[Block]:
        rows = [
            [
                str(rank),
                f"{it.score if it.noisy is None else it.noisy:.3f}",
                f"{it.total:.2f}",
                str(it.length),
                in_quotes(it.text),
                ", ".join(filter(None, [ENDINGS[it.finish_reason], validity(it) if it.valid is False else ""])),
            ]
            for rank, it in enumerate(self.details.ranking, 1)
        ]
        title, header = "Finished texts, best first", ["rank", "score", "sum", "length", "text", ""]
        if self.request.stochastic:
            title, header[:2] = "Texts drawn, in order", ["draw", "noisy sum"]
        elif self.request.beam_groups > 1:
            header.insert(1, "group")
            for row, it in zip(rows, self.details.ranking, strict=True):
                row.insert(1, str(it.group + 1))
        yield Table(title, header, rows)
        yield self.details.ended
        for name, path in (("Greedy gives", self.details.greedy), ("You asked about", self.details.why_not)):
            if path:
                yield f"{name} {in_quotes(path.text)}. {path.why}"

    def chosen(self) -> list[Any]:
        return [output.token_ids for output in self.outputs]

    def written(self, index: int) -> Written:
        output = self.outputs[index]
        return Written(output.tokens, output.logprobs, whole=output.finish_reason == "stop")

    def progress(self, steps: Sequence[BeamStep]) -> tuple[str, float | None]:
        return count(len(steps), "step"), len(steps) / self.request.max_new_tokens


def _check_hypothesis(text: Hypothesis, steps: list[BeamStep], where: str) -> None:
    lengths = {text.length, len(text.token_ids), len(text.tokens), len(text.logprobs)}
    require(len(lengths) == 1 and text.divisor > 0, f"{where} holds a text whose lengths disagree")
    found = 0 < text.length <= len(steps) and text.node < len(steps[text.length - 1].extensions)
    require(found, f"{where} names a node that is not in the tree")
    check_logprobs(text.logprobs, where)
