"""What the page fetches: its scripts and examples, plotly, the empty replay file, and its configuration."""

import gzip
import hashlib
import os
import tomllib
from collections.abc import Callable
from functools import cache, partial

from pydantic_core import to_json
from starlette.requests import Request
from starlette.responses import Response
from starlette.routing import BaseRoute, Route

from playground.decoding.stages.registry import OWN_PLACE, STAGES
from playground.lessons import lesson_cards
from playground.paths import ASSETS
from playground.runs.figures.replay import plotly_js, replay_html, view_styles
from playground.runs.requests import Knobs
from playground.runs.requests.dialects import ORDERS
from playground.runs.requests.knobs import PRESETS
from playground.runs.service import zerogpu
from playground.settings import settings
from playground.ui.intros import intros
from playground.ui.menu import thinking_defaults
from playground.ui.own_stages import has_own_stages
from playground.ui.stage_cards import stage_cards

PREFIX = "/playground"
_TYPES = {"js": "text/javascript", "css": "text/css", "json": "application/json", "txt": "text/plain"}


def routes() -> list[BaseRoute]:
    files: dict[str, Callable[[], str]] = {
        "plotly.js": plotly_js,
        "css/views.css": view_styles,
        "replay.txt": lambda: replay_html([]),
        "config.json": lambda: to_json(_config()).decode(),
    }
    for pattern in ("js/**/*.js", "css/*.css", "examples/*.json", "start.json"):
        for path in ASSETS.glob(pattern):
            files[path.relative_to(ASSETS).as_posix()] = partial(path.read_text, encoding="utf-8")
    return [Route(f"{PREFIX}/{name}", _endpoint(name, read)) for name, read in files.items()]


def _endpoint(name: str, read: Callable[[], str]) -> Callable[[Request], Response]:
    @cache
    def packed() -> tuple[bytes, str]:
        """Compressed once: plotly is nearly 5 MB, and a whole class asks for it in the same minute."""
        body = gzip.compress(read().encode(), compresslevel=6, mtime=0)
        return body, f'"{hashlib.sha256(body).hexdigest()[:20]}"'

    def respond(request: Request) -> Response:
        body, etag = packed()
        headers = {"ETag": etag, "Cache-Control": "no-cache", "Vary": "Accept-Encoding"}
        if request.headers.get("if-none-match") == etag:
            return Response(status_code=304, headers=headers)
        if "gzip" in request.headers.get("accept-encoding", ""):
            headers["Content-Encoding"] = "gzip"
        else:
            body = gzip.decompress(body)
        return Response(body, media_type=_TYPES[name.rpartition(".")[2]] + "; charset=utf-8", headers=headers)

    return respond


def _config() -> dict[str, object]:
    return {
        "knobs": Knobs(preset="raw").model_dump(mode="json"),
        "knobLabels": {name: field.title for name, field in Knobs.model_fields.items()},
        "presets": PRESETS,
        "orders": ORDERS,
        "stages": {name: stage.label for name, stage in STAGES.items()},
        "stageCards": stage_cards(),
        "ownStages": has_own_stages(),
        "ownPlace": sum(stage.place < OWN_PLACE for stage in STAGES.values()),
        "constraints": tomllib.loads((ASSETS / "constraints.toml").read_text(encoding="utf-8")),
        "intros": intros(),
        "lessons": lesson_cards(),
        "uploadBytes": settings().max_upload_mb * 2**20,
        "maxNewTokens": settings().max_new_tokens,
        "maxBeamTokens": settings().max_beam_tokens,
        "metered": zerogpu.active(),
        "publicUrl": public_url(),
        "thinking": thinking_defaults(),
    }


def public_url() -> str | None:
    """A Space's own address is outside the Hub's frame, where ZeroGPU takes even a logged-in visitor for anonymous."""
    space = os.environ.get("SPACE_ID")
    return settings().public_url.partition("#")[0] or (f"https://huggingface.co/spaces/{space}" if space else None)
