"""Charts of a `search` run."""

import math

import plotly.graph_objects as go

from playground.decoding.search.records import Edge
from playground.runs.figures import frame
from playground.runs.figures.look import BLUE, CUT, FADED, HIGH, LOW, MODEL
from playground.runs.kinds.search.trace import SearchTrace, on_texts

THINNEST = 0.002
ROWS = 12


def tree(trace: SearchTrace) -> go.Figure:
    """Each prefix is as wide as its probability. Under those that the model was asked about, the rest is hatched."""
    paths = [text.tokens for text in trace.outputs]
    last = set[tuple[int, ...]]()
    for step, prefix in zip(trace.steps, trace.prefixes(), strict=True):
        if step.probability >= THINNEST:
            paths += [[*prefix, edge] for edge in step.following if step.probability * edge.p >= THINNEST]
            last |= {_ids(prefix)} if step.last else set()
    nodes = {_ids(path[:size]): path[:size] for path in paths for size in range(min(len(path), ROWS) + 1)}
    rest = {ids: math.prod(edge.p for edge in path) for ids, path in nodes.items()}
    for ids, path in nodes.items():
        if ids:
            rest[ids[:-1]] -= math.prod(edge.p for edge in path)
    boxes = []  # id, parent, label, its own width, colour and hatching
    for ids, path in nodes.items():
        left, ends = max(rest[ids], 0), bool(path) and path[-1].ends
        is_leaf = ends or len(path) == ROWS
        label = frame.token_label(path[-1].text) if path else "prompt"
        boxes.append((str(ids), str(ids[:-1]) if ids else "", label, left * is_leaf, HIGH if ends else LOW, ""))
        if left > 1e-9 and not is_leaf:
            boxes.append((f"{ids} rest", str(ids), "other", left, MODEL, "" if ids in last else "/"))
    names, parents, labels, widths, colours, shapes = zip(*boxes, strict=True)
    marker = {"colors": colours, "pattern": {"shape": shapes}}
    mark = go.Icicle(
        ids=names, parents=parents, labels=labels, values=widths, marker=marker, tiling={"orientation": "v"}
    )
    return frame.chart("Widths are probabilities", [mark.update(sort=False)])


def texts(trace: SearchTrace) -> go.Figure:
    names, found = zip(*trace.named_texts(), strict=True)
    marks = [frame.horizontal_bars([it.probability for it in found], name="probability", marker_color=FADED)]
    if temperature := trace.request.text_temperature:
        on_tokens, least = [it.token_tempered for it in found], [min(it.tempered_bounds or [0]) for it in found]
        bounds = [frame.label(on_texts(it)) for it in found]
        marks += [
            frame.horizontal_bars(on_tokens, name=f"{temperature:g} on tokens", marker_color=CUT),
            frame.horizontal_bars(least, name=f"{temperature:g} on texts", text=bounds, marker_color=BLUE),
        ]
    labels = [f"{name}: {frame.label(it.text) or '(empty)'}" for name, it in zip(names, found, strict=True)]
    return frame.row_chart("Whole texts", marks, labels, 20 + 14 * len(marks), xaxis={"tickformat": ".3~%"})


def _ids(path: list[Edge]) -> tuple[int, ...]:
    return tuple(edge.id for edge in path)


CHARTS = {"tree": tree, "texts": texts}
