"""The chart of a `weigh` run."""

import plotly.graph_objects as go

from playground.runs.figures.frame import SHARE_AXIS, horizontal_bars, label, line_styles, row_chart
from playground.runs.kinds.weigh.trace import WeighTrace


def whole_texts(trace: WeighTrace) -> go.Figure:
    names = [label(it.text) for it in trace.outputs]
    sides = {"masking": [it.masked for it in trace.outputs], "conditioning": [it.conditioned for it in trace.outputs]}
    bars = [
        horizontal_bars(shares, name=name, marker_color=style["color"])
        for (name, shares), style in zip(sides.items(), line_styles(), strict=False)
    ]
    return row_chart("The probabilities of whole texts", bars, names, 44, xaxis=SHARE_AXIS)


CHARTS = {"odds": whole_texts}
