"""Charts of a beam search."""

import math
from collections.abc import Iterable, Iterator
from typing import Any

import plotly.graph_objects as go

from playground.runs.figures import frame
from playground.runs.figures.digest import last_words
from playground.runs.figures.look import BLUE, CUT, FADED, INK, MODEL, shortened, tint
from playground.runs.figures.slide import Box, Diagram, Part, first_of
from playground.runs.kinds.beam.trace import BeamTrace

Node = tuple[int, int]
"""A step, and a place among its extensions."""

SLIDE_STEPS, SLIDE_LOSERS = 8, 2
_SYMBOLS = {"kept": "circle", "finished": "square", "pruned": "x-thin", "blocked": "line-ew"}


def tree(trace: BeamTrace) -> go.Figure:
    """Each column holds one step's extensions, best at the top."""
    nodes = [(step.step, place) for step in trace.steps for place in range(len(step.extensions))]
    winner, name = trace.outputs[0], "first draw" if trace.request.stochastic else "winner"
    marks = [
        _edges(trace, nodes, line={"color": MODEL, "width": 1}, showlegend=False),
        _edges(trace, _ancestry(trace, (winner.length - 1, winner.node)), name=name, line={"color": BLUE, "width": 4}),
        _edges(trace, _greedy(trace), name="greedy", line={"color": INK, "width": 2, "dash": "dash"}),
        _cut_lines(trace),
        *_group_marks(trace),
        *(_nodes(trace, nodes, fate) for fate in _SYMBOLS),
    ]
    rows, steps = max(len(step.extensions) for step in trace.steps), len(trace.steps)
    title = "rank" if trace.request.beam_groups == 1 else "place, group by group"
    ranks = frame.step_axis(rows, title, range=[rows + 0.5, 0.2], showgrid=False)
    size = {"height": frame.height_for(rows, 44), "width": 110 * steps if steps > 10 else None}
    return frame.chart(
        "The search tree", marks, xaxis=frame.step_axis(steps, range=[-0.1, steps + 0.5]), yaxis=ranks, **size
    )


def ranking(trace: BeamTrace) -> go.Figure:
    texts = trace.details.ranking
    names = [frame.label(text.text) + (" (cut off)" if text.finish_reason == "length" else "") for text in texts]
    if trace.request.beam_groups > 1:
        names = [f"group {text.group + 1}: {name}" for text, name in zip(texts, names, strict=True)]
    mark = frame.horizontal_bars(
        [text.score for text in texts],
        text=[f"{text.total:.2f} ÷ {text.divisor:.3f} = {text.score:.3f}" for text in texts],
        marker_color=[BLUE if place == 1 else MODEL for place in frame.places(texts)],
    )
    title = "Texts drawn, in order" if trace.request.stochastic else "Finished texts, best first"
    return frame.row_chart(title, [mark], names, 36, xaxis={"title": "score (nearer 0 is better)"})


def _ancestry(trace: BeamTrace, node: Node) -> list[Node]:
    path = [node]
    while (parent := trace.steps[path[-1][0]].extensions[path[-1][1]].parent) is not None:
        path.append((path[-1][0] - 1, parent))
    return path


def _greedy(trace: BeamTrace) -> list[Node]:
    """The greedy path, for as long as the search had it in view: in the group that kept it longest."""
    paths: list[list[Node]] = [[] for _ in range(trace.request.beam_groups)]
    tokens = trace.details.greedy.tokens if trace.details.greedy else []
    for group, path in enumerate(paths):
        for step, token in zip(trace.steps, tokens, strict=False):
            wanted = (group, path[-1][1] if path else None, token.id)
            if not (found := [at for at, it in enumerate(step.extensions) if (it.group, it.parent, it.id) == wanted]):
                break
            path.append((step.step, found[0]))
    return max(paths, key=len)


def _edges(trace: BeamTrace, nodes: Iterable[Node], **style: Any) -> go.Scatter:
    x: list[int | None] = []
    y: list[int | None] = []
    for step, place in nodes:
        x += [step, step + 1, None]
        y += [(trace.steps[step].extensions[place].parent or 0) + 1, place + 1, None]
    return go.Scatter(x=x, y=y, mode="lines", hoverinfo="skip", **style)


