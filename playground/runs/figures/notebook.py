"""A trace under a notebook's cell: static HTML, which a script swaps for the page's own view where scripts may run.

Its styles are inline, because GitHub and an untrusted notebook drop style sheets as well as scripts.
"""

import base64
import gzip
import html
import secrets
from collections.abc import Sequence

from playground.paths import ASSETS
from playground.runs.figures.digest import Block, Cell, Paragraph, Span, Table
from playground.runs.figures.look import INK, LEGEND, UNLIKELY, harmless, tint
from playground.wording import percent

MAX_ROWS = 50
MOST_STEPS = 4000
"""A longer run would add megabytes to the notebook's file."""
_CELL = "text-align:left;white-space:pre-wrap;padding:2px 8px;"


def with_replay(static: str, replay: str) -> str:
    name = f"playground-{secrets.token_hex(8)}"
    packed = base64.b64encode(gzip.compress(replay.encode(), compresslevel=3)).decode()
    script = (ASSETS / "notebook.js").read_text(encoding="utf-8")
    return f'<div id="{name}">{static}</div><script>{{\n{script}showReplay("{name}", "{packed}");\n}}</script>'


def notebook_html(headline: str, blocks: Sequence[Block], notices: Sequence[str]) -> str:
    legend = LEGEND if any(isinstance(block, Paragraph) for block in blocks) else ""
    body = "".join(map(_block, [*blocks, *notices, legend]))
    # Both classes keep MathJax from reading text between two dollar signs as a formula.
    return f'<div class="tex2jax_ignore mathjax_ignore"><p><b>{_text(headline)}</b></p>{body}</div>'


def _block(block: Block) -> str:
    match block:
        case Paragraph(title, spans):
            return f'{_title(title)}<p style="white-space:pre-wrap;line-height:1.8">{"".join(map(_token, spans))}</p>'
        case Table(title, header, rows):
            head = "".join(f'<th style="{_CELL}">{_text(name)}</th>' for name in header)
            body = "".join(f"<tr>{''.join(map(_cell, row))}</tr>" for row in rows[:MAX_ROWS])
            more = _block(f"And {len(rows) - MAX_ROWS:,} more rows.") if len(rows) > MAX_ROWS else ""
            return f"{_title(title)}<table><thead><tr>{head}</tr></thead><tbody>{body}</tbody></table>{more}"
    return f"<p>{_text(block)}</p>" if block else ""


def _title(title: str) -> str:
    return f"<p><b>{_text(title)}</b></p>" if title else ""


def _token(span: Span) -> str:
    if span.p is None or not span.text:
        return _text(span.text)
    style = _colours(span.p) + ";margin-right:1px"
    if span.p < UNLIKELY:
        style += ";text-decoration:underline"
    text = _text(span.text).replace("\n", "↵\n")
    return f'<span style="{style}" title="{_text(percent(span.p))}">{text}</span>'


def _cell(cell: Cell) -> str:
    text, p = Span(cell) if isinstance(cell, str) else cell
    return f'<td style="{_CELL}{"" if p is None else _colours(p)}">{_text(text)}</td>'


def _colours(p: float) -> str:
    return f"background:{tint(p)};color:{INK}"


def _text(text: str) -> str:
    return html.escape(harmless(text))
