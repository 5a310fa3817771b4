"""The checks on a JSON Schema that llguidance does not make, and finding where a keyword stands."""

import difflib
import json
from collections.abc import Iterator
from typing import Any

from playground.errors import PlaygroundError

MAX_DEPTH = 64
MAX_DEFINITIONS = 200

ENFORCED = (
    *("type", "enum", "const", "anyOf", "allOf", "oneOf", "$ref", "$defs", "definitions"),
    *("properties", "required", "additionalProperties", "patternProperties", "minProperties", "maxProperties"),
    *("items", "prefixItems", "additionalItems", "minItems", "maxItems"),
    *("minLength", "maxLength", "pattern", "format"),
    *("minimum", "maximum", "exclusiveMinimum", "exclusiveMaximum", "multipleOf"),
)
_BY_LOWER_CASE = {keyword.lower(): keyword for keyword in ENFORCED}
_NAMED_PARTS = ("properties", "patternProperties", "$defs", "definitions")
_PARTS = ("items", "prefixItems", "additionalItems", "additionalProperties", "anyOf", "allOf", "oneOf")
_STANDARD_LOOKALIKES = ("uniqueItems", "unevaluatedItems", "unevaluatedProperties")  # llguidance refuses these itself

Path = tuple[str, ...]


def check_is_json(schema: Any) -> None:
    """Before anything else reads it: Python's own recursion gives out on an object that is deep enough."""
    level = [schema]
    for _ in range(MAX_DEPTH):
        objects = [it.values() if isinstance(it, dict) else it for it in level if isinstance(it, dict | list | tuple)]
        level = list({id(it): it for values in objects for it in values}.values())
        if any(isinstance(it, int) and abs(it) >= 2**64 for it in level):
            raise PlaygroundError("json_schema holds a whole number of over 64 bits, which cannot be enforced exactly.")
    if level:
        raise PlaygroundError(f"json_schema is nested more than {MAX_DEPTH} levels deep: make it flatter.")
    try:
        json.dumps(schema, allow_nan=False, ensure_ascii=False).encode()
    except (TypeError, ValueError):
        raise PlaygroundError("json_schema holds something that is not JSON, such as NaN: remove that.") from None


def check_schema(schema: Any) -> None:
    if schema is not True and not isinstance(schema, dict):
        raise PlaygroundError('json_schema must be an object, such as {"type": "string"}.')
    check_is_json(schema)
    definitions = 0
    for path, part in _parts(schema):
        definitions += path[-2:-1] in [("$defs",), ("definitions",)]
        if definitions > MAX_DEFINITIONS:
            raise PlaygroundError(f"json_schema has over {MAX_DEFINITIONS} definitions, which is the limit: use fewer.")
        if fault := _fault(part):
            raise PlaygroundError(f"json_schema{_at(path)}: {fault}")


def place_of(keyword: str, schema: Any) -> str:
    """Such as ", at “properties.tags”". Empty at the top."""
    return next((_at(path) for path, part in _parts(schema) if keyword in part), "")


def _fault(part: dict[Any, Any]) -> str | None:
    if not str(part.get("$ref", "#")).startswith("#"):
        return "“$ref” may only point into this schema, as “#/$defs/name” does. Nothing is fetched: paste that part in."
    if "x-guidance" in part:
        return "“x-guidance” is not supported: remove it."
    least, required = part.get("minProperties"), part.get("required")
    if isinstance(least, int | float) and least > max(1, len(required) if isinstance(required, list) else 0):
        return "“minProperties” cannot be enforced, since a key could be written twice. List the keys in “required”."
    # The standard says to ignore an unknown keyword, but one that is nearly a known one was meant to count.
    for keyword in part.keys() - {*ENFORCED, *_STANDARD_LOOKALIKES}:
        if close := difflib.get_close_matches(str(keyword)[:40].lower(), _BY_LOWER_CASE, 1, 0.85):
            meant = _BY_LOWER_CASE[close[0]]
            return f"{keyword[:40]!r} is not a keyword, so it would not be enforced. Did you mean “{meant}”?"
    return None


def _parts(schema: Any, path: Path = ()) -> Iterator[tuple[Path, dict[Any, Any]]]:
    """The schema, and every schema inside it."""
    if isinstance(schema, list):
        for index, item in enumerate(schema):
            yield from _parts(item, (*path, str(index)))
    if not isinstance(schema, dict):
        return
    yield path, schema
    for keyword, value in schema.items():
        if keyword in _PARTS:
            yield from _parts(value, (*path, keyword))
        elif keyword in _NAMED_PARTS and isinstance(value, dict):
            for name, item in value.items():
                yield from _parts(item, (*path, keyword, str(name)))


def _at(path: Path) -> str:
    return f", at “{' '.join('.'.join(path).split())[-80:]}”" if path else ""