def _cut_lines(trace: BeamTrace) -> go.Scatter:
    x: list[float | None] = []
    y: list[float | None] = []
    for step in trace.steps:
        for group in range(trace.request.beam_groups):
            mine = [(place, it) for place, it in enumerate(step.extensions, 1) if it.group == group]
            above = [place for place, it in mine if it.fate in ("kept", "finished")]
            if above and (lines := step.lines(group)) and lines.cut is not None:
                x += [step.step + 0.7, step.step + 1.3, None]
                y += [above[-1] + 0.3, above[-1] + 0.3, None]
    return go.Scatter(name="cut line", x=x, y=y, mode="lines", line={"color": CUT, "width": 2}, hoverinfo="skip")


def _group_marks(trace: BeamTrace) -> list[go.Scatter]:
    """Each group's name, beside its first extension at each step."""
    if trace.request.beam_groups == 1:
        return []
    firsts = [(step.step, at, it) for step in trace.steps for at, it in enumerate(step.extensions, 1) if it.rank == 1]
    mark = go.Scatter(
        x=[step + 1.08 for step, _, _ in firsts],
        y=[place for _, place, _ in firsts],
        text=[f"group {it.group + 1}" for _, _, it in firsts],
        mode="text",
        textposition="middle right",
        textfont={"color": FADED, "size": 10},
        hoverinfo="skip",
        showlegend=False,
    )
    return [mark]


def _nodes(trace: BeamTrace, nodes: list[Node], fate: str) -> go.Scatter:
    found = [(step, place, it) for step, place in nodes if (it := trace.steps[step].extensions[place]).fate == fate]
    ink = INK if fate in ("kept", "finished") else FADED
    colours = [tint(math.exp(min(it.logprob, 0))) for _, _, it in found]
    return go.Scatter(
        name=fate,
        x=[step + 1 for step, _, _ in found],
        y=[place + 1 for _, place, _ in found],
        text=[frame.token_label(it.text) for _, _, it in found],
        hovertext=[frame.label(it.why, 200) for _, _, it in found],
        hoverinfo="text",
        mode="markers+text",
        textposition="top center",
        textfont={"color": ink, "shadow": "0 0 3px white, 0 0 3px white, 0 0 3px white"},
        marker={"symbol": _SYMBOLS[fate], "size": 12, "color": colours, "line": {"color": ink, "width": 1.5}},
    )


def slide(trace: BeamTrace) -> Iterator[Part]:
    steps, winner = trace.steps[:SLIDE_STEPS], trace.outputs[0]
    best, name = (
        _ancestry(trace, (winner.length - 1, winner.node)),
        "first draw" if trace.request.stochastic else "winner",
    )
    boxes, rows = [], dict[int | None, int]()
    for step in steps:
        lost = [at for at, it in enumerate(step.extensions) if it.fate in ("pruned", "blocked")]
        shown = [(at, it) for at, it in enumerate(step.extensions) if at not in lost[SLIDE_LOSERS:]]
        for row, (at, it) in enumerate(shown):
            look: Any = "framed" if (step.step, at) in best else "struck" if at in lost else "plain"
            colour = "white" if at in lost else tint(math.exp(min(it.logprob, 0)))
            note = "blocked" if it.fate == "blocked" else f"{it.total:.2f}"
            boxes.append(Box(step.step, row, it.text, note, colour, look, rows[it.parent] if step.step else None))
        rows = {at: row for row, (at, _) in enumerate(shown)}
    prompt = shortened(last_words(trace.request.context), 60)
    legend = f"Under each token: its text's sum of log-probabilities. Framed: the {name}. "
    legend += f"Struck out: the first {SLIDE_LOSERS} of those that were dropped."
    yield Diagram(f"Beam search after “{prompt}”{first_of(len(steps), len(trace.steps), 'step')}", legend, boxes)
    yield f"The {name}, with a score of {winner.score:.3f}: “{shortened(winner.text, 200)}”"


CHARTS = {"tree": tree, "ranking": ranking}
