"""What the page fetches: its scripts and examples, the empty replay file, and its configuration."""

import os
import tomllib
from collections.abc import Callable
from functools import cache

from pydantic_core import to_json
from starlette.responses import Response
from starlette.routing import BaseRoute, Mount, Route
from starlette.staticfiles import StaticFiles
from starlette.types import Scope

from playground.decoding.denoise.policies import POLICIES
from playground.decoding.stages import own
from playground.decoding.stages.registry import OWN_PLACE, PROCESSOR_PLACE, STAGES
from playground.lessons import lesson_cards
from playground.paths import ASSETS
from playground.runs.figures.replay import replay_html, view_styles
from playground.runs.requests import Knobs
from playground.runs.requests.dialects import ORDERS
from playground.runs.requests.knobs import PRESETS
from playground.runs.service import zerogpu
from playground.settings import settings
from playground.ui.intros import intros
from playground.ui.menu import thinking_defaults
from playground.ui.own_stages import has_own_stages
from playground.ui.stage_cards import stage_cards
from playground.ui.trained import trained_models

PREFIX = "/playground"
ASK_FIRST = {"Cache-Control": "no-cache"}
"""A browser must ask whether its copy is still the newest, or it would run old scripts against a new server."""


def file_routes() -> list[BaseRoute]:
    return [
        _generated("css/views.css", "text/css", view_styles),
        _generated("replay.txt", "text/plain", lambda: replay_html([])),
        _generated("config.json", "application/json", lambda: to_json(_config()).decode()),
        Mount(PREFIX, _Assets(directory=ASSETS)),
    ]


class _Assets(StaticFiles):
    async def get_response(self, path: str, scope: Scope) -> Response:
        response = await super().get_response(path, scope)
        response.headers.update(ASK_FIRST)
        return response


def _generated(name: str, media_type: str, write: Callable[[], str]) -> Route:
    text = cache(write)
    return Route(f"{PREFIX}/{name}", lambda _: Response(text(), headers=ASK_FIRST, media_type=media_type))


def _config() -> dict[str, object]:
    return {
        "knobs": Knobs(preset="raw").model_dump(mode="json"),
        "knobLabels": {name: field.title for name, field in Knobs.model_fields.items()},
        "presets": PRESETS,
        "orders": ORDERS,
        "stages": {name: stage.label for name, stage in STAGES.items()},
        "stageCards": stage_cards(),
        "ownStages": has_own_stages(),
        "policies": {name: policy.knobs for name, policy in POLICIES.items()},
        "trained": trained_models(),
        "ownPlace": sum(stage.place < OWN_PLACE for stage in STAGES.values()),
        "processors": own.processors(),
        "processorPlace": sum(stage.place < PROCESSOR_PLACE for stage in STAGES.values()),
        "constraints": tomllib.loads((ASSETS / "constraints.toml").read_text(encoding="utf-8")),
        "intros": intros(),
        "lessons": lesson_cards(),
        "uploadBytes": settings().max_upload_mb * 2**20,
        "maxNewTokens": settings().max_new_tokens,
        "maxBeamTokens": settings().max_beam_tokens,
        "metered": zerogpu.metered_models(),
        "freeModels": zerogpu.free_models(),
        "publicUrl": public_url(),
        "thinking": thinking_defaults(),
    }


def public_url() -> str | None:
    """A Space's own address is outside the Hub's frame, where ZeroGPU takes even a logged-in visitor for anonymous."""
    space = os.environ.get("SPACE_ID")
    return settings().public_url.partition("#")[0] or (f"https://huggingface.co/spaces/{space}" if space else None)
