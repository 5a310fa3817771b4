"""What pydantic found wrong, said in one line that names the field and the fix."""

from collections.abc import Mapping

from pydantic import ValidationError
from pydantic_core import ErrorDetails

from playground.errors import PlaygroundError
from playground.wording import nearest

_BOUNDS = {"ge": "at least", "le": "at most", "gt": "over", "lt": "under"}
_TYPES = {  # by the first word of pydantic's name for the error
    "int": "a whole number",
    "float": "a number",
    "finite": "a finite number",
    "bool": "true or false",
    "string": "text",
    "list": "a list",
    "dict": "an object",
    "model": "an object",
}


def refusal(error: ValidationError) -> PlaygroundError:
    first = error.errors(include_url=False)[0]
    field, complaint = _field(first), _complaint(first)
    if complaint.endswith((".", "?")) and first["type"] == "value_error":  # a whole sentence, about a whole object
        return PlaygroundError(f"{field}: {complaint}" if field else complaint)
    ending = "" if complaint.endswith("?") else "."
    return PlaygroundError(f"{field} {complaint}{ending}")


def named(key: object) -> str:
    return key if isinstance(key, str) and key.isprintable() and 0 < len(key) <= 60 else shown(key)


def shown(value: object) -> str:
    if isinstance(value, list | tuple | Mapping):
        return "an object" if isinstance(value, Mapping) else "a list"
    if isinstance(value, int) and abs(value) > 10**30:
        return "a number that large"
    if value is None or isinstance(value, bool):
        return {None: "null", True: "true", False: "false"}[value]
    text = " ".join(repr(value).splitlines())
    return text if len(text) <= 40 else text[:39] + "…"


def _field(error: ErrorDetails) -> str:
    path = list(error["loc"])
    if is_key := "[key]" in path[2:]:
        del path[path.index("[key]", 2) - 1 :]
    # After a value that may be of several types, pydantic names the type that it tried.
    if path[:1] == ["runs"]:
        del path[2:3]
    if "pins" in path[::2]:
        del path[2 * path[::2].index("pins") + 2 :]
    if path[:2] == ["sweep", "values"]:
        del path[3:]
    field = ".".join(map(named, path))
    return f"Each key of {field}" if is_key else field


def _complaint(error: ErrorDetails) -> str:
    context, given = error.get("ctx", {}), shown(error["input"])
    for bound, words in _BOUNDS.items():
        if bound in context:
            limit = context[bound]
            return f"must be {words} {int(limit) if limit == int(limit) else limit:,}, not {given}"
    match error["type"]:
        case "value_error":
            return str(context["error"])
        case "missing":
            return "is missing: add it"
        case "literal_error":
            choices = context["expected"].replace("'", "")
            hint = nearest(error["input"], choices.replace(" or ", ", ").split(", "))
            complaint = f"must be {choices}, not {given}"
            return f"{complaint}.{hint}" if hint else complaint
        case "union_tag_not_found" | "union_tag_invalid":
            return "needs a kind: sample, text, beam, infill or continue"
        case "string_too_short":
            return "is empty: type something"
        case "string_too_long":
            return f"is too long: give at most {context['max_length']:,} characters"
        case "string_unicode":
            return "holds half of a character: type it again"
        case "too_short":
            return "is empty: give at least one entry"
        case "too_long":
            return f"is too long: give at most {context['max_length']:,} entries"
    return f"must be {_TYPES.get(error['type'].partition('_')[0], 'a plain JSON value')}, not {given}"
