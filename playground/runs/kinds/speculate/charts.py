"""Charts of a `speculate` run."""

from collections.abc import Iterator

import plotly.graph_objects as go

from playground.runs.figures.frame import chart, places, step_axis
from playground.runs.figures.look import BLUE, HIGH, INK, LOW, MODEL
from playground.runs.figures.slide import Box, Diagram, Part, first_of
from playground.runs.kinds.speculate.trace import SpeculateTrace
from playground.wording import count, percent

SLIDE_ROUNDS = 8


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


def slide(trace: SpeculateTrace) -> Iterator[Part]:
    shown, boxes, output = trace.steps[:SLIDE_ROUNDS], list[Box](), trace.outputs[0]
    for row, step in enumerate(shown):
        for column, it in enumerate(step.positions):
            if it.test:
                note, kept = f"p {percent(it.test.p)} q {percent(it.test.q)}", it.origin == "kept"
                guess = step.draft[column].text
                boxes.append(Box(column, row, guess, note, HIGH if kept else "white", "plain" if kept else "struck"))
            if it.origin != "kept":
                boxes.append(Box(column + bool(it.test), row, it.token.text, "drawn", LOW, "framed"))
    legend = "Blue: a guess that was kept. Struck out: one that failed. Framed: drawn by the target. "
    legend += "p is the target's probability, and q the draft's."
    title = f"What each round wrote{first_of(len(shown), len(trace.steps), 'round')}"
    yield Diagram(title, legend, boxes, [f"round {it}" for it in places(shown)])
    written = f"{count(len(output.token_ids), 'token')} in {count(len(trace.steps), 'round')}"
    yield f"{written}. Guesses kept: {sum(output.kept):,} of {output.drafted:,}."


CHARTS = {"rounds": rounds, "forecast": forecast}
