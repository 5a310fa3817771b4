"""The chart of an `accuracy` run."""

from collections.abc import Iterator

import plotly.graph_objects as go

from playground.runs.figures.digest import Cell, Table, share
from playground.runs.figures.frame import SHARE_AXIS, label, places, row_chart
from playground.runs.figures.look import BLUE, one_line
from playground.runs.figures.slide import Part
from playground.runs.kinds.accuracy.trace import AccuracyTrace
from playground.wording import percent


def intervals(trace: AccuracyTrace) -> go.Figure:
    decoders = trace.outputs
    points = go.Scatter(
        x=[it.accuracy for it in decoders],
        y=places(decoders),
        error_x={
            "array": [it.high - it.accuracy for it in decoders],
            "arrayminus": [it.accuracy - it.low for it in decoders],
        },
        mode="markers",
        marker={"color": BLUE, "size": 12},
        cliponaxis=False,
    )
    names = [label(it.label) for it in decoders]
    return row_chart("Accuracy, with its 95% interval", [points], names, 36, xaxis=SHARE_AXIS | {"title": "right"})


def slide(trace: AccuracyTrace) -> Iterator[Part]:
    rows: list[list[Cell]] = [
        [
            one_line(it.label),
            f"{it.right:,} of {it.answered:,}",
            share(it.accuracy),
            f"{percent(it.low)} to {percent(it.high)}",
        ]
        for it in trace.outputs
    ]
    yield Table("Accuracy", ("decoder", "right", "accuracy", "95% interval"), rows)
    yield from (it for it in trace.digest() if isinstance(it, Table) and it.title.startswith("Differences"))


CHARTS = {"intervals": intervals}
