"""An HTML file that holds its own scripts, styles and data, so that it opens with no server and no network."""

import base64
import json
from string import Template

from playground.paths import ASSETS

_SCRIPTS = "file:///js"
"""A made-up address for assets/js. Nothing is fetched from it: the import map gives each script's text instead."""


def offline_page(template: str, scripts: list[str], **parts: str) -> str:
    """Fills in each `$name` of a template in assets/. `scripts` are patterns of files in assets/js."""
    page = Template((ASSETS / template).read_text(encoding="utf-8"))
    return page.substitute(parts, scripts=_SCRIPTS, import_map=_import_map(scripts))


def _import_map(patterns: list[str]) -> str:
    imports, root = {}, ASSETS / "js"
    for path in sorted(path for pattern in patterns for path in root.glob(pattern)):
        address = f"{_SCRIPTS}/{path.relative_to(root).as_posix()}"
        folder = address.rpartition("/")[0]
        # A script in a data URL has no folder for "./" and "../" to start from, so its imports are given one.
        imports[address] = data_url(path.read_text(encoding="utf-8").replace('from ".', f'from "{folder}/.'))
    return json.dumps({"imports": imports})


def data_url(script: str) -> str:
    return "data:text/javascript;charset=utf-8;base64," + base64.b64encode(script.encode()).decode()


def script_json(value: object) -> str:
    """JSON for the inside of a script element, which a "<" in a text could otherwise close."""
    return json.dumps(value).replace("<", "\\u003c")
