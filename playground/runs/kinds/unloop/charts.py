"""The chart of an `unloop` run."""

import plotly.graph_objects as go

from playground.decoding.unloop.records import Rewrite
from playground.runs.figures import frame
from playground.runs.figures.look import BLUE, CUT, FADED
from playground.runs.kinds.unloop.remedies import LABELS
from playground.runs.kinds.unloop.trace import UnloopTrace

_LOOKS = {"no loop": (BLUE, ""), "until it held a loop": (CUT, "/"), "until an error": (FADED, "x")}


def attempts(trace: UnloopTrace) -> go.Figure:
    tried = sorted(trace.steps, key=lambda it: [None, *LABELS].index(it.knob))
    marks = [
        frame.horizontal_bars(
            [len(it.tokens) if _fate(it) == fate else None for it in tried],
            name=fate,
            marker={"color": colour, "pattern_shape": pattern},
        )
        for fate, (colour, pattern) in _LOOKS.items()
        if fate in map(_fate, tried)
    ]
    names = [f"{LABELS[it.knob]} {it.setting:g}" if it.knob else "Your knobs" for it in tried]
    layout = {"barmode": "overlay", "showlegend": True, "xaxis": {"title": "tokens written"}}
    return frame.row_chart("Each setting that was tried", marks, names, 24, **layout)


def _fate(attempt: Rewrite) -> str:
    return "until an error" if attempt.error else "until it held a loop" if attempt.loop else "no loop"


CHARTS = {"attempts": attempts}
