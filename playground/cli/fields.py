"""A request's fields in plain words, read from its type. The flags and the reference in the docs are made of these."""

import json
from dataclasses import dataclass
from typing import Any, Literal

from playground.runs.registry import KINDS
from playground.runs.requests.knobs import DEFAULT_ORDER, PRESETS

Shape = Literal["switch", "one", "many", "json"]

_NOUNS = {"integer": "whole number", "number": "number", "string": "text", "boolean": "true or false"}
_UNBOUNDED = 2**31 - 1


@dataclass(frozen=True)
class FieldGuide:
    name: str
    shape: Shape
    values: str
    default: str
    """Empty if the field is simply left out."""
    help: str


def guides(kind: str) -> list[FieldGuide]:
    properties = KINDS[kind].request.model_json_schema()["properties"]
    schemas = {name: schema.get("anyOf", [schema])[0] for name, schema in properties.items() if name != "kind"}
    return [
        FieldGuide(name, _shape(schema), _values(schema), _default(kind, name), properties[name].get("description", ""))
        for name, schema in schemas.items()
    ]


def _shape(schema: dict[str, Any]) -> Shape:
    if schema.get("type") == "array":
        return "many" if schema["items"].get("type") in _NOUNS else "json"
    return "switch" if schema.get("type") == "boolean" else "one" if schema.get("type") in _NOUNS else "json"


def _values(schema: dict[str, Any]) -> str:
    if "enum" in schema:
        return ", ".join(schema["enum"])
    if schema.get("type") == "array":
        items = schema["items"]
        return f"list: {_values(items)}" if _shape(schema) == "many" else "list"
    noun = _NOUNS.get(schema.get("type", ""), "object")
    # Pydantic names a bound one way or the other, depending on the validators that it follows.
    low, high = schema.get("minimum", schema.get("ge")), schema.get("maximum", schema.get("le"))
    if low is None:
        return noun
    if high is None or high == _UNBOUNDED:
        return f"{noun}, from {low:g}"
    return f"{noun}, {low:,.12g} to {'2^63 - 1' if high == 2**63 - 1 else format(high, ',.12g')}"


def _default(kind: str, name: str) -> str:
    request, field = KINDS[kind].request, KINDS[kind].request.model_fields[name]
    if field.is_required():
        return "required"
    if "preset" in request.model_fields and name in PRESETS["raw"]:
        return "the preset's"
    if field.default == list(DEFAULT_ORDER):
        return ", ".join(DEFAULT_ORDER)
    if field.default in (None, "", [], {}):
        return ""
    in_chat = request._implied({"messages": []}).get(name, field.default)
    return _written(field.default) + (f" ({_written(in_chat)} with messages)" if in_chat != field.default else "")


def _written(value: object) -> str:
    return value if isinstance(value, str) else json.dumps(value).removesuffix(".0")
