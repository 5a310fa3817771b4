"""A trace's digest as an SVG picture for a slide. Every character has the same width, so no font has to be measured."""

import html
import re
from collections.abc import Iterable, Iterator, Sequence

from rich.cells import cell_len, chop_cells

from playground.runs.figures.digest import Block, Cell, Paragraph, Span, Table
from playground.runs.figures.look import FADED, HIGH, INK, harmless, shortened, tint
from playground.runs.figures.notebook import MAX_ROWS
from playground.wording import percent

COLUMNS = 80
COLUMN, ROW, MARGIN = 12, 32, 24  # pixels, for a 20-pixel font
BAR = 16  # columns, for a probability of 1


def slide_svg(headline: str, blocks: Iterable[Block]) -> str:
    slide = _Slide()
    for block in blocks:
        match block:
            case Paragraph(title, spans):
                slide.words(title, 'font-weight="bold"')
                slide.tokens(spans)
            case Table(title, header, rows):
                slide.words(title, 'font-weight="bold"')
                slide.table(header, rows[:MAX_ROWS])
                slide.words(f"And {len(rows) - MAX_ROWS:,} more rows." if len(rows) > MAX_ROWS else "")
            case str():
                slide.words(block)
        slide.row += 0.5
    slide.words(headline, f'fill="{FADED}"')
    return slide.svg()


class _Slide:
    """It is filled from the top. Places are in columns and rows of characters."""

    def __init__(self) -> None:
        self.row, self._width, self._shapes = 0.0, COLUMNS, list[str]()

    def words(self, text: str, style: str = "") -> None:
        if text:
            self.tokens([Span(text)], style)

    def tokens(self, spans: Sequence[Span], style: str = "") -> None:
        """A token is a tinted box, with its probability under it."""
        column, tall = 0.0, any(it.p is not None for it in spans)
        height = 1.75 if tall else 1
        for text, p in _pieces(spans):
            width = cell_len(text) if p is None else max(cell_len(text), 0.7 * len(percent(p))) + 0.25
            if column and column + width > COLUMNS:
                column, self.row = 0, self.row + height
            if p is not None:
                self._box(column, width - 0.25, tint(p))
                self._text(column, percent(p), f'font-size="13" fill="{FADED}" dy="24"')
            self._text(column, text, style)
            column = COLUMNS + 1 if text.endswith("↵") else column + width
        self.row += height

    def table(self, header: Sequence[str], rows: Sequence[Sequence[Cell]]) -> None:
        """A probability is also drawn as a bar."""
        cells = [[Span(it) if isinstance(it, str) else it for it in row] for row in (header, *rows)]
        cells = [[Span(shortened(harmless(text), COLUMNS), p) for text, p in row] for row in cells]
        columns = zip(*cells, strict=False)
        widths = [max(max(cell_len(text), 0 if p is None else BAR) for text, p in it) + 2 for it in columns]
        self._width = max(self._width, sum(widths))
        for row in cells:
            for at, (text, p) in enumerate(row):
                if p is not None:
                    self._box(sum(widths[:at]), BAR, tint(0))
                    self._box(sum(widths[:at]), BAR * p, HIGH)
                self._text(sum(widths[:at]), text, f'fill="{FADED}"' if row is cells[0] else "")
            self.row += 1

    def svg(self) -> str:
        width, height = self._width * COLUMN + 2 * MARGIN, round(self.row * ROW) + 2 * MARGIN
        return (
            f'<svg xmlns="http://www.w3.org/2000/svg" width="{width}" height="{height}" viewBox="0 0 {width} {height}" '
            f'font-family="Menlo, Consolas, monospace" font-size="20" fill="{INK}">'
            f'<rect width="100%" height="100%" fill="white"/>'
            f'<g transform="translate({MARGIN} {MARGIN})">{"".join(self._shapes)}</g></svg>\n'
        )

    def _box(self, column: float, width: float, colour: str) -> None:
        place = f'x="{column * COLUMN:.1f}" y="{self.row * ROW:.0f}" width="{width * COLUMN:.1f}" height="{ROW - 4}"'
        self._shapes.append(f'<rect {place} rx="3" fill="{colour}"/>')

    def _text(self, column: float, text: str, style: str) -> None:
        legal = re.sub("[\ufffe\uffff]", "\ufffd", text)  # XML forbids these two
        place = f'x="{column * COLUMN:.1f}" y="{self.row * ROW + 21:.0f}"'
        self._shapes.append(f'<text {place} xml:space="preserve" {style}>{html.escape(legal)}</text>')


def _pieces(spans: Sequence[Span]) -> Iterator[Span]:
    """What stays together on a line: a token, or a word of given text."""
    for text, p in spans:
        shown = harmless(text).replace("\n", "↵").replace("\t", "⇥")
        for word in re.findall(r"[^ ↵]*[ ↵]|[^ ↵]+", shown) if p is None else [shown] if shown else []:
            yield from (Span(part, p) for part in chop_cells(word, COLUMNS))
