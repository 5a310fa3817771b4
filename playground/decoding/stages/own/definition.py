"""What a user's function or class says about itself: its name, its knobs, and where its code is."""

import inspect
import math
import re
import traceback
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from types import CodeType
from typing import Annotated, Any, get_args, get_origin

from playground.decoding.stages.knob import Knob
from playground.decoding.stages.own.processor import copy_of, is_processor
from playground.errors import PlaygroundError
from playground.wording import nearest

Value = bool | int | float | str

NAME = r"[^\W\d]\w{0,63}"
_NOUNS: dict[type, str] = {bool: "true or false", int: "a whole number", float: "a number", str: "text"}


@dataclass(frozen=True)
class Role:
    """What a user's code is for."""

    noun: str
    """Also the name of its decorator."""
    takes: tuple[str, ...]
    """What is passed to it, before its knobs."""
    field: str
    """The field of a request that names it."""


STAGE = Role("stage", ("the logits",), "stages")
_PROCESSOR_TAKES = ("input_ids", "scores")
POLICY = Role("policy", ("the masks' probabilities", "their candidates", "the schedule's count"), "policy")
DECODER = Role("decoder", ("the model", "the prompt"), "decoder")


@dataclass(frozen=True)
class Definition:
    role: Role
    name: str
    summary: str
    code: Callable[..., Any]
    knobs: dict[str, Knob]
    """A knob's type is that of its default."""
    init_parameters: list[str]
    call_parameters: list[str]
    """Which knobs a class is made with, and which are passed at each step. `history` counts as one."""
    body: CodeType
    """The function that is called at each step."""
    untyped: frozenset[str]
    """Parameters with no annotation. The 1 of `top_p=1` does not say that 0.9 would be wrong."""
    has_state: bool = False
    """If so, `code` makes the thing that is called at each step, once for each text."""
    is_processor: bool = False
    """If so, it is called as transformers calls a `LogitsProcessor`."""

    @classmethod
    def of(cls, code: Callable[..., Any], role: Role = STAGE, name: str | None = None) -> "Definition":
        is_class, processor = isinstance(code, type), role == STAGE and is_processor(code)
        if name is not None and not (isinstance(name, str) and re.fullmatch(NAME, name)):
            raise PlaygroundError("name must be a Python name, such as min_length.")
        if processor and not is_class and not inspect.isfunction(code):
            return cls._of_object(code, name or type(code).__name__)
        function = inspect.unwrap(code.__call__ if is_class else code)  # type: ignore[operator]
        if not inspect.isfunction(function) or not re.fullmatch(NAME, name or code.__name__):
            raise PlaygroundError(f"@playground.{role.noun} goes above a def, or above a class that has __call__.")
        call = list(inspect.signature(function, eval_str=True).parameters.values())[1 if is_class else 0 :]
        name, takes = name or code.__name__, _PROCESSOR_TAKES if processor else role.takes
        owner, taken = f"{role.noun} {name}", len(takes)
        if len(call) < taken:
            first = "parameter" if taken == 1 else f"{taken} parameters"
            raise PlaygroundError(f"The {owner} must take {', '.join(takes)} as its first {first}.")
        init = list(inspect.signature(code, eval_str=True).parameters.values()) if is_class else []
        knobs = {it.name: found for it in (*init, *call[taken:]) if (found := _knob(owner, it))}
        init_names = [it.name for it in init if it.name in (*knobs, "history")]
        call_names = [it.name for it in call[taken:] if it.name in (*knobs, "history")]
        summary = " ".join((code.__doc__ or "").strip().partition("\n\n")[0].split())
        untyped = frozenset(it.name for it in (*init, *call) if it.annotation is it.empty)
        body = function.__code__
        return cls(role, name, summary, code, knobs, init_names, call_names, body, untyped, is_class, processor)

    @classmethod
    def _of_object(cls, processor: Any, name: str) -> "Definition":
        """A processor that has been made already, and so has no knobs. Every text starts from it as it is now."""
        try:
            make = partial(copy_of, copy_of(processor))
        except Exception as error:
            raise PlaygroundError(
                f"The stage {name} cannot be copied for each text ({described(error)}). "
                "Pass a class that needs no arguments in its place."
            ) from error
        # It may also be a bound method, or a partial.
        candidates: list[Any] = [processor, getattr(processor, "func", None), type(processor).__call__]
        body = next((it.__code__ for it in map(inspect.unwrap, candidates) if hasattr(it, "__code__")), None)
        if body is None:
            raise PlaygroundError(f"The stage {name} is not written in Python. Call it from a def.")
        summary = "A logits processor of transformers."
        return cls(STAGE, name, summary, make, {}, [], [], body, frozenset(), has_state=True, is_processor=True)

    def completed(self, given: Mapping[str, Value]) -> dict[str, Value]:
        """A value for every knob."""
        values = {name: knob.default for name, knob in self.knobs.items()}
        for name, value in given.items():
            if name not in values:
                advice = nearest(name, values) or f" Its knobs are: {', '.join(values) or 'none'}."
                raise PlaygroundError(f"{self.role.field}: {self.name} has no knob {name}.{advice}")
            wanted = type(values[name])
            if wanted is int and name in self.untyped and isinstance(value, float) and not value.is_integer():
                wanted = float
            converts = {wanted, type(value)} == {int, float} and wanted(value) == value
            if type(value) is not wanted and not converts:
                raise PlaygroundError(
                    f"{self.role.field}: {name} of {self.name} must be {_NOUNS[wanted]}, not {value!r}."
                )
            values[name] = wanted(value)
        return values

    def failure(self, what: str, line: int | None = None) -> PlaygroundError:
        where = f"line {line or self.body.co_firstlineno} of {Path(self.body.co_filename).name}"
        return PlaygroundError(f"The {self.role.noun} {self.name} failed at {where}: {what}")

    def guarded(self, code: Callable[..., Any], /, *arguments: Any, **keywords: Any) -> Any:
        """Call some of the user's code, and turn any error into a refusal that names its line."""
        try:
            return code(*arguments, **keywords)
        except (Exception, SystemExit) as error:
            raise self.failure(described(error), last_line_in(self.body.co_filename, error)) from error


