"""A run in a terminal. The result goes to standard output, and remarks on a written text to standard error."""

import os
from collections.abc import Callable, Iterable

from rich import box
from rich.console import Console
from rich.style import Style
from rich.table import Table as RichTable
from rich.text import Text

from playground.decoding.records.sampling import SampleStep
from playground.runs.figures.digest import Block, Cell, Paragraph, Span, Table, step_span
from playground.runs.figures.look import INK, LEGEND, UNLIKELY, harmless, tint
from playground.runs.trace import Step, Trace, headline

PIPE_WIDTH = 10_000
"""Nothing is wrapped for a pipe."""


class Screen(Console):
    """Takes no text as markup, and writes no escape code to a pipe or under NO_COLOR."""

    def __init__(self, *, stderr: bool = False) -> None:
        colours = None if os.environ.get("NO_COLOR") else "auto"
        super().__init__(stderr=stderr, markup=False, emoji=False, highlight=False, color_system=colours)  # type: ignore[arg-type]
        if not self.is_terminal:
            self.size = (PIPE_WIDTH, self.height)

    def on_broken_pipe(self) -> None:
        raise BrokenPipeError

    def write(self, spans: Iterable[Span], end: str = "") -> None:
        for span in spans:
            text = harmless(span.text)
            if self.color_system and span.p is not None:
                text = self._painted(text, _style(span.p) + Style(underline=span.p < UNLIKELY))
            self.file.write(text)  # straight to the file, since Rich would turn a tab into spaces
        self.file.write(end)
        self.file.flush()

    def _painted(self, text: str, style: Style) -> str:
        with self.capture() as painted:
            self.print(Text(text, style), end="", soft_wrap=True)
        return painted.get()

    def show(self, block: Block) -> None:
        match block:
            case Paragraph(title, spans):
                if title:
                    self.print(Text(harmless(title), "bold"))
                self.write(spans, end="\n")
            case Table():
                with self.capture() as drawn:
                    self.print(Text(harmless(block.title), "bold"), _table(block))
                self.file.write("".join(f"{line.rstrip()}\n" for line in drawn.get().split("\n")))
                self.file.flush()
            case str() if block:
                self.print(Text(harmless(block)), soft_wrap=True)


class Terminal:
    """`make_way` takes the progress bar off the screen."""

    def __init__(self, make_way: Callable[[], None]) -> None:
        self._out, self._err, self._make_way = Screen(), Screen(stderr=True), make_way
        self._steps: list[Step] = []
        self._streamed = self._reasoning = False

    def follow(self, event: Trace | Step) -> None:
        """Show a step at once, if it reads well alone."""
        if isinstance(event, Trace):
            self._head = event
        elif self._head.writes_one_text():
            self._stream(event)
        elif self._err.is_terminal:
            self._snapshot(event)

    def finish(self, trace: Trace) -> None:
        blocks = list(trace.digest())
        written = any(isinstance(block, Paragraph) for block in blocks)
        if self._streamed:
            self._out.write([], end="\n")
        for block in blocks:
            if not isinstance(block, Paragraph):
                (self._err if written else self._out).show(block)
            elif not self._streamed:
                self._out.show(block)
        if written and self._out.color_system:
            self._err.show(LEGEND)
        for remark in [*trace.notices, headline(trace)]:
            self._err.show(remark)

    def _stream(self, step: SampleStep) -> None:
        into_a_file = self._err.is_terminal and not self._out.is_terminal and self._out.file.seekable()
        if step.reasoning or not into_a_file:
            self._make_way()
        if step.reasoning:
            self._err.write([Span("" if self._reasoning else "Reasoning: "), Span(step.reasoning, step.choice.token.p)])
            self._reasoning = True
        if self._reasoning and (step.text or step.finish_reason):
            self._err.write([], end="\n\n")
            self._reasoning = False
        prompt = "" if self._streamed or self._head.source else self._head.request.prompt or ""
        self._out.write([Span(prompt), step_span(step)])
        self._streamed = True

    def _snapshot(self, step: Step) -> None:
        self._steps.append(step)
        if spans := self._head.snapshot(self._steps):
            self._make_way()
            self._err.write([Span(f"{len(self._steps):>3}  "), *spans], end="\n")


def _style(p: float | None) -> Style:
    return Style() if p is None else Style(color=INK, bgcolor=tint(p))


def _table(block: Table) -> RichTable:
    table = RichTable(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False)
    for name in block.header:
        table.add_column(Text(harmless(name)), overflow="fold")
    for row in block.rows:
        table.add_row(*map(_cell, row))
    return table


def _cell(cell: Cell) -> Text:
    text, p = Span(cell) if isinstance(cell, str) else cell
    return Text(harmless(text), _style(p))
