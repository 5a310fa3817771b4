"""What `Trace.digest` is made of: tinted paragraphs and small tables. The terminal and the notebook both show them."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

from playground.decoding.records.base import ConstrainedOutput, Loop
from playground.decoding.records.sampling import SampleStep
from playground.runs.figures.look import one_line
from playground.runs.requests import Message
from playground.wording import percent

ENDINGS = {"stop": "", "length": "cut off", "cancelled": "stopped", "blocked": "blocked"}


class Span(NamedTuple):
    text: str
    p: float | None = None
    """None for text that was given rather than chosen."""


Cell = str | Span


@dataclass
class Paragraph:
    title: str
    spans: list[Span]


@dataclass
class Table:
    title: str
    header: Sequence[str]
    rows: Sequence[Sequence[Cell]]


Block = Paragraph | Table | str
"""A string is a remark."""


def step_span(step: SampleStep) -> Span:
    return Span(step.text, step.choice.token.p)


def last_words(context: str | list[Message]) -> str:
    return context if isinstance(context, str) else context[-1].content


def in_quotes(text: str) -> str:
    return f'"{one_line(text)}"'


def share(p: float) -> Span:
    return Span(percent(p), p)


def two_decimals(value: float | None) -> str:
    return "" if value is None else f"{value:,.2f}"


def validity(output: ConstrainedOutput) -> str:
    why = f" ({output.why_invalid})" if output.why_invalid else ""
    return "valid" if output.valid else f"not valid{why}"


def loop_words(loop: Loop, tokens: int) -> str:
    return f"loop from token {loop.start + 1} to {loop.end or tokens}, period {loop.period}"