def last_line_in(file: str, error: BaseException) -> int | None:
    """The deepest line of that file through which the error passed."""
    lines = [line for frame, line in traceback.walk_tb(error.__traceback__) if frame.f_code.co_filename == file]
    return lines[-1] if lines else None


def described(error: BaseException) -> str:
    message = " ".join(str(error.msg if isinstance(error, SyntaxError) else error).split())[:300]
    return message if isinstance(error, PlaygroundError) else f"{type(error).__name__}: {message}".removesuffix(": ")


def _knob(owner: str, parameter: inspect.Parameter) -> Knob | None:
    name, default, annotation = parameter.name, parameter.default, parameter.annotation
    if name == "history" or parameter.kind in (parameter.VAR_POSITIONAL, parameter.VAR_KEYWORD):
        return None
    if default is parameter.empty:
        raise PlaygroundError(f"The {owner} needs a default for {name}, as in `{name}=0.5`.")
    # Text has to be annotated: it may name a file, and any visitor can set a knob.
    if annotation is parameter.empty and isinstance(default, int | float) and math.isfinite(default):
        annotation = type(default)
    kind, *extras = get_args(annotation) if get_origin(annotation) is Annotated else (annotation,)
    if kind not in _NOUNS:
        return None
    if not isinstance(default, int | float if kind is float else kind) or (
        kind is float and not math.isfinite(default)
    ):
        raise PlaygroundError(f"In the {owner}, the default of {name} must be {_NOUNS[kind]}, not {default!r}.")
    span = next((extra for extra in extras if isinstance(extra, tuple) and len(extra) == 2), None)
    return Knob(kind(default), name, "", _slider(kind, default, span) if kind in (int, float) else ())


def _slider(kind: type, default: float, span: tuple[float, float] | None) -> tuple[float, float, float]:
    """`Annotated[float, (0, 5)]` gives the range. Otherwise it is guessed from the default."""
    if span is None:
        reach = 1 if kind is float and 0.01 <= abs(default) < 1 else 4 * abs(default) or (1 if kind is float else 10)
        span = -reach if default < 0 else 0, reach
    low, high = map(float, span)
    return low, high, 1 if kind is int else 10.0 ** (math.floor(math.log10(abs(high - low) or 1)) - 2)
