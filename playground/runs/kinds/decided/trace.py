"""The trace of a `decided` run."""

from collections.abc import Iterator, Sequence
from typing import Any, ClassVar

from playground.decoding.records.base import Token, TokenProbability
from playground.runs.coherence import check_probabilities, require
from playground.runs.figures.csv_export import Row
from playground.runs.figures.digest import Block, Cell, Paragraph, Span, Table, in_quotes, last_words, share
from playground.runs.figures.look import shortened
from playground.runs.kinds.decided.records import AnswerShare, Batch, Decision, Point, StudiedReply, TokenPath
from playground.runs.kinds.decided.request import DecidedRequest
from playground.runs.trace import Trace
from playground.wording import percent


class DecidedTrace(Trace):
    request: DecidedRequest
    outputs: list[Decision]
    details: StudiedReply
    steps: list[Batch]

    PRINTS: ClassVar[str] = "print(trace.outputs[0].verdict)"
    WORTH_KEEPING: ClassVar[bool] = True

    @property
    def points(self) -> list[Point]:
        return self.steps[-1].points if self.steps else []

    def check(self) -> None:
        tokens = len(self.details.tokens)
        check_probabilities((it.p for it in self.details.tokens), "details")
        require(len(self.outputs) <= 1, "outputs has more than one entry")
        for index, step in enumerate(self.steps):
            require(all(0 <= it.place <= tokens for it in step.points), f"steps.{index} names a missing token")
            answers = {tuple(share.answer for share in it.shares) for it in step.points}
            require(len(answers) <= 1 and () not in answers, f"steps.{index} does not have each answer at each point")
            _check_shares(step.points, f"steps.{index}")
        for output in self.outputs:
            require(output.points == self.points, "outputs does not hold the last step's points")
            require(output.step is None or 0 <= output.step < tokens, "outputs names a missing token")
            require((output.step is None) == (not output.paths), "outputs has paths only if it names a token")
            _check_shares(output.paths, "outputs")

    def table(self) -> Iterator[Row]:
        """A row for each answer at each place, and then for each answer after each rival."""
        yield "place", "token_id", "token", "rival", "answer", "votes", "continuations", "share", "low", "high"
        for point in self.points:
            token = self.details.tokens[point.place - 1] if point.place else None
            yield from _rows((point.place, *_token_cells(token), False), point)
        for output in self.outputs:
            for path in output.paths[1:]:
                yield from _rows(((output.step or 0) + 1, *_token_cells(path.token), True), path)

    def digest(self) -> Iterator[Block]:
        if asked := last_words(self.request.context):
            yield Paragraph("Prompt", [Span(asked)])
        yield Paragraph("Reply", [Span(it.text, it.p) for it in self.details.tokens])
        yield from (output.verdict for output in self.outputs)
        if self.points:
            first, *others = (named(it.answer) for it in self.points[0].shares)
            header = ("after token", "", "texts", first, "95% interval", *others)
            yield Table("Each answer's share", header, list(map(self._point_row, self.points)))
        for output in self.outputs:
            if output.step is not None:
                title = f"Where each choice for token {output.step + 1} leads"
                yield Table(title, ("token", "texts", "answers"), list(map(_path_row, output.paths)))

    def _point_row(self, point: Point) -> list[Cell]:
        token = in_quotes(self.details.tokens[point.place - 1].text) if point.place else ""
        first, *others = (share(it.votes / point.continuations) for it in point.shares)
        ends = f"{percent(point.shares[0].low)} to {percent(point.shares[0].high)}"
        return [str(point.place), token, str(point.continuations), first, ends, *others]

    def chosen(self) -> list[Any]:
        answers = [it.answer for step in self.steps for it in step.continuations]
        return [answers, [output.step for output in self.outputs]]


def named(answer: str | None) -> str:
    return "no answer" if answer is None else in_quotes(shortened(answer, 24))


def _check_shares(groups: Sequence[Point | TokenPath], where: str) -> None:
    for group in groups:
        fits = group.continuations > 0 and all(0 <= it.votes <= group.continuations for it in group.shares)
        require(fits and group.continuations < 10**6, f"{where} has votes that do not fit its continuations")
        check_probabilities((end for it in group.shares for end in (it.low, it.high)), where)


def _token_cells(token: Token | TokenProbability | None) -> Row:
    return (token.id, token.text) if token else (None, None)


def _rows(start: Row, group: Point | TokenPath) -> Iterator[Row]:
    for it in group.shares:
        yield *start, it.answer, it.votes, group.continuations, it.votes / group.continuations, it.low, it.high


def _path_row(path: TokenPath) -> list[Cell]:
    def in_words(it: AnswerShare) -> str:
        return f"{named(it.answer)} {percent(it.votes / path.continuations)}"

    token = in_quotes(path.token.text) if path.token else "all others"
    return [token, str(path.continuations), ", ".join(map(in_words, path.shares))]
