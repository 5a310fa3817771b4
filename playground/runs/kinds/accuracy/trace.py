"""The trace of an `accuracy` run. A step is one decoder's reply to one question."""

from collections.abc import Iterator
from itertools import groupby
from typing import Any, ClassVar

from playground.runs.coherence import check_probabilities, require
from playground.runs.figures.csv_export import Row
from playground.runs.figures.digest import Block, Table
from playground.runs.figures.look import one_line, shortened
from playground.runs.kinds.accuracy.records import Accuracy, MarkedReply
from playground.runs.kinds.accuracy.request import AccuracyRequest
from playground.runs.kinds.accuracy.tally import finished_by_all
from playground.runs.trace import Trace
from playground.wording import count, percent


class AccuracyTrace(Trace):
    request: AccuracyRequest
    outputs: list[Accuracy]
    details: None = None
    steps: list[MarkedReply]

    PRINTS: ClassVar[str] = (
        "for decoder in trace.outputs:\n"
        '    print(f"{decoder.label}: {decoder.accuracy:.0%} ({decoder.low:.0%} to {decoder.high:.0%})")'
    )
    WORTH_KEEPING: ClassVar[bool] = True

    def check(self) -> None:
        labels, questions = self.request.runs.keys(), len(self.request.questions)
        require(len({(it.question, it.label) for it in self.steps}) == len(self.steps), "steps holds a reply twice")
        for index, reply in enumerate(self.steps):
            require(reply.label in labels, f"steps.{index}.label names no decoder")
            require(reply.question == index // len(labels) < questions, f"steps.{index}.question is out of order")
            require(reply.winner < len(reply.texts), f"steps.{index}.winner names no text")
        for index, it in enumerate(self.outputs):
            marks = [reply.right for reply in self.steps if reply.label == it.label][: it.answered]
            fits = marks and (it.answered, it.right) == (len(marks), sum(marks))
            require(bool(fits), f"outputs.{index} does not count its decoder's replies")
            chances = [p for pair in it.differences for p in (pair.p_value, pair.threshold)]
            check_probabilities([it.accuracy, it.low, it.high, *chances], f"outputs.{index}")

    def table(self) -> Iterator[Row]:
        """A row for each text, so a vote has several. Only the one that is the reply is marked."""
        yield "number", "question", "expected", "decoder", "seed", "text", "answer", "finish_reason", "right"
        for reply in finished_by_all(self.steps):
            asked = self.request.questions[reply.question]
            for index, it in enumerate(reply.texts):
                written = it.text, it.answer, it.finish_reason, reply.right if index == reply.winner else None
                yield reply.question + 1, asked.question, asked.answer, reply.label, reply.seed, *written

    def summary(self) -> Iterator[Row]:
        """A row for each decoder, with three columns for each earlier one."""
        own = "answered", "right", "accuracy", "low", "high", "texts", "cut_off"
        paired, rivals = ("wins", "losses", "p_value"), [it.label for it in self.outputs[:-1]]
        yield "decoder", *own, *(f"{name} against {rival}" for rival in rivals for name in paired)
        for it in self.outputs:
            cells = [getattr(pair, name) for pair in it.differences for name in paired]
            blanks = [None] * (len(rivals) * len(paired) - len(cells))
            yield it.label, *(getattr(it, name) for name in own), *cells, *blanks

    def digest(self) -> Iterator[Block]:
        yield self._grid()
        rows = [
            [
                one_line(it.label),
                f"{it.right:,} of {it.answered:,}",
                percent(it.accuracy),
                f"{percent(it.low)} to {percent(it.high)}",
                f"{it.cut_off:,} of {count(it.texts, 'text')}",
            ]
            for it in self.outputs
        ]
        yield Table("Accuracy", ("decoder", "right", "accuracy", "95% interval", "cut off"), rows)
        if pairs := [pair for it in self.outputs for pair in it.differences]:
            verdicts = {True: "more than noise", False: "could be noise"}
            rows = [[one_line(it.verdict), percent(it.p_value), verdicts[it.more_than_noise]] for it in pairs]
            title = f"Differences (more than noise if p is under {percent(pairs[0].threshold)})"
            yield Table(title, ("pair", "p", "verdict"), rows)

    def _grid(self) -> Table:
        labels, rows = list(self.request.runs), []
        for index, replies in groupby(self.steps, lambda reply: reply.question):
            asked, cells = self.request.questions[index], {it.label: _cell(it) for it in replies}
            words = shortened(one_line(asked.question), 48), shortened(one_line(asked.answer), 20)
            rows.append([str(index + 1), *words, *(cells.get(label, "") for label in labels)])
        return Table("The replies", ("no.", "question", "expected", *map(one_line, labels)), rows)

    def chosen(self) -> list[Any]:
        return [[[text.token_ids for text in reply.texts], reply.right] for reply in self.steps]


def _cell(reply: MarkedReply) -> str:
    cut = " (cut off)" if reply.texts[reply.winner].finish_reason == "length" else ""
    return f"{'right' if reply.right else 'wrong'}: {one_line(reply.gist)}{cut}"
