"""The chart of an `accuracy` run."""

import plotly.graph_objects as go

from playground.runs.figures.frame import SHARE_AXIS, label, places, row_chart
from playground.runs.figures.look import BLUE
from playground.runs.kinds.accuracy.trace import AccuracyTrace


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


CHARTS = {"intervals": intervals}
