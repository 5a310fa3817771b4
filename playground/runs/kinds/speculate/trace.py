"""The trace of a `speculate` run."""

from collections.abc import Iterator, Sequence
from typing import Any

from playground.decoding.speculate.records import Cost, Draws, Position, Round, SpeculateOutput
from playground.runs.coherence import check_logprobs, check_loop, check_probabilities, require
from playground.runs.figures.csv_export import Row
from playground.runs.figures.digest import ENDINGS, Block, Cell, Paragraph, Span, Table, in_quotes, share, two_decimals
from playground.runs.kinds.speculate.request import SpeculateRequest
from playground.runs.trace import Trace
from playground.wording import count, percent


class SpeculateTrace(Trace):
    request: SpeculateRequest
    outputs: list[SpeculateOutput]
    details: Cost | None = None
    steps: list[Round]

    def check(self) -> None:
        written = 0
        for index, it in enumerate(self.steps):
            require(0 < len(it.positions) <= len(it.draft) + 1, f"steps.{index} does not match its draft")
            for at, position in enumerate(it.positions):
                require(position.step == written + at, f"steps.{index}.positions is out of order")
                guess = it.draft[at].id if at < len(it.draft) else None
                _check_position(position, guess, f"steps.{index}.positions.{at}")
            written += len(it.positions)
        require(len(self.outputs) <= 1, "outputs has more than one text")
        for output in self.outputs:
            require(len(output.token_ids) == written, "outputs.0 does not have one token for each position")
            require(len(output.kept) == len(self.steps), "outputs.0.kept does not have one entry for each round")
            check_logprobs(output.logprobs, "outputs.0")
            check_loop(output.loop, written, "outputs.0")
            if draws := output.draws:
                counts = [*draws.tokens, draws.others]
                total = sum(it.kept + it.redrawn for it in counts)
                require(0 < total == self.request.draws, "outputs.0.draws does not add up to the request's draws")
                check_probabilities([it.p for it in counts], "outputs.0.draws")
        if timing := self.details and self.details.timing:
            require(min(timing.plain_ms, timing.speculative_ms) > 0, "details.timing holds a time that is not above 0")

    def table(self) -> Iterator[Row]:
        """A row for each written token, and one for each guess that was never tested."""
        written = ("token_id", "token", "logprob")
        yield "round", "step", "origin", *written, "guess_id", "guess", "p", "q", "dart", "overlap"
        for number, it in enumerate(self.steps):
            for at, position in enumerate(it.positions):
                token, test = position.token, position.test
                tested: Row = (None,) * 6
                if test:
                    tested = test.guess, it.draft[at].text, test.p, test.q, test.dart, test.overlap
                yield number, position.step, position.origin, token.id, token.text, position.logprob, *tested
            for step, guess in enumerate(it.draft[len(it.positions) :], it.positions[-1].step + 1):
                yield number, step, "untested", None, None, None, guess.id, guess.text, None, None, None, None

    def digest(self) -> Iterator[Block]:
        positions = [position for it in self.steps for position in it.positions]
        if reasoning := [Span(it.reasoning, it.token.p) for it in positions if it.reasoning]:
            yield Paragraph("Reasoning", reasoning)
        if positions:
            spans = [Span(self.request.prompt or ""), *(Span(it.text, it.token.p) for it in positions)]
            yield Paragraph("Answer" if reasoning else "", spans)
        for output in self.outputs:
            if self.steps:
                yield from self._cost(output)
            if output.draws:
                yield self._draws(output.draws)

    def _cost(self, output: SpeculateOutput) -> Iterator[str]:
        tokens, rounds, ending = len(output.token_ids), len(self.steps), ENDINGS[output.finish_reason]
        yield (
            f"{count(tokens, 'token')} in {count(rounds, 'round')}{ending and f' ({ending})'}, "
            f"or {two_decimals(tokens / rounds)} for each check. "
            f"Guesses: {output.drafted:,} drafted, {output.tested:,} tested, {sum(output.kept):,} kept."
        )
        if self.details:
            yield self.details.verdict
        if timing := self.details and self.details.timing:
            yield f"{timing.speculative_ms:,.0f} ms, and {timing.plain_ms:,.0f} ms with no draft. {timing.verdict}"

    def _draws(self, draws: Draws) -> Table:
        named = [*((in_quotes(it.text), it) for it in draws.tokens), ("all other tokens", draws.others)]
        total = self.request.draws
        rows: list[list[Cell]] = [
            [name, share(it.p), share((it.kept + it.redrawn) / total), percent(it.guessed / total)]
            for name, it in named
            if it.p or it.guessed
        ]
        title = f"{count(total, 'draw')} at token {draws.step + 1}"
        return Table(title, ("token", "target", "written", "guessed"), rows)

    def chosen(self) -> list[Any]:
        return [[output.token_ids, output.kept] for output in self.outputs]

    def progress(self, steps: Sequence[Round]) -> tuple[str, float | None] | None:
        written = sum(len(it.positions) for it in steps)
        return count(written, "token"), written / max(self.request.max_new_tokens, 1)

    def snapshot(self, steps: Sequence[Round]) -> list[Span]:
        """The newest round, with its refused guess in brackets."""
        spans, newest = [], steps[-1]
        for at, position in enumerate(newest.positions):
            if position.origin == "replacement":
                spans.append(Span(f" [not {in_quotes(newest.draft[at].text)}]"))
            spans.append(Span(position.token.text.replace("\n", "↵"), position.token.p))
        return spans


def _check_position(position: Position, guess: int | None, where: str) -> None:
    test, shown = position.test, {bar.id for bar in position.bars}
    require((test.guess if test else None) == guess, f"{where}.test is not of the round's guess")
    require((position.origin in ("kept", "replacement")) == bool(test), f"{where}.origin does not match its test")
    require(position.token.id in shown and (guess is None or guess in shown), f"{where}.bars lacks its own token")
    shares = [p for it in (*position.bars, position.others) for p in (it.p, it.q, it.overlap, it.residual)]
    check_probabilities([position.token.p, *shares], where)
    if test:
        require(test.q > 0, f"{where}.test is of a guess that the draft could not make")
        check_probabilities([test.p, test.q, test.dart, test.overlap], where)
