"""The chart of a `weigh` run."""

import plotly.graph_objects as go

from playground.runs.figures.frame import SHARE_AXIS, framed, height_for, label, line_styles, places, row_axis
from playground.runs.kinds.weigh.trace import WeighTrace


def whole_texts(trace: WeighTrace) -> go.Figure:
    names = [label(it.text) for it in trace.outputs]
    sides = {"masking": [it.masked for it in trace.outputs], "conditioning": [it.conditioned for it in trace.outputs]}
    bars = [
        go.Bar(name=name, x=shares, y=places(names), orientation="h", marker_color=style["color"])
        for (name, shares), style in zip(sides.items(), line_styles(), strict=False)
    ]
    height = height_for(len(names), 44)
    return framed("The probabilities of whole texts", bars, xaxis=SHARE_AXIS, yaxis=row_axis(names), height=height)


CHARTS = {"odds": whole_texts}
