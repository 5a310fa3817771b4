"""The chart of a `decided` run."""

import plotly.graph_objects as go

from playground.runs.figures import frame
from playground.runs.figures.look import FADED
from playground.runs.kinds.decided.trace import DecidedTrace, named


def answers(trace: DecidedTrace) -> go.Figure:
    places, marks = [it.place for it in trace.points], []
    tokens = ["the start", *(frame.token_label(it.text) for it in trace.details.tokens)]
    by_answer = zip(*(it.shares for it in trace.points), strict=True)
    for shares, style in zip(by_answer, frame.line_styles(), strict=False):
        edge = [it.high for it in shares] + [it.low for it in reversed(shares)]
        band = {"fill": "toself", "fillcolor": style["color"], "opacity": 0.15, "line_width": 0, "hoverinfo": "skip"}
        marks.append(go.Scatter(x=places + places[::-1], y=edge, mode="lines", showlegend=False, **band))
        values = [it.votes / point.continuations for it, point in zip(shares, trace.points, strict=True)]
        words = {"name": frame.label(named(shares[0].answer)), "hovertext": [tokens[place] for place in places]}
        marks.append(go.Scatter(x=places, y=values, mode="lines+markers", line=style, **words))
    axes = {"xaxis": frame.step_axis(len(tokens), "after token"), "yaxis": {"title": "share"} | frame.SHARE_AXIS}
    figure = frame.chart("Each answer's share along the reply, with its 95% interval", marks, **axes)
    if (step := trace.outputs[0].step) is not None:
        figure.add_vrect(step, step + 1, line={"color": FADED, "dash": "dash"})
    return figure


CHARTS = {"answers": answers}
