"""The chart of an `accuracy` run."""

import plotly.graph_objects as go

from playground.runs.figures.frame import SHARE_AXIS, framed, height_for, label, places, row_axis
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
    axes = {"xaxis": SHARE_AXIS | {"title": "right"}, "yaxis": row_axis([label(it.label) for it in decoders])}
    return framed("Accuracy, with its 95% interval", [points], height=height_for(len(decoders), 36), **axes)


CHARTS = {"intervals": intervals}
