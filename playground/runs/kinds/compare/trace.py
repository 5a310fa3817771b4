"""The trace of a comparison."""

from collections.abc import Iterator
from typing import Any, ClassVar

from playground.runs.coherence import check_logprobs, check_loop, require
from playground.runs.figures.csv_export import Row, transcript
from playground.runs.figures.digest import Block, Table, in_quotes, two_decimals
from playground.runs.figures.look import one_line
from playground.runs.kinds.compare.records import Summary, Trial
from playground.runs.kinds.compare.request import CompareRequest
from playground.runs.trace import Trace
from playground.wording import percent


class CompareTrace(Trace):
    request: CompareRequest
    outputs: list[Summary]
    details: None = None
    steps: list[Trial]

    PRINTS: ClassVar[str] = (
        'for trial in trace.steps:\n    print(f"{trial.label}: {trial.text}")\n'
        'for decoder in trace.outputs:\n    print(decoder.label, "perplexity", decoder.perplexity)'
    )

    def check(self) -> None:
        labels = self.request.decoders().keys()
        for index, trial in enumerate(self.steps):
            where = f"steps.{index}"
            require(trial.label in labels, f"{where}.label names no decoder")
            require(trial.prompt < max(len(self.request.prompts), 1), f"{where}.prompt names no prompt")
            require(len(trial.tokens) == len(trial.token_ids), f"{where}.tokens does not match token_ids")
            require((trial.first_difference or 0) <= len(trial.tokens), f"{where}.first_difference is past the end")
            check_logprobs(trial.logprobs, where)
            check_loop(trial.loop, len(trial.tokens), where)
        for index, summary in enumerate(self.outputs):
            require(summary.label in labels and len(summary.distinct) == 3, f"outputs.{index} matches no decoder")

    def compared(self) -> list[Trial]:
        """The texts that `outputs` measures, decoder by decoder. A stopped run may have written a few more."""
        if not self.outputs:
            return self.steps
        texts = {it.label: [trial for trial in self.steps if trial.label == it.label] for it in self.outputs}
        return [trial for it in self.outputs for trial in texts[it.label][: it.texts]]

    def table(self) -> Iterator[Row]:
        measures = ["finish_reason", "score", "perplexity", "judge", "first_difference", "forward_passes", "latency_ms"]
        if any(trial.valid is not None for trial in self.steps):
            measures.append("valid")
        yield "decoder", "prompt", "seed", "text", "tokens", "loop_start", "loop_period", *measures
        decoders = self.request.decoders()
        for trial in self.compared():
            own = getattr(decoders[trial.label], "context", None) or getattr(decoders[trial.label], "prompt", None)
            prompt = self.request.prompts[trial.prompt] if self.request.prompts else transcript(own or "")
            loop = (trial.loop.start, trial.loop.period) if trial.loop else (None, None)
            values = (getattr(trial, name) for name in measures)
            yield trial.label, prompt, trial.seed, trial.text, len(trial.token_ids), *loop, *values

    def summary(self) -> Iterator[Row]:
        last = ["loop_rate", "forward_passes", "latency_ms"]
        if any(it.valid is not None for it in self.outputs):
            last.append("valid")
        yield "decoder", "texts", "perplexity", "distinct_1", "distinct_2", "distinct_3", *last
        for it in self.outputs:
            yield it.label, it.texts, it.perplexity, *it.distinct, *(getattr(it, name) for name in last)

    def digest(self) -> Iterator[Block]:
        rows = []
        for it in self.outputs:
            pairs = "" if it.distinct[1] is None else percent(it.distinct[1])
            rows.append([one_line(it.label), str(it.texts), two_decimals(it.perplexity), pairs, percent(it.loop_rate)])
        yield Table("Decoders", ("decoder", "texts", "perplexity", "distinct 2-grams", "loop rate"), rows)
        if shares := [f"{one_line(it.label)} {percent(it.valid)}" for it in self.outputs if it.valid is not None]:
            yield f"Valid: {', '.join(shares)}."
        texts = [[one_line(trial.label), in_quotes(trial.text)] for trial in self.first_texts()]
        yield Table("The first text of each", ("decoder", "text"), texts)

    def first_texts(self) -> list[Trial]:
        firsts: dict[str, Trial] = {}
        for trial in self.steps:
            firsts.setdefault(trial.label, trial)
        return list(firsts.values())

    def chosen(self) -> list[Any]:
        return [trial.token_ids for trial in self.compared()]
