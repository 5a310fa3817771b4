"""The trace of a `choose` run. Its steps are the tokens that were drawn, if any, and then each rule's output."""

from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import chain
from typing import Any, ClassVar

from playground.decoding.choose.records import ChooseOutput, Pool
from playground.decoding.records.sampling import SampleStep
from playground.runs.coherence import check_logprobs, check_loop, check_probabilities, require
from playground.runs.figures.csv_export import Row
from playground.runs.figures.digest import Block, Cell, Table, in_quotes, share
from playground.runs.figures.look import shortened
from playground.runs.kinds.choose.request import ChooseRequest
from playground.runs.kinds.sample.trace import check_choice
from playground.runs.trace import Trace
from playground.wording import count, decimal


class ChooseTrace(Trace):
    request: ChooseRequest
    outputs: list[ChooseOutput]
    details: Pool
    steps: list[SampleStep | ChooseOutput]

    PRINTS: ClassVar[str] = 'for output in trace.outputs:\n    print(f"{output.rule}: {output.text}")'

    def check(self) -> None:
        request, pool = self.request, self.details
        drawn, lengths = 0 if request.texts else request.n, Counter[int]()
        fits = pool.texts == (request.texts or [sample.text for sample in pool.samples])
        require(fits and len(pool.samples) == drawn, "details does not hold the request's texts")
        for index, step in enumerate(self.steps):
            if isinstance(step, SampleStep):
                require(0 <= step.sequence < drawn, f"steps.{index}.sequence names a text that was not drawn")
                require(step.step == lengths[step.sequence], f"steps.{index}.step is out of order")
                check_choice(step.choice, f"steps.{index}")
                lengths[step.sequence] += 1
            else:
                self._check_output(step, f"steps.{index}")
        for index, sample in enumerate(pool.samples):
            check_loop(sample.loop, lengths[index], f"details.samples.{index}")
        require([it.rule for it in self.outputs] == request.rules[: len(self.outputs)], "outputs does not match rules")
        for index, output in enumerate(self.outputs):
            self._check_output(output, f"outputs.{index}")

    def _check_output(self, output: ChooseOutput, where: str) -> None:
        size = len(self.details.texts)
        evidence: Any = {"vote": output.answers, "mbr": output.agreement}.get(output.rule, output.tokens)
        lists = [output.scores, evidence, *output.agreement]
        require(all(len(it) == size for it in lists), f"{where} does not have one entry for each text")
        require(0 <= output.winner < size, f"{where}.winner names no text")
        scores = [score for score in output.scores if score is not None]
        require(len(scores) == size or output.rule == "per_token", f"{where}.scores lacks a score")
        check = check_probabilities if output.rule in ("vote", "mbr") else check_logprobs
        check(chain(scores, *output.agreement), where)

    def table(self) -> Iterator[Row]:
        """A row for each text."""
        columns: dict[str, Sequence[Any]] = {"text": self.details.texts}
        for output in self.outputs:
            if output.tokens:
                columns["tokens"] = output.tokens
            if output.answers:
                columns["answer"] = output.answers
            columns[output.rule] = output.scores
            columns[f"wins_{output.rule}"] = [index == output.winner for index in range(len(output.scores))]
            columns |= {f"chrf_{at}": it for at, it in enumerate(zip(*output.agreement, strict=True))}
        yield "sequence", *columns
        for index, cells in enumerate(zip(*columns.values(), strict=True)):
            yield index, *cells

    def digest(self) -> Iterator[Block]:
        rows: list[list[Cell]] = [
            [str(index + 1), in_quotes(shortened(text, 200)), *(_score(output, index) for output in self.outputs)]
            for index, text in enumerate(self.details.texts)
        ]
        yield Table("The texts and their scores", ("no.", "text", *(output.rule for output in self.outputs)), rows)
        if self.outputs:
            winners = [[it.rule, str(it.winner + 1), in_quotes(it.text)] for it in self.outputs]
            yield Table("Each rule's winner", ("rule", "no.", "text"), winners)

    def chosen(self) -> list[Any]:
        """The winners go by their texts, since rounding may decide between two copies of one."""
        return [[sample.token_ids for sample in self.details.samples], [output.text for output in self.outputs]]

    def progress(self, steps: Sequence[SampleStep | ChooseOutput]) -> tuple[str, float | None] | None:
        if self.request.texts or (steps and isinstance(steps[-1], ChooseOutput)):
            return None
        return count(len(steps), "token"), len(steps) / (self.request.n * self.request.max_new_tokens)


def _score(output: ChooseOutput, index: int) -> Cell:
    if (score := output.scores[index]) is None:
        return ""
    if output.rule == "vote":
        return share(score)
    return f"{score:.3f}" if output.rule == "mbr" else decimal(score)
