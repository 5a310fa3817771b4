"""One HTML file that replays traces with no server and no network, using the page's own views."""

from collections.abc import Sequence
from typing import Any

from playground.paths import ASSETS
from playground.runs.figures.javascript import for_javascript
from playground.runs.figures.offline import offline_page, script_json
from playground.runs.registry import KINDS
from playground.runs.requests import Request


def view_styles() -> str:
    return "\n".join(path.read_text(encoding="utf-8") for path in sorted(ASSETS.glob("css/views/*.css")))


def replay_html(traces: Sequence[dict[str, Any]], *, in_notebook: bool = False) -> str:
    """The page makes its own exports from the file with no traces, by filling in the same JSON element."""
    content = {"runs": [{"trace": for_javascript(trace), "note": ""} for trace in traces]}
    runs = script_json(content | {"inNotebook": True} if in_notebook else content)
    return offline_page(
        "replay.html",
        ["*.js", "chart/*.js", "views/**/*.js"],
        runs=runs,
        fields=script_json({name: _fields(kind.request) for name, kind in KINDS.items()}),
        styles=view_styles(),
    )


def _fields(kind: type[Request]) -> dict[str, dict[str, object]]:
    return {
        name: {"label": field.title, "default": None if field.is_required() else field.default}
        for name, field in kind.model_fields.items()
    }
