"""A trace as an SVG picture for a slide. Every character has the same width, so no font has to be measured."""

import html
import itertools
import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Literal

from rich.cells import cell_len, chop_cells

from playground.runs.figures.digest import Block, Cell, Paragraph, Span, Table
from playground.runs.figures.look import BLUE, FADED, HIGH, INK, MODEL, harmless, shortened, tint, visible
from playground.wording import count, percent

COLUMNS, ROWS = 80, 16  # characters, in about the shape of a slide
COLUMN, ROW, MARGIN = 12, 32, 24  # pixels, for a 20-pixel font
BAR, NUMBER = 12, 8  # columns, for a probability of 1 and for the number before it
SMALL = 0.7  # of the font's size, for the number under a token
TABLE_ROWS, GIVEN_CHARACTERS = 12, 160
_BOLD, _FADED, _NOTE = 'font-weight="bold"', f'fill="{FADED}"', f'font-size="{20 * SMALL:g}"'


@dataclass(frozen=True)
class Box:
    """A token with a number under it, at a place in a `Diagram`."""

    column: int
    row: int
    token: str
    note: str
    colour: str
    look: Literal["plain", "framed", "struck"] = "plain"
    parent: int | None = None
    """The row, in the column before, to which a line joins it."""


@dataclass(frozen=True)
class Diagram:
    title: str
    legend: str
    boxes: Sequence[Box]
    row_names: Sequence[str] = ()


@dataclass(frozen=True)
class Slab:
    """A box of `Widths`. Its place and width are shares of the picture's width. One with no colour is hatched."""

    row: int
    left: float
    width: float
    token: str
    colour: str | None
    rows: int = 1


@dataclass(frozen=True)
class Widths:
    """A tree that grows downwards, and whose widths are probabilities."""

    title: str
    legend: str
    slabs: Sequence[Slab]
    marks: Sequence[tuple[float, str]]


Part = Block | Diagram | Widths
_HATCH = (
    '<pattern id="hatch" width="8" height="8" patternUnits="userSpaceOnUse" patternTransform="rotate(45)">'
    f'<path d="M1 0V8" stroke="{MODEL}" stroke-width="2"/></pattern>'
)


def slide_svg(parts: Iterable[Part], footnotes: Iterable[str]) -> str:
    """The first part is the main one. The others follow while there is room."""
    slide = _Slide()
    for part in filter(None, parts):
        if slide.row > ROWS:
            slide.words("The rest of the run is left out.", _FADED)
            break
        if isinstance(part, str):
            slide.words(part)
        else:
            slide.words(part.title, _BOLD)
        match part:
            case Paragraph(_, spans):
                slide.tokens(spans)
            case Table(_, header, rows):
                slide.table(header, rows[:TABLE_ROWS])
                slide.words(f"And {count(len(rows) - TABLE_ROWS, 'more row')}." if rows[TABLE_ROWS:] else "", _FADED)
            case Diagram():
                slide.diagram(part)
            case Widths():
                slide.widths(part)
        slide.row += 0.5
    for note in footnotes:
        slide.words(note, f"{_FADED} {_NOTE}", SMALL)
    return slide.svg()


def first_of(shown: int, total: int, noun: str) -> str:
    """For a title, if only the start of a run fits."""
    return f", first {shown} of {count(total, noun)}" if total > shown else ""


