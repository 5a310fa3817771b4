"""The chart of a `score` run."""

import plotly.graph_objects as go

from playground.runs.figures.digest import last_words
from playground.runs.figures.frame import (
    SHARE_AXIS,
    framed,
    heat_map,
    height_for,
    label,
    named_axis,
    places,
    probability_scale,
    row_axis,
    step_axis,
    token_label,
)
from playground.runs.figures.look import BLUE
from playground.runs.kinds.score.trace import ScoreTrace
from playground.wording import percent

MAX_NAMED_CONTEXTS = 60


def shares(trace: ScoreTrace) -> go.Figure:
    """Bars for one context, and a heat map for several."""
    title, names = "Each candidate's share", list(map(token_label, trace.request.candidates))
    values = [[row.probabilities[name] for name in trace.request.candidates] for row in trace.outputs]
    texts = [[label(percent(p)) for p in row] for row in values]
    if len(values) == 1:
        bars = go.Bar(x=values[0], y=places(names), text=texts[0], orientation="h", marker_color=BLUE)
        return framed(title, [bars], xaxis=SHARE_AXIS, yaxis=row_axis(names), height=height_for(len(names), 36))
    named = len(values) <= MAX_NAMED_CONTEXTS
    contexts = [label(last_words(trace.request.contexts[index])) for index in range(len(values))]
    return framed(
        title,
        [heat_map(values, texts, written=named).update(hovertemplate="%{text}<extra></extra>")],
        coloraxis=probability_scale("share"),
        xaxis=named_axis(names, showgrid=False),
        yaxis=row_axis(contexts) if named else step_axis(len(values), "context") | {"autorange": "reversed"},
        height=height_for(len(values)),
    )


CHARTS = {"shares": shares}
