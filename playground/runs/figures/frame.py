"""What every chart shares: its frame, its axes, and labels that stay text. Steps and ranks count from 1."""

import html
import itertools
from collections.abc import Iterator, Sequence
from typing import Any

import plotly.graph_objects as go

from playground.runs.figures.look import BLUE, HIGH, INK, LOW, harmless, shortened, visible

SHARE_AXIS = {"range": [0, 1.02], "tickformat": ".0%"}
_COLOURS = (BLUE, "#009e73", "#cc79a7", INK, "#56b4e9", "#e69f00")  # after Okabe and Ito
_DASHES = ("solid", "dash", "dot", "dashdot", "longdash")


def label(text: str, most: int = 60) -> str:
    """Plotly reads tags and entities in a label, and in a notebook it reads $...$ as a formula."""
    plain = shortened(harmless(text).replace("\n", "↵"), most)
    return html.escape(plain, quote=False).replace("$", "&#36;")


def token_label(token: str) -> str:
    return label(visible(token), 24)


def chart(title: str, marks: Sequence[Any], **layout: Any) -> go.Figure:
    figure = go.Figure(list(marks), {"template": "plotly_white", "height": 420, "font": {"size": 14, "color": INK}})
    legend = {"orientation": "h", "x": 1, "xanchor": "right", "y": 1, "yanchor": "bottom"}
    return figure.update_layout(title=title, legend=legend, margin={"t": 90, "r": 30}).update_layout(**layout)


def row_chart(title: str, marks: Sequence[Any], names: Sequence[str], row_height: int, **layout: Any) -> go.Figure:
    """A chart with a named row for each item, the first at the top."""
    return chart(title, marks, yaxis=row_axis(names), height=height_for(len(names), row_height), **layout)


def named_axis(names: Sequence[str], **options: Any) -> dict[str, Any]:
    """Places 1, 2, 3 and so on. As categories, two tokens that are spelt alike would share one place."""
    return {"tickvals": places(names), "ticktext": list(names), "automargin": True, "zeroline": False} | options


def row_axis(names: Sequence[str]) -> dict[str, Any]:
    return named_axis(names, range=[len(names) + 0.6, 0.4], showgrid=False)


def step_axis(steps: int, title: str = "step", **options: Any) -> dict[str, Any]:
    return {"title": title, "dtick": 1 if steps <= 20 else None, "zeroline": False} | options


def places(items: Sequence[object]) -> list[int]:
    return list(range(1, len(items) + 1))


def height_for(rows: int, each: int = 28) -> int:
    return min(max(300, 170 + each * rows), 2400)


def horizontal_bars(values: Sequence[float | None], **style: Any) -> go.Bar:
    return go.Bar(x=values, y=places(values), orientation="h", **style)


def line_styles() -> Iterator[dict[str, str]]:
    """Dashes as well as colours tell the lines apart."""
    return ({"color": c, "dash": d} for c, d in zip(itertools.cycle(_COLOURS), itertools.cycle(_DASHES), strict=False))


def probability_scale(title: str) -> dict[str, Any]:
    colorbar = {"title": {"text": title, "side": "right"}, "tickformat": ".0%", "thickness": 14}
    return {"colorscale": [[0, LOW], [1, HIGH]], "cmin": 0, "cmax": 1, "colorbar": colorbar}


def heat_map(values: Sequence[Sequence[float | None]], texts: Sequence[Sequence[str]], *, written: bool) -> go.Heatmap:
    return go.Heatmap(
        z=values,
        text=texts,
        x0=1,
        y0=1,
        xgap=1,
        ygap=1,
        coloraxis="coloraxis",
        texttemplate="%{text}" if written else None,
        hovertemplate="%{text}: %{z:.3~%}<extra></extra>",
        hoverongaps=False,
    )
