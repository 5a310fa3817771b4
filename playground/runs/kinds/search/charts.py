"""Charts of a `search` run."""

from collections import defaultdict
from collections.abc import Iterator

import plotly.graph_objects as go

from playground.decoding.search.records import Edge
from playground.runs.figures import frame
from playground.runs.figures.digest import last_words
from playground.runs.figures.look import BLUE, CUT, FADED, HIGH, LOW, MODEL, shortened
from playground.runs.figures.slide import Part, Slab, Widths
from playground.runs.kinds.search.trace import SearchTrace, on_texts

THINNEST = 0.001
ROWS = 6
LEGEND = f"Each row adds a token, up to {ROWS}. Strong blue ends a text, and the hatched part was not searched."

Ids = tuple[int, ...]


class _Layout:
    """Each prefix is as wide as its probability, and lies under its parent, likeliest first."""

    def __init__(self, trace: SearchTrace) -> None:
        self._children = defaultdict[Ids, dict[int, Edge]](dict)
        self._settled, self._all_settled = set[Ids](), trace.details.unsearched == 0
        paths = [text.tokens for _, text in trace.named_texts()]
        for step, prefix in zip(trace.steps, trace.prefixes(), strict=True):
            paths += [prefix, *([*prefix[:ROWS], edge] for edge in step.following)]
            self._settled |= {_ids(prefix)} if step.last else set()
        for path in paths:
            for size, edge in enumerate(path[:ROWS]):
                self._children[_ids(path[:size])][edge.id] = edge
        # An unfinished prefix needs a row under it, for its hatching.
        self._rows = min(ROWS, max(len(path) + (not path or not path[-1].ends) for path in paths))
        self.middles: dict[Ids, float] = {}
        self.slabs = [it for it in self._under((), 0, 1) if it.width >= THINNEST]

    def _under(self, ids: Ids, left: float, width: float) -> Iterator[Slab]:
        row, right = len(ids), left + width
        for edge in sorted(self._children[ids].values(), key=lambda edge: -edge.p):
            yield Slab(row, left, width * edge.p, edge.text, HIGH if edge.ends else LOW)
            self.middles[(*ids, edge.id)] = left + width * edge.p / 2
            if not edge.ends and row + 1 < self._rows:
                yield from self._under((*ids, edge.id), left, width * edge.p)
            left += width * edge.p
        settled = self._all_settled or ids in self._settled
        yield Slab(row, left, right - left, "", MODEL if settled else None, self._rows - row)


def _marks(trace: SearchTrace, layout: _Layout) -> list[tuple[float, str]]:
    first = "yours" if trace.request.decoder else "likeliest" if trace.details.proved else "best found"
    names = defaultdict[Ids, list[str]](list)
    for name, text in [(first, trace.outputs[0]), *((it.decoder, it.best) for it in trace.details.rivals)]:
        names[_ids(text.tokens)].append(name)
    return [(layout.middles[ids[:ROWS]], ", ".join(names[ids])) for ids in names if ids[:ROWS] in layout.middles]


def tree(trace: SearchTrace) -> go.Figure:
    slabs = (layout := _Layout(trace)).slabs
    mark = go.Bar(
        orientation="h",
        base=[it.left for it in slabs],
        x=[it.width for it in slabs],
        y=[it.row + (it.rows + 1) / 2 for it in slabs],
        width=[it.rows for it in slabs],
        text=[frame.token_label(it.token) for it in slabs],
        textposition="inside",
        insidetextanchor="middle",
        marker={"color": [it.colour or "white" for it in slabs], "line": {"color": MODEL, "width": 1}},
        marker_pattern={"shape": ["" if it.colour else "/" for it in slabs], "fgcolor": MODEL},
    )
    marks = _marks(trace, layout)
    places, names = [place for place, _ in marks], [name for _, name in marks]
    xaxis = {"tickvals": places, "ticktext": names, "ticks": "outside", "range": [0, 1], "showgrid": False}
    yaxis = frame.step_axis(ROWS, "token", autorange="reversed", showgrid=False)
    return frame.chart("Widths are probabilities", [mark], xaxis=xaxis, yaxis=yaxis, barmode="overlay")


def slide(trace: SearchTrace) -> Iterator[Part]:
    layout, prompt = _Layout(trace), shortened(last_words(trace.request.context), 40)
    yield Widths(f"After “{prompt}”, widths are probabilities", LEGEND, layout.slabs, _marks(trace, layout))
    yield trace.details.verdict
    yield next(iter(trace.digest()))


def texts(trace: SearchTrace) -> go.Figure:
    names, found = zip(*trace.named_texts(), strict=True)
    marks = [frame.horizontal_bars([it.probability for it in found], name="probability", marker_color=FADED)]
    if temperature := trace.request.text_temperature:
        on_tokens, least = [it.token_tempered for it in found], [min(it.tempered_bounds or [0]) for it in found]
        bounds = [frame.label(on_texts(it)) for it in found]
        marks += [
            frame.horizontal_bars(on_tokens, name=f"{temperature:g} on tokens", marker_color=CUT),
            frame.horizontal_bars(least, name=f"{temperature:g} on texts", text=bounds, marker_color=BLUE),
        ]
    labels = [f"{name}: {frame.label(it.text) or '(empty)'}" for name, it in zip(names, found, strict=True)]
    return frame.row_chart("Whole texts", marks, labels, 20 + 14 * len(marks), xaxis={"tickformat": ".3~%"})


def _ids(path: list[Edge]) -> Ids:
    return tuple(edge.id for edge in path)


CHARTS = {"tree": tree, "texts": texts}
