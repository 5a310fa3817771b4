"""Charts of a `speculate` run."""

import plotly.graph_objects as go

from playground.runs.figures.frame import chart, places, step_axis
from playground.runs.figures.look import BLUE, INK, MODEL
from playground.runs.kinds.speculate.trace import SpeculateTrace


def rounds(trace: SpeculateTrace) -> go.Figure:
    kept = trace.outputs[0].kept
    parts = {
        "guesses kept": (kept, BLUE),
        "drawn by the target": ([len(it.positions) - n for it, n in zip(trace.steps, kept, strict=True)], INK),
        "guesses wasted": ([len(it.draft) - n for it, n in zip(trace.steps, kept, strict=True)], MODEL),
    }
    marks = [go.Bar(name=name, x=places(kept), y=y, marker_color=colour) for name, (y, colour) in parts.items()]
    axes = {"xaxis": step_axis(len(kept), "round"), "yaxis": {"title": "tokens", "dtick": 1}}
    return chart("What each round wrote and wasted", marks, barmode="stack", **axes)


def forecast(trace: SpeculateTrace) -> go.Figure:
    forecasts = trace.details.forecasts if trace.details else []
    measured = len(trace.outputs[0].token_ids) / len(trace.steps)
    marks = [
        go.Scatter(name="formula", x=[it.draft_tokens for it in forecasts], y=[it.tokens for it in forecasts]),
        go.Scatter(name="this run", x=[trace.request.draft_tokens], y=[measured], mode="markers", marker_size=12),
    ]
    axes = {"xaxis": {"title": "guesses a round", "dtick": 1}, "yaxis": {"title": "tokens", "rangemode": "tozero"}}
    return chart("Tokens for each check, by the length of the draft", marks, colorway=[BLUE, INK], **axes)


CHARTS = {"rounds": rounds, "forecast": forecast}
