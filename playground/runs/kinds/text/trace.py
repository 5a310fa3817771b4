"""The trace of a `text` run."""

from collections.abc import Iterator, Sequence
from typing import Any

from playground.decoding.records.divergence import Divergence, TwoProbabilities
from playground.decoding.records.sampling import SampleStep, TextOutput, TextStep
from playground.runs.coherence import check_probabilities, require
from playground.runs.figures.csv_export import Row
from playground.runs.figures.digest import Block, Cell, Table, in_quotes, share, two_decimals
from playground.runs.figures.look import one_line
from playground.runs.kinds.sample.trace import SequencesTrace
from playground.runs.kinds.text.request import TextRequest
from playground.runs.kinds.text.verdict import FLIPS, RULE, nats
from playground.wording import count, percent

MOST_ROWS = 40


class TextTrace(SequencesTrace):
    request: TextRequest
    outputs: list[TextOutput]
    steps: list[TextStep]  # type: ignore[assignment]

    @classmethod
    def prints(cls, request: TextRequest) -> str:
        if request.compares:
            return "output = trace.outputs[0]\nprint(output.verdict, output.kl, output.flips, sep='\\n')"
        return "print(trace.outputs[0].perplexity)"

    def divergences(self) -> list[Divergence]:
        return [step.divergence for step in self.steps if step.divergence]

    def check(self) -> None:
        super().check()
        compared, compares = self.divergences(), self.request.compares
        require(len(compared) == len(self.steps) * compares, "steps does not match other_model")
        for index, it in enumerate(compared):
            tokens = it.token, it.favourite, it.other_favourite, *it.leaders
            check_probabilities((p for token in tokens for p in (token.p, token.q)), f"steps.{index}")
        for output in self.outputs:
            require(len(output.removed_by) == len(output.token_ids), "removed_by does not match the tokens")
            require((output.other_model is not None) == compares, "outputs does not match other_model")
            require(all(step < len(compared) for step in output.flips or ()), "flips names a missing step")

    def table(self) -> Iterator[Row]:
        header, *rows = super().table()
        if not self.request.compares:
            yield from (header, *rows)
            return
        yield *header, "other_probability", "kl", "favourite", "other_favourite", "flip"
        for row, it in zip(rows, self.divergences(), strict=True):
            yield *row, it.token.q, it.kl, it.favourite.text, it.other_favourite.text, it.flip

    def digest(self) -> Iterator[Block]:
        if not self.request.compares:
            yield from super().digest()
            return
        for output in self.outputs if self.steps else ():
            readers = ("A", self.model, output.perplexity), ("B", output.other_model, output.other_perplexity)
            for letter, it, perplexity in readers:
                if it:
                    name = one_line(f"{it.id} ({it.precision})")
                    yield f"{letter} is {name}, with perplexity {two_decimals(perplexity)}."
            yield self._differences()
            yield output.verdict or ""
            yield RULE if output.flips else ""

    def chosen(self) -> list[Any]:
        return super().chosen() + [output.flips for output in self.outputs if self.request.compares]

    def writes_one_text(self) -> bool:
        return not self.request.compares

    def progress(self, steps: Sequence[SampleStep]) -> tuple[str, float | None]:
        return count(len(steps), "token"), None

    def _differences(self) -> Table:
        """A long text gives its flips first, and then its largest divergences."""
        compared, rows = self.divergences(), list[list[Cell]]()
        telling = sorted(range(len(compared)), key=lambda step: (not compared[step].flip, -compared[step].kl))
        for step in sorted(telling[:MOST_ROWS]):
            it = compared[step]
            flip = [FLIPS[it.flip], _favourite(it.favourite), _favourite(it.other_favourite)] if it.flip else [""] * 3
            rows.append(
                [str(step + 1), in_quotes(it.token.text), share(it.token.p), share(it.token.q), nats(it.kl), *flip]
            )
        title = "Each token" if len(rows) == len(compared) else f"The {MOST_ROWS} tokens that differ most"
        return Table(title, ("step", "token", "A", "B", "divergence", "flip", "A's favourite", "B's favourite"), rows)


def _favourite(token: TwoProbabilities) -> str:
    return f"{in_quotes(token.text)} {percent(token.p)} → {percent(token.q)}"
