"""The small language of lesson files: conditions such as `p(" Paris") > 40%`, and sentences with {measures} in them.

Python's parser reads it, but nothing is executed: a measure's name is looked up, and all else is refused.
"""

import ast
import inspect
import itertools
import operator
import re
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, get_args

from playground.errors import PlaygroundError
from playground.lessons.measures import MEASURES, Measure, Value, plainly
from playground.runs.registry import KINDS
from playground.runs.requests.fields import Text
from playground.runs.trace import Trace
from playground.wording import nearest

_COMPARISONS: dict[type[ast.cmpop], Callable[[Any, Any], bool]] = {
    ast.Eq: operator.eq,
    ast.NotEq: operator.ne,
    ast.Lt: operator.lt,
    ast.LtE: operator.le,
    ast.Gt: operator.gt,
    ast.GtE: operator.ge,
    ast.In: lambda part, whole: part.casefold() in whole.casefold(),
    ast.NotIn: lambda part, whole: part.casefold() not in whole.casefold(),
}
_STRING_OR_PERCENTAGE = re.compile(r"""("(?:\\.|[^"\\])*"|'(?:\\.|[^'\\])*')|([\d.]+)%""")
_BLANK = re.compile(r"\{([^{}]*)\}")


@dataclass(frozen=True)
class _Term:
    """A constant, a measure or a condition, ready to be read off a trace."""

    read: Callable[[Trace], Value]
    type: type
    show: Callable[[Any], str] = plainly


class Condition:
    def __init__(self, source: str, kind: str) -> None:
        self.source = source
        self._term = _compile(source, kind)
        if self._term.type is not bool:
            raise PlaygroundError(f"{source!r} is not true or false: compare it with something, as in kept > 10.")

    def holds(self, trace: Trace) -> bool:
        return bool(self._term.read(trace))


class Sentence:
    """Words, with blanks in braces that a run fills in."""

    def __init__(self, source: str, kind: str) -> None:
        self.source = source
        self.fixed_words = _BLANK.sub(" ", source)
        self.blanks = {blank: _compile(blank, kind) for blank in _BLANK.findall(source)}

    def filled(self, trace: Trace) -> str:
        shown = {blank: term.show(term.read(trace)) for blank, term in self.blanks.items()}
        return _BLANK.sub(lambda blank: shown[blank[1]], self.source)


def _compile(source: str, kind: str) -> _Term:
    python = _STRING_OR_PERCENTAGE.sub(lambda found: found[1] or f"{found[2]}e-2", source.strip())
    try:
        return _term(ast.parse(python, mode="eval").body, kind)
    except PlaygroundError as problem:
        raise PlaygroundError(f"{source!r}: {problem}") from None
    except (SyntaxError, TypeError, ValueError, RecursionError):
        raise PlaygroundError(f'{source!r} cannot be read: write it like p(" Paris") > 40%.') from None


def _term(node: ast.expr, kind: str) -> _Term:
    match node:
        case ast.Name(name):
            return _reading(name, [], kind)
        case ast.Call(ast.Name(name), arguments, []):
            return _reading(name, [_constant(argument) for argument in arguments], kind)
        case ast.Compare(left, signs, rights):
            pairs = itertools.pairwise(_term(side, kind) for side in (left, *rights))
            return _joined(all, [_comparison(sign, *pair) for sign, pair in zip(signs, pairs, strict=True)])
        case ast.BoolOp(word, parts):
            return _joined(all if isinstance(word, ast.And) else any, [_term(part, kind) for part in parts])
        case ast.UnaryOp(ast.Not(), part):
            return _joined(lambda truths: not any(truths), [_term(part, kind)])
    value = _constant(node)
    return _Term(lambda _: value, type(value))


def _constant(node: ast.expr) -> Value:
    if not isinstance(value := ast.literal_eval(node), Value):
        raise ValueError(value)
    return value


def _comparison(sign: ast.cmpop, left: _Term, right: _Term) -> _Term:
    if type(sign) not in _COMPARISONS:
        raise PlaygroundError("compare with ==, !=, <, <=, >, >=, in or not in.")
    texts = [left.type, right.type].count(str)
    if texts == 1 or (texts == 0 and isinstance(sign, ast.In | ast.NotIn)):
        raise PlaygroundError("compare a number with a number, and look for text in text.")
    return _Term(lambda trace: _COMPARISONS[type(sign)](left.read(trace), right.read(trace)), bool)


def _joined(join: Callable[[Any], bool], parts: list[_Term]) -> _Term:
    if any(part.type is not bool for part in parts):
        raise PlaygroundError("and, or and not join comparisons, such as kept > 10.")
    return _Term(lambda trace: join(part.read(trace) for part in parts), bool)


def _reading(name: str, arguments: list[Value], kind: str) -> _Term:
    measures = MEASURES.get(kind, {})
    if measure := measures.get(name):
        return _measured(name, measure, arguments)
    settings = _settings(kind)
    if name not in settings:
        raise PlaygroundError(f"a {kind} run has no {name}.{nearest(name, [*measures, *settings])}")
    if arguments:
        raise PlaygroundError(f"{name} is a setting: write it with no brackets.")
    if settings[name] is str:
        return _Term(lambda trace: getattr(trace.request, name) or "", str)
    return _Term(lambda trace: getattr(trace.request, name), settings[name])


def _measured(name: str, measure: Measure, arguments: list[Value]) -> _Term:
    signature = inspect.signature(measure.read)
    wanted = list(signature.parameters.values())[1:]
    least = sum(each.default is each.empty for each in wanted)
    fitting = all(type(given) is each.annotation for given, each in zip(arguments, wanted, strict=False))
    if not (fitting and least <= len(arguments) <= len(wanted)):
        names = ", ".join(f'"{each.name}"' if each.annotation is str else each.name for each in wanted)
        raise PlaygroundError(f"write it as {name}({names})." if wanted else f"write {name} with no brackets.")
    return _Term(lambda trace: measure.read(trace, *arguments), signature.return_annotation, measure.show)


def _settings(kind: str) -> dict[str, type]:
    """The request's fields that hold one number, truth or text. A text that is left out counts as empty."""
    types: dict[str, Any] = {}
    for name, field in KINDS[kind].request.model_fields.items():
        choices = get_args(field.annotation)
        if field.annotation in get_args(Value):
            types[name] = field.annotation
        elif field.annotation == Text | None or (choices and all(isinstance(choice, str) for choice in choices)):
            types[name] = str
    return types
