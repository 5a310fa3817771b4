"""The chart of a `detect` run."""

from collections.abc import Iterator

import plotly.graph_objects as go

from playground.runs.figures.frame import chart, places, step_axis, token_label
from playground.runs.figures.look import CUT, FADED
from playground.runs.figures.slide import Box, Diagram, Part, first_of
from playground.runs.kinds.detect.trace import DetectTrace

GREEN, PALE_GREEN = "#15803d", "#bbf7d0"
SLIDE_COLUMNS, SLIDE_ROWS = 10, 8
MARKERS = {
    "green": {"symbol": "triangle-up", "color": GREEN, "size": 10},
    "not green": {"symbol": "circle", "color": FADED, "size": 6},
    "not counted": {"symbol": "circle-open", "color": FADED, "size": 6},
}


def evidence(trace: DetectTrace) -> go.Figure:
    steps, threshold = trace.steps, trace.outputs[0].threshold
    marks = [go.Scatter(x=places(steps), y=[it.z for it in steps], mode="lines", line_color=FADED, showlegend=False)]
    groups = ["not counted" if not it.counted else "green" if it.green else "not green" for it in steps]
    for name, marker in MARKERS.items():
        members = [index for index, group in enumerate(groups) if group == name]
        points = {"x": [index + 1 for index in members], "y": [steps[index].z for index in members]}
        labels = [token_label(steps[index].text) for index in members]
        marks.append(go.Scatter(name=name, mode="markers", marker=marker, hovertext=labels, **points))
    across = {"x": [0.5, len(steps) + 0.5], "y": [threshold, threshold]}
    marks.append(go.Scatter(name="threshold", mode="lines", line={"color": CUT, "dash": "dash"}, **across))
    axes = {"xaxis": step_axis(len(steps), "token"), "yaxis": {"title": "z-score so far"}}
    return chart("The evidence for a watermark", marks, **axes)


def slide(trace: DetectTrace) -> Iterator[Part]:
    steps, boxes = trace.steps[: SLIDE_COLUMNS * SLIDE_ROWS], []
    for at, it in enumerate(steps):
        row, column = divmod(at, SLIDE_COLUMNS)
        green = bool(it.counted and it.green)
        note = f"z {it.z:.1f}" if it.counted else "not counted"
        boxes.append(Box(column, row, it.text, note, PALE_GREEN if green else "white", "framed" if green else "plain"))
    title = f"The evidence for a watermark{first_of(len(steps), len(trace.steps), 'token')}"
    yield Diagram(title, "Framed: a green token. Under each token: the z-score of the text so far.", boxes)
    yield trace.outputs[0].verdict


CHARTS = {"evidence": evidence}
