"""The chart of a `score` run."""

import plotly.graph_objects as go

from playground.runs.figures import frame
from playground.runs.figures.digest import last_words
from playground.runs.figures.look import BLUE
from playground.runs.kinds.score.trace import ScoreTrace
from playground.wording import percent

MAX_NAMED_CONTEXTS = 60


def shares(trace: ScoreTrace) -> go.Figure:
    """Bars for one context, and a heat map for several."""
    title, names = "Each candidate's share", list(map(frame.token_label, trace.request.candidates))
    values = [[row.probabilities[name] for name in trace.request.candidates] for row in trace.outputs]
    texts = [[frame.label(percent(p)) for p in row] for row in values]
    if len(values) == 1:
        bars = frame.horizontal_bars(values[0], text=texts[0], marker_color=BLUE)
        return frame.row_chart(title, [bars], names, 36, xaxis=frame.SHARE_AXIS)
    named = len(values) <= MAX_NAMED_CONTEXTS
    contexts = [frame.label(last_words(trace.request.contexts[index])) for index in range(len(values))]
    return frame.chart(
        title,
        [frame.heat_map(values, texts, written=named).update(hovertemplate="%{text}<extra></extra>")],
        coloraxis=frame.probability_scale("share"),
        xaxis=frame.named_axis(names, showgrid=False),
        yaxis=frame.row_axis(contexts) if named else frame.step_axis(len(values), "context", autorange="reversed"),
        height=frame.height_for(len(values)),
    )


CHARTS = {"shares": shares}