class _Slide:
    """It is filled from the top. Places are in columns and rows of characters."""

    def __init__(self) -> None:
        self.row, self._width, self._shapes = 0.0, float(COLUMNS), list[str]()

    def words(self, text: str, style: str = "", size: float = 1) -> None:
        lines = [""]
        for word, _ in _pieces([Span(text)]):
            if cell_len(lines[-1] + word) * size > self._width:
                lines.append("")
            lines[-1] += word
        for line in filter(None, lines):
            self._text(0, self.row, line, style)
            self.row += size

    def tokens(self, spans: Sequence[Span]) -> None:
        """A token is a tinted box, with its probability under it. Of a long prompt only the end is shown."""
        if len(spans) > 1 and spans[0].p is None and len(spans[0].text) > GIVEN_CHARACTERS:
            spans = [Span("…" + spans[0].text[-GIVEN_CHARACTERS:]), *spans[1:]]
        column, height, top = 0.0, 1.0, self.row
        for text, p in _pieces(spans):
            width = cell_len(text) if p is None else max(cell_len(text), SMALL * len(percent(p))) + 0.6
            if column and column + width > COLUMNS:
                column, height, self.row = 0, 1, self.row + height
                if self.row > top + ROWS:
                    return self.words("The rest of the text is left out.", _FADED)
            if p is not None:
                height = 1.8
                self._box(column, self.row, width - 0.3, tint(p))
                self._text(column, self.row + 0.7, percent(p), f"{_FADED} {_NOTE}")
            self._text(column, self.row, text)
            column = COLUMNS + 1 if text.endswith("↵") else column + width
        self.row += height

    def table(self, header: Sequence[str], rows: Sequence[Sequence[Cell]]) -> None:
        """A probability is also drawn as a bar. A column with nothing in it is left out."""
        cells = [[Span(it) if isinstance(it, str) else it for it in row] for row in (header, *rows)]
        cells = [[Span(shortened(harmless(text), COLUMNS), p) for text, p in row] for row in cells]
        columns = [it for it in zip(*cells, strict=False) if any(text for text, _ in it[1:])]
        left = 0
        for column in columns:
            number = max([NUMBER, *(cell_len(text) + 1 for text, p in column if p is not None)])
            for at, (text, p) in enumerate(column):
                self._text(left, self.row + at, text, "" if at else _FADED)
                if p is not None:
                    self._box(left + number, self.row + at, BAR, tint(0))
                    self._box(left + number, self.row + at, BAR * p, HIGH)
            left += max(cell_len(text) if p is None else number + BAR for text, p in column) + 2
        self._width, self.row = max(self._width, left), self.row + len(cells)

    def diagram(self, diagram: Diagram) -> None:
        gap, height = 3 if any(it.parent is not None for it in diagram.boxes) else 0.5, 1.75
        labels = {it: shortened(visible(it.token), 16) for it in diagram.boxes}
        widths = [0.0] * (1 + max((it.column for it in labels), default=0))
        for it, label in labels.items():
            widths[it.column] = max(widths[it.column], cell_len(label) + 1, SMALL * len(it.note) + 1)
        names = max((cell_len(it) + 1 for it in diagram.row_names), default=0)
        lefts = list(itertools.accumulate((it + gap for it in widths), initial=float(names)))
        framed = {(it.column, it.row) for it in labels if it.look == "framed"}
        for row, name in enumerate(diagram.row_names):
            self._text(0, self.row + row * height + 0.3, name, _FADED)
        for it, label in labels.items():
            left, top = lefts[it.column], self.row + it.row * height
            if it.parent is not None:
                bold = it.look == "framed" and (it.column - 1, it.parent) in framed
                self._line(left - gap, self.row + it.parent * height + 0.8, left, top + 0.8, bold)
            outline = f'stroke="{INK}" stroke-width="2"' if it.look == "framed" else f'stroke="{MODEL}"'
            self._box(left, top, widths[it.column], it.colour, height - 0.05, outline)
            struck = it.look == "struck"
            self._text(left + 0.5, top, label, f'{_FADED} text-decoration="line-through"' if struck else "")
            self._text(left + 0.5, top + 0.65, it.note, f"{_NOTE} {_FADED if struck else ''}")
        self._width = max(self._width, lefts[-1] - gap)
        self.row += height * (1 + max((it.row for it in labels), default=0))
        self.words(diagram.legend, f"{_FADED} {_NOTE}", SMALL)

    def widths(self, tree: Widths) -> None:
        self._shapes.append(_HATCH)
        for it in tree.slabs:
            left, width, row = it.left * COLUMNS, it.width * COLUMNS, self.row + it.row
            self._box(left, row, width, it.colour or "url(#hatch)", it.rows, f'stroke="{MODEL}"')
            label = visible(it.token)
            self._text(left + 0.2, row, label if SMALL * cell_len(label) + 0.3 < width else "", _NOTE)
        bottom = self.row = self.row + max(it.row + it.rows for it in tree.slabs)
        for place, label in tree.marks:
            at = place * COLUMNS
            self._line(at, bottom, at, self.row + SMALL, bold=False)
            self._text(at + 0.3 if place < 0.5 else at - 0.3 - SMALL * len(label), self.row, label, f"{_BOLD} {_NOTE}")
            self.row += SMALL
        self.words(tree.legend, f"{_FADED} {_NOTE}", SMALL)

    def svg(self) -> str:
        width, height = round(self._width * COLUMN) + 2 * MARGIN, round(self.row * ROW) + 2 * MARGIN
        return (
            f'<svg xmlns="http://www.w3.org/2000/svg" width="{width}" height="{height}" viewBox="0 0 {width} {height}" '
            f'font-family="Menlo, DejaVu Sans Mono, Courier New, monospace" font-size="20" fill="{INK}">'
            f'<rect width="100%" height="100%" fill="white"/>'
            f'<g transform="translate({MARGIN} {MARGIN})">{"".join(self._shapes)}</g></svg>\n'
        )

    def _box(self, column: float, row: float, width: float, colour: str, height: float = 1, style: str = "") -> None:
        place = f'x="{column * COLUMN:.1f}" y="{row * ROW:.0f}" width="{width * COLUMN:.1f}"'
        self._shapes.append(f'<rect {place} height="{height * ROW - 4:.0f}" rx="3" fill="{colour}" {style}/>')

    def _line(self, x1: float, y1: float, x2: float, y2: float, bold: bool) -> None:
        path = f"M{x1 * COLUMN:.0f} {y1 * ROW:.0f}L{x2 * COLUMN:.0f} {y2 * ROW:.0f}"
        self._shapes.append(f'<path d="{path}" stroke="{BLUE if bold else FADED}" stroke-width="{4 if bold else 1}"/>')

    def _text(self, column: float, row: float, text: str, style: str = "") -> None:
        legal = re.sub("[\ufffe\uffff]", "\ufffd", text)  # XML forbids these two
        place = f'x="{column * COLUMN:.1f}" y="{row * ROW + 21:.0f}"'
        if legal:
            self._shapes.append(f'<text {place} xml:space="preserve" {style}>{html.escape(legal)}</text>')


def _pieces(spans: Sequence[Span]) -> Iterator[Span]:
    """What stays together on a line: a token, or a word of given text."""
    for text, p in spans:
        shown = harmless(text).replace("\n", "↵").replace("\t", "⇥")
        for word in re.findall(r"[^ ↵]*[ ↵]|[^ ↵]+", shown) if p is None else [shown] if shown else []:
            yield from (Span(part, p) for part in chop_cells(word, COLUMNS))
