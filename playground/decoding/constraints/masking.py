"""A plain schema as llguidance is given it: with the same meaning, but spelt so that its masks are exact."""

import json
from typing import Any

from playground.decoding.constraints.numbers import NUMBER_KEYWORDS, pieces

_OTHER_TYPES = ["null", "boolean", "string", "array", "object"]

_BY_FOUR = "(?:0[48]|[2468][048]|[13579][26])"
_YEAR = "(?:[1-9][0-9]{3}|0[1-9][0-9]{2}|00[1-9][0-9]|000[1-9])"
_NOT_29_FEBRUARY = "(?:(?:0[13-9]|1[0-2])-[0-9]{2}|02-(?:[01][0-9]|2[0-8]))"
_DATE = f"(?:{_YEAR}-{_NOT_29_FEBRUARY}|(?:[0-9]{{2}}{_BY_FOUR}|{_BY_FOUR}00)-02-29)"
_TIME = "[0-9]{2}:[0-9]{2}:[0-5]"
# What llguidance's own formats leave out: leap years, a 60th second, and the length of a host's name.
_STRICTER: dict[str, dict[str, Any]] = {
    "date": {"pattern": f"^{_DATE}"},
    "time": {"pattern": f"^{_TIME}"},
    "date-time": {"pattern": f"^{_DATE}[Tt]{_TIME}"},
    "hostname": {"maxLength": 253},
}


def for_masking(plain: dict[str, Any]) -> dict[str, Any]:
    # A key with an escape, such as "\u0061", would pass for another key than "a", and so dodge the rule for "a".
    # Keys that a pattern allows have no such escapes. Where the schema has patterns of its own, no text gets any.
    any_key = '"patternProperties":' not in json.dumps(plain)
    style = {"whitespace_pattern": " ", "json_allow_general_unicode_escapes": True}
    parts: list[dict[str, Any]] = []
    spelt = _part(plain, parts)
    for part in (it for it in parts if it.get("properties") or it.get("patternProperties")):
        others = part.get("additionalProperties", True)
        if any_key and others in (True, {}):
            _allow_any_key(part)
        elif others is not False:
            style["json_allowed_escapes"] = 'nrbtf"\\'
    return spelt | {"x-guidance": style}


def _allow_any_key(part: dict[str, Any]) -> None:
    """llguidance reads keywords in their order, and needs these three together."""
    before = dict(part)
    part.clear()
    for keyword, value in before.items():
        part.setdefault(keyword, value)
        if keyword == "properties":
            part.pop("additionalProperties", None)
            part |= {"patternProperties": {"": True}, "additionalProperties": False}


def _part(plain: Any, parts: list[dict[str, Any]]) -> Any:
    """Each schema that is made is also added to `parts`."""
    if isinstance(plain, bool):
        return plain
    part = {keyword: value for keyword, value in plain.items() if keyword not in NUMBER_KEYWORDS}
    for keyword, value in part.items():
        if keyword in ("items", "additionalProperties"):
            part[keyword] = _part(value, parts)
        elif keyword in ("prefixItems", "anyOf", "allOf"):
            part[keyword] = [_part(it, parts) for it in value]
        elif keyword == "oneOf":
            part[keyword] = [_part(_looked_up(it), parts) for it in value]
        elif keyword in ("properties", "patternProperties", "$defs"):
            part[keyword] = {name: _part(it, parts) for name, it in value.items()}
    if plain.keys() & NUMBER_KEYWORDS:
        part["allOf"] = [*part.get("allOf", []), {"anyOf": [*pieces(plain), {"type": _OTHER_TYPES}]}]
    if stricter := _STRICTER.get(str(part.get("format"))):
        part["allOf"] = [*part.get("allOf", []), stricter]
    if "oneOf" in part and _are_different_constants(part["oneOf"]):
        part["allOf"] = [*part.get("allOf", []), {"anyOf": part.pop("oneOf")}]
    parts.append(part)
    return part


def _looked_up(option: Any) -> Any:
    """llguidance can tell that two `$ref`s do not overlap only if a keyword beside each makes it look them up."""
    return {"type": ["number", *_OTHER_TYPES]} | option if isinstance(option, dict) and "$ref" in option else option


def _are_different_constants(options: list[Any]) -> bool:
    constants = [it["const"] for it in options if isinstance(it, dict) and "const" in it]
    return len({it for it in constants if not isinstance(it, dict | list)}) == len(options)
