"""Charts of one next-token distribution."""

from collections.abc import Iterator

import plotly.graph_objects as go

from playground.runs.figures.digest import Paragraph, Span, Table, last_words
from playground.runs.figures.frame import SHARE_AXIS, chart, horizontal_bars, label, places, row_chart, token_label
from playground.runs.figures.look import BLUE, CUT, FADED, MODEL
from playground.runs.figures.slide import Part
from playground.runs.kinds.distribution.trace import DistributionTrace
from playground.wording import percent

_FIFTHS = [0, 0.2, 0.4, 0.6, 0.8, 1]


def bars(trace: DistributionTrace) -> go.Figure:
    choice = trace.steps[0].choice
    names = [*(token_label(token.text) for token in choice.leaders), "all other tokens"]
    model = [*(token.p for token in choice.leaders), choice.tail]
    final = [*(token.final for token in choice.leaders), choice.final_tail]
    removals = [*(f"removed by {label(it.removed_by)}" if it.removed_by else "" for it in choice.leaders), ""]
    notes = [f"  {percent(p)} → {removal or percent(q)}" for p, q, removal in zip(model, final, removals, strict=True)]
    ends = list(map(max, model, final))
    marks = [
        horizontal_bars(model, name="model", marker_color=MODEL, width=0.85, hovertemplate="%{x:.3~%}"),
        horizontal_bars(final, name="after the knobs", marker_color=BLUE, width=0.4, hovertemplate="%{x:.3~%}"),
        go.Scatter(
            x=ends,
            y=places(names),
            text=[note.replace("<", "&lt;") for note in notes],
            mode="text",
            textposition="middle right",
            showlegend=False,
            hoverinfo="skip",
        ),
    ]
    shares = {"range": [0, 1.5 * max(ends)], "tickformat": "~%"} | ({"tickvals": _FIFTHS} if max(ends) > 0.6 else {})
    return row_chart("The next token", marks, names, 28, xaxis=shares, barmode="overlay")


def funnel(trace: DistributionTrace) -> go.Figure:
    choice = trace.steps[0].choice
    names = ["model", *(label(row.label) for row in choice.funnel)]
    kept = [choice.possible, *(row.kept for row in choice.funnel)]
    mark = go.Scatter(
        x=kept,
        y=places(names),
        text=[f"  {number:,}" for number in kept],
        hovertext=["", *(label(row.reason, 200) for row in choice.funnel)],
        mode="lines+markers+text",
        textposition="bottom right",
        cliponaxis=False,
        line_color=BLUE,
        marker={"size": 14, "color": [FADED] + [BLUE] * len(choice.funnel)},
    )
    tokens = {"title": "tokens kept", "type": "log", "dtick": 1}
    return row_chart("Tokens left after each stage", [mark], names, 44, xaxis=tokens, margin_r=80)


def curve(trace: DistributionTrace) -> go.Figure:
    it = trace.outputs[0].curve
    labels = {row.stage: row.label for row in trace.steps[0].choice.funnel}
    name = f"after {label(labels.get(it.after, it.after))}" if it.after else "model"
    marks = [go.Scatter(name=name, x=it.ranks, y=it.totals, mode="lines", line_color=BLUE if it.after else FADED)]
    for index, (stage, rank) in enumerate(it.cuts.items()):
        line = {"color": CUT, "dash": ("solid", "dash", "dot", "dashdot")[index % 4]}
        name = f"{label(labels.get(stage, stage))} keeps {rank:,}"
        marks.append(go.Scatter(name=name, x=[rank, rank], y=[0, 1], mode="lines", line=line))
    ranks = {"title": "rank", "type": "log", "dtick": 1}
    return chart("The running total of probability", marks, xaxis=ranks, yaxis=SHARE_AXIS, showlegend=True)


def slide(trace: DistributionTrace) -> Iterator[Part]:
    table, request = next(it for it in trace.digest() if isinstance(it, Table)), trace.request
    if not request.toy and not request.generated:
        yield Paragraph("", [Span(last_words(request.context)), Span(" …")])
    yield table


CHARTS = {"bars": bars, "funnel": funnel, "curve": curve}
