"""Reads a JSON Schema of any draft into a plain one, and refuses by name what a mask cannot enforce.

A plain schema is in the draft of 2020 and holds only keywords that count. Each `$ref` in it points into one `$defs`.
"""

import difflib
import json
from typing import Any

from playground.decoding.constraints.numbers import NUMBER_KEYWORDS, number_fault
from playground.decoding.constraints.patterns import in_rust_syntax
from playground.errors import PlaygroundError

MAX_DEPTH = 64
MAX_DEFINITIONS = 200

_FOR_TYPE = {
    "object": (
        *("properties", "required", "additionalProperties", "patternProperties", "minProperties", "maxProperties"),
        *("propertyNames", "dependencies", "dependentRequired", "dependentSchemas", "unevaluatedProperties"),
    ),
    "array": (
        *("items", "prefixItems", "additionalItems", "minItems", "maxItems"),
        *("uniqueItems", "contains", "unevaluatedItems"),
    ),
    "string": ("minLength", "maxLength", "pattern", "format"),
    "number": NUMBER_KEYWORDS,
}
_TYPE_OF = {keyword: name for name, keywords in _FOR_TYPE.items() for keyword in keywords}
_KEYWORDS = (*_TYPE_OF, "type", "enum", "const", "anyOf", "allOf", "oneOf", "$ref", "not", "if")
_BY_LOWER_CASE = {keyword.lower(): keyword for keyword in _KEYWORDS}
# No mask enforces these. Each is let through only with a value that asks for nothing.
_UNENFORCED: dict[str, list[Any]] = {
    "uniqueItems": [False],
    "propertyNames": [True, {}, {"type": "string"}],
    **{keyword: [True, {}] for keyword in ("unevaluatedItems", "unevaluatedProperties")},
    **{keyword: [{}] for keyword in ("dependencies", "dependentRequired", "dependentSchemas")},
    **{keyword: [] for keyword in ("not", "if", "contains", "$dynamicRef", "$recursiveRef", "x-guidance")},
}

Path = tuple[str, ...]


def check_is_json(schema: Any) -> None:
    """Before anything else reads it: Python's own recursion gives out on an object that is deep enough."""
    level = [schema]
    for _ in range(MAX_DEPTH):
        objects = [it.values() if isinstance(it, dict) else it for it in level if isinstance(it, dict | list | tuple)]
        level = list({id(it): it for values in objects for it in values}.values())
    if level:
        raise PlaygroundError(f"json_schema is nested more than {MAX_DEPTH} levels deep: make it flatter.")
    try:
        json.dumps(schema, allow_nan=False, ensure_ascii=False).encode()
    except (TypeError, ValueError):
        raise PlaygroundError("json_schema holds something that is not JSON, such as NaN: remove that.") from None


def plain_schema(schema: Any) -> dict[str, Any]:
    if schema is not True and not isinstance(schema, dict):
        raise PlaygroundError('json_schema must be an object, such as {"type": "string"}.')
    return _Reader().whole({} if schema is True else schema)


