"""The unqueued call behind Share > Embed. Like a moved knob, it works from the row cache and runs no model."""

from typing import Any

from playground.decoding.constraints.trial import was_tried
from playground.errors import PlaygroundError
from playground.runs.figures.embed import embed_html
from playground.runs.kinds.distribution.embedding import LIVE, EmbeddableStep
from playground.runs.kinds.distribution.job import DistributionJob
from playground.runs.kinds.distribution.request import DistributionRequest
from playground.runs.requests.parsing import parse_untried
from playground.runs.service.caller import Caller
from playground.runs.service.models import load_models
from playground.runs.service.rows import RowMissing
from playground.ui.wire import line


def embed(asked: Any, visitor: str) -> str:
    """Takes a `distribution` request and the names of the sliders. With none, the file gets the first on offer."""
    if not isinstance(asked, dict) or not isinstance(sliders := asked.get("sliders", []), list):
        raise PlaygroundError("An embed needs a request and a list of sliders.")
    request, caller = parse_untried(asked.get("request")), Caller(visitor=visitor, cached_only=True)
    if not isinstance(request, DistributionRequest):
        raise PlaygroundError("kind must be distribution here.")
    if not all(was_tried(rule, visitor) for rule in request.constraints()):
        return line(missing=True)
    try:
        with load_models(request, caller) as models:
            step = EmbeddableStep(DistributionJob.start(request, models, caller))
            offers = step.offers()
            chosen = [*map(str, sliders)] or [next(name for name in offers if not offers[name])]
            content = step.embed(chosen)
    except RowMissing:
        return line(missing=True)
    return line(
        html=embed_html(content),
        subject=content.asked or content.text or content.model,
        sliders=chosen,
        offers=[{"name": name, "label": LIVE[name].label, "obstacle": why} for name, why in offers.items()],
    )
