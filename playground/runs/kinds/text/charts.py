"""A given text has the same charts as a written one, and one more if two models read it."""

import plotly.graph_objects as go

from playground.runs.figures import frame
from playground.runs.figures.look import BLUE, CUT, MODEL
from playground.runs.kinds.sample import charts
from playground.runs.kinds.text.trace import TextTrace
from playground.runs.kinds.text.verdict import FLIPS

_LOOKS = {None: (MODEL, ""), "near_tie": (BLUE, "/"), "change_of_mind": (CUT, "")}


def divergence(trace: TextTrace) -> go.Figure | None:
    if not (compared := trace.divergences()):
        return None
    names = [frame.token_label(it.token.text) for it in compared]
    marks = [
        go.Bar(
            name=FLIPS[flip] or "same favourite",
            x=frame.places(compared),
            y=[it.kl if it.flip == flip else None for it in compared],
            hovertext=names,
            marker={"color": colour, "pattern_shape": pattern},
        )
        for flip, (colour, pattern) in _LOOKS.items()
    ]
    few = len(names) <= charts.MAX_NAMED_STEPS
    steps = frame.named_axis(names, tickangle=-60) if few else frame.step_axis(len(names), "token")
    axis = {"title": "KL divergence, in nats"}
    return frame.chart("How far apart the two models are", marks, barmode="overlay", xaxis=steps, yaxis=axis)


CHARTS = {"divergence": divergence, **charts.CHARTS}
