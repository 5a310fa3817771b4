"""Charts of a `sample` or `text` run, step by step."""

from collections.abc import Callable

import plotly.graph_objects as go

from playground.decoding.records.sampling import Choice
from playground.runs.figures import frame
from playground.runs.figures.look import BLUE, MODEL
from playground.runs.kinds.sample.trace import SequencesTrace

MAX_NAMED_STEPS = 60


def probability(trace: SequencesTrace) -> go.Figure:
    title, texts = "The probability of each token", _texts(trace)
    longest = max(map(len, texts))
    if len(texts) > 1:
        values = [[it.token.p for it in text] + [None] * (longest - len(text)) for text in texts]
        names = [_names(text) + [""] * (longest - len(text)) for text in texts]
        mark, scale = frame.heat_map(values, names, written=longest <= 16), frame.probability_scale("model")
        rows = [f"text {place}" for place in frame.places(texts)]
        return frame.row_chart(title, [mark], rows, 36, xaxis=frame.step_axis(longest), coloraxis=scale)
    [text] = texts
    shared = {"x": frame.places(text), "hovertext": _names(text), "hovertemplate": "%{hovertext}: %{y:.3~%}"}
    marks = [
        go.Bar(name="model", y=[it.token.p for it in text], marker_color=MODEL, width=0.85, **shared),
        go.Bar(name="after the knobs", y=[it.token.final for it in text], marker_color=BLUE, width=0.4, **shared),
    ]
    steps = frame.named_axis(_names(text), tickangle=-60) if longest <= MAX_NAMED_STEPS else frame.step_axis(longest)
    return frame.chart(title, marks, barmode="overlay", xaxis=steps, yaxis=frame.SHARE_AXIS)


def entropy(trace: SequencesTrace) -> go.Figure:
    axis = {"title": "entropy, in bits", "rangemode": "tozero"}
    return _lines("How unsure the model was", trace, lambda choice: choice.entropy, axis)


def stop(trace: SequencesTrace) -> go.Figure:
    axis = {"title": "model's probability", "type": "log", "exponentformat": "power"}
    return _lines("The chance of the stop token", trace, lambda choice: choice.stop_p, axis)


def _lines(title: str, trace: SequencesTrace, measure: Callable[[Choice], float], axis: object) -> go.Figure:
    texts = _texts(trace)
    marks = [
        go.Scatter(
            name=f"text {place}", x=frame.places(text), y=list(map(measure, text)), hovertext=_names(text), line=style
        )
        for place, text, style in zip(frame.places(texts), texts, frame.line_styles(), strict=False)
    ]
    return frame.chart(title, marks, xaxis=frame.step_axis(max(map(len, texts))), yaxis=axis)


def _texts(trace: SequencesTrace) -> list[list[Choice]]:
    return [[step.choice for step in trace.steps if step.sequence == index] for index in range(len(trace.outputs))]


def _names(text: list[Choice]) -> list[str]:
    return [frame.token_label(choice.token.text) for choice in text]


CHARTS = {"probability": probability, "entropy": entropy, "stop": stop}
