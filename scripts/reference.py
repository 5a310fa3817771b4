"""Write the docs' field reference and the trace's JSON Schema from the types: python -m scripts.reference"""

import inspect
import json
from pathlib import Path
from typing import Any

from pydantic.json_schema import models_json_schema

from playground.cli.fields import FieldGuide, guides
from playground.runs.kinds.denoise.request import Denoising
from playground.runs.kinds.sample.request import Sampling
from playground.runs.registry import KINDS
from playground.runs.requests.constraints import Constrained
from playground.runs.requests.fields import WithModel, WithPrompt
from playground.runs.requests.knobs import PRESETS
from playground.runs.trace import FORMAT

DOCS = Path(__file__).parent.parent / "docs"
MARK = "<!-- The rest of this page is written by `python -m scripts.reference`. -->\n"

REQUESTS = {name: kind.request for name, kind in KINDS.items()}
GROUPS: dict[str, Any] = {
    "Model": WithModel,
    "Input": WithPrompt,
    "Constraints": Constrained,
    "Knobs": Sampling,
    "Denoising": Denoising,
}
"""Fields that several kinds share. A kind lists one of them again only if it differs there."""

_BOUNDS = {"ge": "minimum", "le": "maximum", "gt": "exclusiveMinimum", "lt": "exclusiveMaximum"}


def api_page() -> str:
    prose = (DOCS / "api.md").read_text(encoding="utf-8").partition(MARK)[0]
    return prose + MARK + "\n" + "\n\n".join(_sections()) + "\n"


def _sections() -> list[str]:
    own = {kind: guides(kind) for kind in KINDS}
    shared = []
    for title, base in GROUPS.items():
        kinds = [kind for kind, request in REQUESTS.items() if issubclass(request, base)]
        fields = [it for it in own[kinds[0]] if it.name in base.model_fields and all(it in own[k] for k in kinds)]
        own |= {kind: [it for it in own[kind] if it not in fields] for kind in kinds}
        shared += [f"### {title}", f"For {', '.join(f'`{kind}`' for kind in kinds)}.", _fields(fields)]
    sections = []
    for kind, request in REQUESTS.items():
        groups = [f"[{title}](#{title.lower()})" for title, base in GROUPS.items() if issubclass(request, base)]
        also = f" It also takes the fields under {', '.join(groups)}." if groups else ""
        sections += [f"### `{kind}`", f"{inspect.getdoc(request)}{also}", _fields(own[kind])]
    knobs = [f"`{name}`" for name in PRESETS["raw"]]
    presets = [[f"`{name}`", *(f"{value:g}" for value in values.values())] for name, values in PRESETS.items()]
    return [*sections, *shared, "### Presets", _table(["`preset`", *knobs], presets)]


def _fields(fields: list[FieldGuide]) -> str:
    rows = [[f"`{it.name}`", it.values, it.default, it.help] for it in fields]
    return _table(["Field", "Values", "Default", "Meaning"], rows)


def _table(header: list[str], rows: list[list[str]]) -> str:
    return "\n".join(f"| {' | '.join(row)} |" for row in [header, ["---"] * len(header), *rows])


def trace_schema() -> str:
    references, schema = models_json_schema([(kind.trace, "validation") for kind in KINDS.values()])
    definitions = {name: _portable(definition) for name, definition in schema["$defs"].items()}
    for definition in definitions.values():
        fields = definition["properties"]
        if "kind" in fields:
            definition["required"] = ["kind", *definition.get("required", [])]
        for holder, key in ((fields, "seed"), (fields.get("seeds", {}), "items")):
            if key in holder:  # JavaScript cannot hold a large seed as a number
                holder[key] = {"anyOf": [holder[key], {"type": "string", "pattern": "^[0-9]{1,19}$"}]}
    whole = {
        "$schema": "https://json-schema.org/draft/2020-12/schema",
        "title": f"Decoding Playground trace, format {FORMAT}",
        "oneOf": list(references.values()),
        "$defs": definitions,
    }
    return json.dumps(whole, indent=1, sort_keys=True) + "\n"


def _portable(schema: Any, *, names: bool = False) -> Any:
    """Without pydantic's own keywords, and open to the keys that a later release adds."""
    if isinstance(schema, list):
        return [_portable(each) for each in schema]
    if not isinstance(schema, dict):
        return schema
    if names:
        return {name: _portable(each) for name, each in schema.items()}
    return {
        _BOUNDS.get(key, key): _portable(value, names=key == "properties")
        for key, value in schema.items()
        if key not in ("title", "slider", "discriminator") and (key, value) != ("additionalProperties", False)
    }


if __name__ == "__main__":
    (DOCS / "api.md").write_text(api_page(), encoding="utf-8")
    (DOCS / "trace.schema.json").write_text(trace_schema(), encoding="utf-8")
