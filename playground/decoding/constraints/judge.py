"""Whether a finished text matches its rule. The mask is not asked, since it would only repeat its own mistakes.

A schema is judged by `jsonschema`. Patterns are run by Rust's `regex`, which pydantic brings: it never backtracks, so
no pattern can take exponential time. A grammar has no second judge, and nor has a pattern that is too large for Rust's.
"""

import functools
import json
import time
from collections.abc import Callable, Iterator
from decimal import Decimal
from fractions import Fraction
from typing import Any

from playground.decoding.constraints.faults import refusal
from playground.decoding.constraints.matcher import Matcher, Vocabulary
from playground.decoding.constraints.rule import Rule, schema_rule
from playground.decoding.constraints.schema import plain_schema

SPARE_SECONDS, SECONDS_A_TEXT = 2.0, 0.05
"""Of processor time. A schema whose parts refer to each other can have exponentially many ways to fail."""
MAX_DIGITS = 5000
FORMATS = ("date", "time", "date-time", "duration", "hostname", "ipv4", "ipv6", "uuid", "uri")


class Judge:
    """For one run."""

    def __init__(self, rule: Rule) -> None:
        self._rule, self._spare, self._deadline = rule, SPARE_SECONDS, 0.0
        self._searcher = functools.cache(_searcher)
        self._fault = functools.lru_cache(256)(self._find_fault)

    def verdict(self, text: str, whole: bool = True) -> tuple[bool, str | None]:
        """Whether it is valid, and if not, why. A text that was cut off is not valid, and needs no reason."""
        if not whole:
            return False, None
        return (fault := self._fault(text)) is None, fault

    def _find_fault(self, text: str) -> str | None:
        rule = self._rule
        if rule.field == "json_schema":
            return self._in_json(text)
        if rule.field == "choices":
            return None if text in rule.choices else "It is not one of the choices."
        search = self._searcher(rf"\A(?:{rule.source})\z") if rule.field == "regex" else None
        matches = search(text) if search else _mask_allows(rule, text)
        return None if matches else f"It does not match the {rule.noun}."

    def _in_json(self, text: str) -> str | None:
        try:
            value = _read(text)
        except json.JSONDecodeError as broken:
            return f"It is not JSON: it goes wrong at character {broken.pos + 1}."
        except (ValueError, ArithmeticError, RecursionError):
            return "It holds NaN, an endless number or endless nesting."
        errors = self._validator.iter_errors(value)
        self._deadline = time.thread_time() + self._spare + SECONDS_A_TEXT
        try:
            error = next(errors, None)
        except RecursionError:
            raise refusal(self._rule, "too deep") from None
        self._spare = min(self._deadline - time.thread_time(), SPARE_SECONDS)
        return _sentence(error) if error else None

    @functools.cached_property
    def _validator(self) -> Any:
        from jsonschema import Draft202012Validator as Standard
        from jsonschema import FormatChecker, ValidationError, validators
        from referencing import Registry

        def keyword(json_type: str, holds: Callable[[Any, Any], bool]) -> Callable[..., list[Any]]:
            return lambda validator, given, value, _: (
                [ValidationError("")] if validator.is_type(value, json_type) and not holds(value, given) else []
            )

        def reference(*arguments: Any) -> Any:
            self._check_time()
            return Standard.VALIDATORS["$ref"](*arguments)

        def by_pattern(validator: Any, patterns: Any, value: Any, _: Any) -> Iterator[Any]:
            for key in value if isinstance(value, dict) else ():
                for pattern in (it for it in patterns if self._found(key, it)):
                    yield from validator.descend(value[key], patterns[pattern], path=key)

        def additional(validator: Any, others: Any, value: Any, schema: Any) -> Iterator[Any]:
            named, patterns = schema.get("properties", ()), schema.get("patternProperties", ())
            for key in value if isinstance(value, dict) else ():
                if key not in named and not any(self._found(key, it) for it in patterns):
                    unwanted = [ValidationError("", path=[key])]
                    yield from unwanted if others is False else validator.descend(value[key], others, path=key)

        # The library's own versions of these use floats, or Python's `re`, which backtracks.
        keywords = {
            "multipleOf": keyword("number", lambda value, step: Fraction(value) % Fraction(step) == 0),
            "pattern": keyword("string", self._found),
            "patternProperties": by_pattern,
            "additionalProperties": additional,
            "$ref": reference,
        }
        types = Standard.TYPE_CHECKER.redefine("integer", lambda _, it: isinstance(it, Decimal) and it == int(it))
        formats = FormatChecker(())
        formats.checkers = {name: Standard.FORMAT_CHECKER.checkers[name] for name in FORMATS}
        formats.checks("email")(lambda it: not isinstance(it, str) or self._found(it, r"\A[^@\s]+@[^@\s]+\z"))
        schema = json.loads(json.dumps(plain_schema(json.loads(self._rule.source))), parse_float=Decimal)
        return validators.extend(Standard, keywords, type_checker=types)(
            schema, registry=Registry(), format_checker=formats
        )

    def _found(self, text: str, pattern: str) -> bool:
        self._check_time()
        if search := self._searcher(pattern):
            return search(text)
        return _mask_allows(schema_rule({"pattern": pattern}), json.dumps(text, ensure_ascii=False))

    def _check_time(self) -> None:
        if time.thread_time() > self._deadline:
            raise refusal(self._rule, "too expensive")


def _read(text: str) -> Any:
    """Numbers are read as decimals, so none is rounded."""

    def number(digits: str) -> Decimal:
        if max(len(digits), abs((value := Decimal(digits)).adjusted())) > MAX_DIGITS:
            raise ValueError
        return value

    return json.loads(text, parse_int=number, parse_float=number, parse_constant=int)  # int refuses NaN and Infinity


def _sentence(error: Any) -> str:
    subject = f"“{'.'.join(map(str, error.absolute_path))[-60:]}”" if error.absolute_path else "It"
    keyword, given = error.validator, error.validator_value
    if keyword == "required":
        return f"{subject} lacks the key “{next(key for key in given if key not in error.instance)[:60]}”."
    if keyword in (None, "additionalProperties"):
        return f"{subject} is not allowed by the schema."
    shown = f": {given}" if isinstance(given, str | int | Decimal) and keyword not in ("pattern", "const") else ""
    return f"{subject} breaks the schema's “{keyword}{shown}”."


def _searcher(pattern: str) -> Callable[[str], bool] | None:
    from pydantic_core import SchemaError, SchemaValidator, core_schema  # A run with no constraint needs no pydantic.

    try:
        return SchemaValidator(core_schema.str_schema(pattern=pattern, regex_engine="rust-regex")).isinstance_python
    except SchemaError:
        return None


def _mask_allows(rule: Rule, text: str) -> bool:
    return Matcher(rule, _bytes()).matches(_bytes()(text.encode("utf-8", "replace")))


@functools.cache
def _bytes() -> Vocabulary:
    return Vocabulary([])
