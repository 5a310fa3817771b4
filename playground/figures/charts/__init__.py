"""A trace's plotly figures. Steps and ranks count from 1 on every axis."""

from collections.abc import Callable
from typing import Any

from plotly.graph_objects import Figure

from playground.figures.charts import beam, compare, denoise, distribution, sample, score
from playground.trace import Trace

_SAMPLE = {"probability": sample.probability, "entropy": sample.entropy, "stop": sample.stop}
_DENOISE = {"confidence": denoise.confidence, "schedule": denoise.schedule}

CHARTS: dict[str, dict[str, Callable[[Any], Figure]]] = {
    "sample": {**_SAMPLE},
    "text": {**_SAMPLE},
    "distribution": {"bars": distribution.bars, "funnel": distribution.funnel, "curve": distribution.curve},
    "beam": {"tree": beam.tree, "ranking": beam.ranking},
    "infill": {**_DENOISE},
    "continue": {**_DENOISE},
    "score": {"shares": score.shares},
    "compare": {"measures": compare.measures, "surprise": compare.surprise},
}


def charts(trace: Trace) -> dict[str, Figure]:
    """A run that was stopped before it had a result has nothing to draw."""
    if not trace.steps or not trace.outputs:
        return {}
    return {name: draw(trace) for name, draw in CHARTS[trace.request.kind].items()}
