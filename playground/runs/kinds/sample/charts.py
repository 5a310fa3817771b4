"""Charts of a `sample` or `text` run, step by step."""

from collections.abc import Callable

import plotly.graph_objects as go

from playground.decoding.records.sampling import Choice
from playground.runs.figures.frame import (
    SHARE_AXIS,
    framed,
    heat_map,
    height_for,
    line_styles,
    named_axis,
    places,
    probability_scale,
    row_axis,
    step_axis,
    token_label,
)
from playground.runs.figures.look import BLUE, MODEL
from playground.runs.kinds.sample.trace import SequencesTrace

MAX_NAMED_STEPS = 60


def probability(trace: SequencesTrace) -> go.Figure:
    title, texts = "The probability of each token", _texts(trace)
    longest = max(map(len, texts))
    if len(texts) > 1:
        values = [[it.token.p for it in text] + [None] * (longest - len(text)) for text in texts]
        mark = heat_map(values, [_names(text) + [""] * (longest - len(text)) for text in texts], written=longest <= 16)
        rows = row_axis([f"text {place}" for place in places(texts)])
        layout = {"coloraxis": probability_scale("model"), "height": height_for(len(texts), 36)}
        return framed(title, [mark], xaxis=step_axis(longest), yaxis=rows, **layout)
    [text] = texts
    shared = {"x": places(text), "hovertext": _names(text), "hovertemplate": "%{hovertext}: %{y:.3~%}"}
    marks = [
        go.Bar(name="model", y=[it.token.p for it in text], marker_color=MODEL, width=0.85, **shared),
        go.Bar(name="after the knobs", y=[it.token.final for it in text], marker_color=BLUE, width=0.4, **shared),
    ]
    steps = named_axis(_names(text), tickangle=-60) if longest <= MAX_NAMED_STEPS else step_axis(longest)
    return framed(title, marks, barmode="overlay", xaxis=steps, yaxis=SHARE_AXIS)


def entropy(trace: SequencesTrace) -> go.Figure:
    axis = {"title": "entropy, in bits", "rangemode": "tozero"}
    return _lines("How unsure the model was", trace, lambda choice: choice.entropy, axis)


def stop(trace: SequencesTrace) -> go.Figure:
    axis = {"title": "model's probability", "type": "log", "exponentformat": "power"}
    return _lines("The chance of the stop token", trace, lambda choice: choice.stop_p, axis)


def _lines(title: str, trace: SequencesTrace, measure: Callable[[Choice], float], axis: object) -> go.Figure:
    texts = _texts(trace)
    marks = [
        go.Scatter(name=f"text {place}", x=places(text), y=list(map(measure, text)), hovertext=_names(text), line=style)
        for place, text, style in zip(places(texts), texts, line_styles(), strict=False)
    ]
    return framed(title, marks, xaxis=step_axis(max(map(len, texts))), yaxis=axis)


def _texts(trace: SequencesTrace) -> list[list[Choice]]:
    return [[step.choice for step in trace.steps if step.sequence == index] for index in range(len(trace.outputs))]


def _names(text: list[Choice]) -> list[str]:
    return [token_label(choice.token.text) for choice in text]


CHARTS = {"probability": probability, "entropy": entropy, "stop": stop}
