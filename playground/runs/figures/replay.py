"""One HTML file that replays traces with no server and no network, using the page's own views."""

import base64
import json
import posixpath
import re
from collections.abc import Sequence
from functools import cache
from importlib.resources import files
from typing import Any

from playground.paths import ASSETS
from playground.runs.registry import KINDS
from playground.runs.requests import Request

_IMPORT = re.compile(r'(?<=from ")\.[^"]+(?=";)')  # not an import of types in a comment, which has no semicolon


def plotly_js() -> str:
    return (files("plotly") / "package_data" / "plotly.min.js").read_text(encoding="utf-8")


def view_styles() -> str:
    return "\n".join(path.read_text(encoding="utf-8") for path in sorted(ASSETS.glob("css/views/*.css")))


def replay_html(traces: Sequence[dict[str, Any]]) -> str:
    """The page makes its own exports from the file with no traces, by filling in the same JSON element."""
    runs = [{"trace": trace, "note": ""} for trace in traces]
    # JavaScript would round a large seed, and "<" could close the element.
    data = re.sub(r'(?<=[{,] "seed": )\d{16,}', r'"\g<0>"', json.dumps({"runs": runs})).replace("<", "\\u003c")
    before, _, after = _shell().partition("{{data}}")
    return before + data + after


@cache
def _shell() -> str:
    parts = {
        "styles": view_styles(),
        "fields": json.dumps({name: _fields(kind.request) for name, kind in KINDS.items()}),
        "plotly": _data_url(plotly_js()),
        "modules": import_map("replay.js"),
    }
    template = (ASSETS / "replay.html").read_text(encoding="utf-8")
    return re.sub(r"\{\{(styles|fields|plotly|modules)}}", lambda match: parts[match[1]], template)


def _fields(kind: type[Request]) -> dict[str, dict[str, object]]:
    return {
        name: {"label": field.title, "default": None if field.is_required() else field.default}
        for name, field in kind.model_fields.items()
    }


def import_map(entry: str) -> str:
    """A script and all that it imports. A module in a data URL has no folder, so its imports become names."""
    modules: dict[str, str] = {}

    def added(path: str) -> str:
        if (name := posixpath.normpath(path)) not in modules:
            source, folder = (ASSETS / "js" / name).read_text(encoding="utf-8"), posixpath.dirname(name)
            modules[name] = _data_url(_IMPORT.sub(lambda match: added(posixpath.join(folder, match[0])), source))
        return name

    added(entry)
    return json.dumps({"imports": modules})


def _data_url(source: str) -> str:
    return "data:text/javascript;charset=utf-8;base64," + base64.b64encode(source.encode()).decode()
