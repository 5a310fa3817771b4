"""The trace of a `sample` run, and what it shares with that of a `text` run."""

from collections import Counter
from collections.abc import Iterator, Sequence
from typing import Any

from playground.decoding.records.sampling import Candidate, Choice, Healing, SampleOutput, SampleStep
from playground.runs.coherence import check_logprobs, check_loop, check_probabilities, require
from playground.runs.figures.csv_export import Row
from playground.runs.figures.digest import (
    ENDINGS,
    Block,
    Cell,
    Paragraph,
    Span,
    Table,
    in_quotes,
    loop_words,
    share,
    step_span,
    two_decimals,
    validity,
)
from playground.runs.figures.look import one_line
from playground.runs.kinds.sample.request import SampleRequest
from playground.runs.trace import Trace, Written
from playground.wording import count

SURPRISES = 5
TOKEN_COLUMNS = ("token_id", "token", "model_probability", "probability_after_knobs", "removed_by")
TOKEN_HEADER = ("token", "model", "after the knobs", "removed by")


class SequencesTrace(Trace):
    """Texts that went through the sampler, with a step for each token."""

    details: Healing | None = None
    steps: list[SampleStep]

    def check(self) -> None:
        sequences, lengths = self.request.sequences(), Counter[int]()
        for index, step in enumerate(self.steps):
            require(step.sequence < sequences, f"steps.{index}.sequence names a text that the run does not have")
            require(step.step == lengths[step.sequence], f"steps.{index}.step is out of order")
            check_choice(step.choice, f"steps.{index}")
            lengths[step.sequence] += 1
        require(len(self.outputs) in (0, sequences), "outputs does not have one entry for each text")
        for index, output in enumerate(self.outputs):
            require(len(output.token_ids) == lengths[index], f"outputs.{index} does not have one token for each step")
            check_logprobs(output.logprobs, f"outputs.{index}")
            check_loop(output.loop, lengths[index], f"outputs.{index}")

    def table(self) -> Iterator[Row]:
        columns = ["logprob", "rank", "entropy_bits", "stop_probability", "kept", "dart", "forced"]
        if any(step.choice.allowance for step in self.steps):
            columns += ["allowed_mass", "favourite_forbidden", "no_choice"]
        yield "sequence", "step", *TOKEN_COLUMNS, *columns
        for step in sorted(self.steps, key=lambda step: step.sequence):
            it = step.choice
            measures = it.logprob, it.rank, it.entropy, it.stop_p, it.kept, it.dart, it.forced
            allowed = (it.allowance.mass, it.allowance.overruled, it.allowance.no_choice) if it.allowance else ()
            yield step.sequence, step.step, *token_cells(it.token), *measures, *allowed

    def digest(self) -> Iterator[Block]:
        yield from self._texts()
        for index, output in enumerate(self.outputs):
            facts = ", ".join(self._facts(output))
            yield f"Text {index + 1}: {facts}." if len(self.outputs) > 1 else f"{facts}."
        if self.steps and self.request.sequences() == 1:
            yield self._surprises()

    def chosen(self) -> list[Any]:
        return [output.token_ids for output in self.outputs]

    def written(self, index: int) -> Written:
        output, tokens = self.outputs[index], [it.choice.token.text for it in self.steps if it.sequence == index]
        return Written(tokens, output.logprobs, whole=self.request.kind == "text" or output.finish_reason == "stop")

    def writes_one_text(self) -> bool:
        return self.request.sequences() == 1

    def _texts(self) -> Iterator[Paragraph]:
        several, prompt = self.request.sequences() > 1, self.request.prompt or ""
        if self.source:
            yield Paragraph("Source", [Span(prompt)])
        for sequence in sorted({step.sequence for step in self.steps}):
            steps = [step for step in self.steps if step.sequence == sequence]
            if reasoning := [Span(step.reasoning, step.choice.token.p) for step in steps if step.reasoning]:
                yield Paragraph("Reasoning", reasoning)
            title = f"Text {sequence + 1}" if several else "Answer" if reasoning else "Output" if self.source else ""
            yield Paragraph(title, [Span("" if self.source else prompt), *map(step_span, steps)])

    def _facts(self, output: SampleOutput) -> Iterator[str]:
        yield count(len(output.token_ids), "token")
        if output.perplexity is not None:
            yield f"perplexity {two_decimals(output.perplexity)}"
        if self.request.kind != "text" and output.finish_reason != "stop":
            yield ENDINGS[output.finish_reason]
        if output.valid is not None:
            yield validity(output)
        if output.loop:
            yield loop_words(output.loop, len(output.token_ids))

    def _surprises(self) -> Table:
        least_likely = sorted(self.steps, key=lambda step: step.choice.token.p)[:SURPRISES]
        rows = [[str(step.step + 1), *token_row(step.choice.token)] for step in least_likely]
        return Table("The least likely tokens", ("step", *TOKEN_HEADER), rows)


class SampleTrace(SequencesTrace):
    request: SampleRequest
    outputs: list[SampleOutput]

    def progress(self, steps: Sequence[SampleStep]) -> tuple[str, float | None]:
        return count(len(steps), "token"), len(steps) / (self.request.n * self.request.max_new_tokens)


def check_choice(choice: Choice, where: str) -> None:
    chances = [p for token in (choice.token, *choice.leaders) for p in (token.p, token.final)]
    check_probabilities([*chances, choice.dart, choice.tail, choice.final_tail, choice.stop_p], where)
    if choice.allowance:
        check_probabilities([choice.allowance.mass], where)


def token_cells(token: Candidate) -> Row:
    """For a CSV, under TOKEN_COLUMNS."""
    return token.id, token.text, token.p, token.final, token.removed_by


def token_row(token: Candidate) -> list[Cell]:
    """For a person to read, under TOKEN_HEADER."""
    return [in_quotes(token.text), share(token.p), share(token.final), one_line(token.removed_by or "")]
