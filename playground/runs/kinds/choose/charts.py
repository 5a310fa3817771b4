"""The chart of a `choose` run."""

import plotly.graph_objects as go
from plotly.subplots import make_subplots

from playground.runs.figures.frame import chart, height_for, horizontal_bars, label, row_axis
from playground.runs.figures.look import BLUE, MODEL
from playground.runs.kinds.choose.trace import ChooseTrace


def scores(trace: ChooseTrace) -> go.Figure:
    """A column of bars for each rule, since their scales differ."""
    texts, outputs = trace.details.texts, trace.outputs
    columns = make_subplots(cols=len(outputs), shared_yaxes=True, subplot_titles=[it.rule for it in outputs])
    for column, output in enumerate(outputs, 1):
        wins = [index == output.winner for index in range(len(texts))]
        looks = {"marker_color": [BLUE if it else MODEL for it in wins], "text": ["wins" if it else "" for it in wins]}
        columns.add_trace(horizontal_bars(output.scores, name=output.rule, **looks), 1, column)
    layout = {name: value for name, value in columns.layout.to_plotly_json().items() if name != "template"}
    figure = chart("Each text's score under each rule", columns.data, **layout)
    names = row_axis([label(f"{place}. {text.strip()}", 40) for place, text in enumerate(texts, 1)])
    return figure.update_layout(yaxis=names, height=height_for(len(texts)), showlegend=False)


CHARTS = {"scores": scores}