class _Reader:
    def __init__(self) -> None:
        self._targets: list[tuple[Any, Path, Any]] = []  # what each `$ref` points to, where, and its resolver
        self._numbers: dict[int, int] = {}  # by a target's id

    def whole(self, schema: dict[str, Any]) -> dict[str, Any]:
        from referencing import Registry, jsonschema

        self._draft = jsonschema.specification_with(str(schema.get("$schema")), default=jsonschema.DRAFT202012)
        top = {keyword: value for keyword, value in schema.items() if keyword != "id"}
        if not isinstance(top.get("$id", ""), str):
            raise _refusal((), "“$id” must be a text.")
        offline: Registry[Any] = Registry()
        plain = self._part(top, (), offline.resolver_with_root(self._draft.create_resource(top)))
        # Reading one target may add more to the list.
        return plain | {"$defs": {str(number): self._part(*target) for number, target in enumerate(self._targets)}}

    def _part(self, part: Any, path: Path, resolver: Any) -> Any:
        if isinstance(part, bool):
            return part
        if not isinstance(part, dict):
            raise _refusal(path, 'this must be a schema, such as {"type": "string"}.')
        plain = _keywords_that_count(part, path)
        if fault := _fault(plain):
            raise _refusal(path, fault)

        def read(child: Any, *steps: object) -> Any:
            has_id = isinstance(child, dict) and isinstance(child.get("$id"), str)
            inner = resolver.in_subresource(self._draft.create_resource({"$id": child["$id"]})) if has_id else resolver
            return self._part(child, (*path, *map(str, steps)), inner)

        for keyword, value in plain.items():
            match keyword, value:
                case "items" | "additionalProperties", _:
                    plain[keyword] = read(value, keyword)
                case "prefixItems" | "anyOf" | "allOf" | "oneOf", list():
                    plain[keyword] = [read(child, keyword, index) for index, child in enumerate(value)]
                case "properties", dict():
                    plain[keyword] = {name: read(child, keyword, name) for name, child in value.items()}
                case "patternProperties", dict():
                    plain[keyword] = {in_rust_syntax(name): read(child, keyword, name) for name, child in value.items()}
                case "pattern", str():
                    plain[keyword] = in_rust_syntax(value)
                case "$ref", _:
                    plain[keyword] = f"#/$defs/{self._number_of(str(value), path, resolver)}"
        return plain

    def _number_of(self, reference: str, path: Path, resolver: Any) -> int:
        try:
            target = resolver.lookup(reference)
        except Exception:  # The search reads the whole of an unchecked schema, and so may raise anything.
            raise _refusal(
                path,
                f"“$ref” must point into this schema, as “#/$defs/name” does, and {reference[:60]!r} does not. "
                "Nothing is fetched: paste that part in.",
            ) from None
        if id(target.contents) not in self._numbers:
            if len(self._targets) == MAX_DEFINITIONS:
                raise PlaygroundError(f"json_schema has over {MAX_DEFINITIONS} definitions, the limit: use fewer.")
            self._numbers[id(target.contents)] = len(self._targets)
            place = tuple(filter(None, reference.rpartition("#")[2].split("/")))
            self._targets.append((target.contents, place, target.resolver))
        return self._numbers[id(target.contents)]


def _keywords_that_count(part: dict[str, Any], path: Path) -> dict[str, Any]:
    types = part.get("type", list(_FOR_TYPE))
    types = ["number" if name == "integer" else name for name in (types if isinstance(types, list) else [types])]
    kept = {}
    for keyword, value in part.items():
        if keyword in _TYPE_OF and _TYPE_OF[keyword] not in types:
            continue
        if keyword in _UNENFORCED:
            if value not in _UNENFORCED[keyword]:
                raise _refusal(path, f"“{keyword}” cannot be enforced token by token. Remove it.")
        elif keyword in _KEYWORDS:
            kept[keyword] = value
        elif meant := _misspelt(keyword):
            raise _refusal(
                path, f"{keyword[:40]!r} is not a keyword, so it would not be enforced. Did you mean “{meant}”?"
            )
    return _in_todays_words(kept)


def _misspelt(word: str) -> str | None:
    """The standard says to ignore an unknown keyword, but one that is nearly a known one was meant to count."""
    if not word[:1].isalpha() or word.lower().startswith("x-") or word in ("title", "description", "default"):
        return None
    close = difflib.get_close_matches(word[:40].lower(), _BY_LOWER_CASE, 1, 0.85)
    return _BY_LOWER_CASE[close[0]] if close else None


def _in_todays_words(part: dict[str, Any]) -> dict[str, Any]:
    """Older drafts give a list as `items`, and true or false as `exclusiveMinimum`."""
    rest = part.pop("additionalItems", True)
    if isinstance(part.get("items"), list):
        part["prefixItems"], part["items"] = part["items"], rest
    for bound, exclusive in (("minimum", "exclusiveMinimum"), ("maximum", "exclusiveMaximum")):
        if isinstance(part.get(exclusive), bool) and part.pop(exclusive) and bound in part:
            part[exclusive] = part.pop(bound)
    return part


def _fault(part: dict[str, Any]) -> str | None:
    least, required = part.get("minProperties"), part.get("required")
    if isinstance(least, int | float) and least > max(1, len(required) if isinstance(required, list) else 0):
        return "“minProperties” cannot be enforced, since a key could be written twice. List the keys in “required”."
    for keyword in ("prefixItems", "anyOf", "allOf", "oneOf"):
        if not isinstance(part.get(keyword, []), list):
            return f"“{keyword}” must be a list of schemas."
    for keyword in ("properties", "patternProperties"):
        if not isinstance(part.get(keyword, {}), dict):
            return f"“{keyword}” must be an object, with a schema for each key."
    return number_fault(part)


def _refusal(path: Path, fault: str) -> PlaygroundError:
    place = f", at “{' '.join('.'.join(path).split())[-80:]}”" if path else ""
    return PlaygroundError(f"json_schema{place}: {fault}")
