"""Charts of a comparison."""

import plotly.graph_objects as go

from playground.runs.figures import frame
from playground.runs.figures.look import BLUE
from playground.runs.kinds.compare.trace import CompareTrace


def measures(trace: CompareTrace) -> go.Figure:
    decoders = trace.outputs
    panels: tuple[tuple[str, list[float | None], str], ...] = (
        ("perplexity", [it.perplexity for it in decoders], ",.2f"),
        ("distinct 2-grams", [it.distinct[1] for it in decoders], ".0%"),
        ("loop rate", [it.loop_rate for it in decoders], ".0%"),
    )
    figure = frame.chart("The decoders, measured", [], showlegend=False, height=frame.height_for(len(decoders), 36))
    figure.set_subplots(1, len(panels), shared_yaxes=True, horizontal_spacing=0.06)
    for column, (name, values, form) in enumerate(panels, 1):
        texts = ["" if value is None else format(value, form) for value in values]
        sides = ["auto" if value else "outside" for value in values]  # plotly hides the label of an empty bar
        figure.add_trace(frame.horizontal_bars(values, name=name, text=texts, textposition=sides), row=1, col=column)
        scale = {"range": [0, 1], "tickformat": form} if "%" in form else {"rangemode": "tozero"}
        figure.update_xaxes(title=name, row=1, col=column, **scale)
    figure.update_traces(marker_color=BLUE)
    return figure.update_yaxes(frame.row_axis([frame.label(it.label) for it in decoders]))


def surprise(trace: CompareTrace) -> go.Figure:
    trials = trace.first_texts()
    marks = [
        go.Scatter(
            name=frame.label(trial.label),
            x=frame.places(trial.logprobs),
            y=[-logprob for logprob in trial.logprobs],
            hovertext=list(map(frame.token_label, trial.tokens)),
            line=style,
        )
        for trial, style in zip(trials, frame.line_styles(), strict=False)
    ]
    steps = frame.step_axis(max(len(trial.tokens) for trial in trials), "token")
    axis = {"title": "surprise: −ln p", "rangemode": "tozero"}
    return frame.chart("How surprising each decoder's first text is", marks, xaxis=steps, yaxis=axis, showlegend=True)


CHARTS = {"measures": measures, "surprise": surprise}
