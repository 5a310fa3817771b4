"""The chart of a `prevent` run."""

import plotly.graph_objects as go

from playground.runs.figures.frame import chart, places, step_axis, token_label
from playground.runs.figures.look import BLUE
from playground.runs.kinds.prevent.trace import PreventTrace


def ranks(trace: PreventTrace) -> go.Figure:
    values = [next((it.surely + 1 for it in step.thresholds if it.knob == "top_k"), None) for step in trace.steps]
    labels = [token_label(step.token.text) for step in trace.steps]
    points = go.Scatter(x=places(values), y=values, hovertext=labels, mode="markers", marker_color=BLUE)
    axes = {"xaxis": step_axis(len(values), "token"), "yaxis": {"title": "rank", "type": "log"}}
    return chart("Each token's rank when it reaches top-k", [points], **axes)


CHARTS = {"ranks": ranks}
