"""The chart of a `tally` run."""

import plotly.graph_objects as go

from playground.runs.figures import frame
from playground.runs.figures.look import FADED
from playground.runs.kinds.tally.trace import MOST_SHOWN, TallyTrace, denoiser, setting


def tally(trace: TallyTrace) -> go.Figure:
    return _validity(trace) if trace.request.policies else _shares(trace)


def _shares(trace: TallyTrace) -> go.Figure:
    truth = {it.text: it.truth for output in trace.outputs for it in output.texts[:MOST_SHOWN]}
    marks = [frame.horizontal_bars(list(truth.values()), name="true probability", marker_color=FADED)]
    for output, style in zip(trace.outputs, frame.line_styles(), strict=False):
        shares = {it.text: it.runs / output.runs for it in output.texts}
        written = [shares.get(text, 0.0) for text in truth]
        marks.append(
            frame.horizontal_bars(written, name=f"written with the {denoiser(output)}", marker_color=style["color"])
        )
    names, axis = [frame.label(text) for text in truth], {"title": "share of the runs", "tickformat": ".1~%"}
    return frame.row_chart("What the decoder wrote, against the truth", marks, names, 44, xaxis=axis)


def _validity(trace: TallyTrace) -> go.Figure:
    marks = []
    for policy, style in zip(dict.fromkeys(it.policy for it in trace.steps), frame.line_styles(), strict=False):
        own = [it for it in trace.steps if it.policy == policy]
        points = {"x": [it.passes for it in own], "y": [it.valid / it.runs for it in own]}
        texts = [frame.label(setting(it)) for it in own]
        marks.append(go.Scatter(name=frame.label(policy), mode="lines+markers", line=style, hovertext=texts, **points))
    axes = {
        "xaxis": {"title": "passes for one text", "rangemode": "tozero"},
        "yaxis": {"title": "valid texts"} | frame.SHARE_AXIS,
    }
    figure = frame.chart("Valid texts against passes", marks, **axes)
    return figure.update_layout(legend={"orientation": "v", "x": 1.02, "xanchor": "left", "yanchor": "top"})


CHARTS = {"tally": tally}
