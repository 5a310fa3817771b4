"""The chart of another server's response."""

import plotly.graph_objects as go

from playground.runs.figures.frame import SHARE_AXIS, chart, line_styles, places, step_axis, token_label
from playground.runs.kinds.response.trace import ResponseTrace


def probability(trace: ResponseTrace) -> go.Figure:
    lines = []
    for sequence, style in zip(range(len(trace.outputs)), line_styles(), strict=False):
        steps = [it for it in trace.steps if it.sequence == sequence]
        points = {"x": places(steps), "y": [it.p for it in steps], "hovertext": [token_label(it.token) for it in steps]}
        lines.append(go.Scatter(name=f"reply {sequence + 1}", mode="lines+markers", line=style, **points))
    axes = {"xaxis": step_axis(max(it.step for it in trace.steps) + 1, "token"), "yaxis": SHARE_AXIS}
    return chart("Each token's probability, as the server reported it", lines, **axes)


CHARTS = {"probability": probability}
