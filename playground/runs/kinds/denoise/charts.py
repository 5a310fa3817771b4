"""Charts of an `infill` or `continue` run."""

from collections.abc import Iterator

import plotly.graph_objects as go

from playground.runs.figures import frame
from playground.runs.figures.look import BLUE, CUT, INK, shortened, tint
from playground.runs.figures.slide import Box, Diagram, Part, first_of
from playground.runs.kinds.denoise.trace import DenoiseTrace
from playground.wording import percent

MAX_WRITTEN = 12
SLIDE_SIZE = 12


def confidence(trace: DenoiseTrace) -> go.Figure:
    """A cell is a mask's candidate at one step. An outlined one was committed."""
    steps, size = trace.steps, 1 + max((cell.position for step in trace.steps for cell in step.cells), default=0)
    grid = [[{cell.position: cell for cell in step.cells}.get(at) for at in range(size)] for step in steps]
    values = [[cell.confidence if cell else None for cell in row] for row in grid]
    texts = [[frame.token_label(cell.text) if cell else "" for cell in row] for row in grid]
    committed = [(row, cell) for row, step in enumerate(steps, 1) for cell in step.cells if cell.committed]
    corners = [(-0.5, -0.5), (0.5, -0.5), (0.5, 0.5), (-0.5, 0.5), (-0.5, -0.5)]
    outlines = go.Scatter(
        name="committed",
        x=[x for _, cell in committed for x in (*(cell.position + 1 + dx for dx, _ in corners), None)],
        y=[y for row, _ in committed for y in (*(row + dy for _, dy in corners), None)],
        mode="lines",
        line={"color": INK, "width": 2},
        hoverinfo="skip",
        showlegend=True,
    )
    lost = [(row, it) for row, step in enumerate(steps, 1) for it in step.remasked]
    again = {"x": [it.position + 1 for _, it in lost], "y": [row for row, _ in lost], "mode": "markers"}
    crosses = go.Scatter(name="masked again", marker={"symbol": "x", "color": CUT, "size": 10}, **again)
    final = {at: token.text for at, token in trace.details.pins.items()} | {it.position: it.text for _, it in committed}
    return frame.chart(
        "Confidence at each step and position",
        [frame.heat_map(values, texts, written=size <= MAX_WRITTEN), outlines, *[crosses] * bool(lost)],
        coloraxis=frame.probability_scale("confidence"),
        xaxis=frame.named_axis([frame.token_label(final.get(at, "")) for at in range(size)], showgrid=False),
        yaxis=frame.step_axis(len(steps), range=[len(steps) + 0.6, 0.4], showgrid=False),
        height=frame.height_for(len(steps), 36 if size <= MAX_WRITTEN else 12),
    )


def schedule(trace: DenoiseTrace) -> go.Figure:
    steps = trace.steps
    marks = [go.Bar(name="masks left", x=frame.places(steps), y=[step.remaining for step in steps], marker_color=BLUE)]
    if steps[0].cosine is not None:
        marks.append(
            go.Scatter(name="cosine schedule", x=frame.places(steps), y=[it.cosine for it in steps], line_color=CUT)
        )
    return frame.chart(
        "Masks left after each step", marks, xaxis=frame.step_axis(len(steps)), yaxis={"title": "masks in the block"}
    )


def slide(trace: DenoiseTrace) -> Iterator[Part]:
    steps = trace.steps[:SLIDE_SIZE]
    boxes = [
        Box(
            it.position,
            row,
            it.text,
            percent(it.confidence),
            tint(it.confidence),
            "framed" if it.committed else "plain",
        )
        for row, step in enumerate(steps)
        for it in step.cells
        if it.position < SLIDE_SIZE
    ]
    names = [f"step {row + 1}" for row in range(1 + max((it.row for it in boxes), default=0))]
    size = 1 + max((it.position for step in trace.steps for it in step.cells), default=0)
    part = first_of(len(names), len(trace.steps), "step") + first_of(SLIDE_SIZE, size, "mask")
    legend = "A cell is the model's guess for one mask, with its confidence. A frame marks the step that filled it."
    yield f"“{shortened(trace.outputs[0].text, 240)}”"
    yield Diagram(f"Every mask at every step{part}", legend, boxes, names)


CHARTS = {"confidence": confidence, "schedule": schedule}
