"""What a user's function or class says about itself: its name, its knobs, and where its code is."""

import inspect
import math
import re
import traceback
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from pathlib import Path
from types import CodeType
from typing import Annotated, Any, get_args, get_origin

from playground.decoding.stages.knob import Knob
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

    @classmethod
    def of(cls, code: Callable[..., Any], role: Role = STAGE) -> "Definition":
        is_class = isinstance(code, type)
        function = inspect.unwrap(code.__call__ if is_class else code)  # type: ignore[operator]
        if not inspect.isfunction(function) or not re.fullmatch(NAME, code.__name__):
            raise PlaygroundError(f"@playground.{role.noun} goes above a def, or above a class that has __call__.")
        call = list(inspect.signature(function, eval_str=True).parameters.values())[1 if is_class else 0 :]
        owner, taken = f"{role.noun} {code.__name__}", len(role.takes)
        if len(call) < taken:
            first = "parameter" if taken == 1 else f"{taken} parameters"
            raise PlaygroundError(f"The {owner} must take {', '.join(role.takes)} as its first {first}.")
        init = list(inspect.signature(code, eval_str=True).parameters.values()) if is_class else []
        knobs = {it.name: found for it in (*init, *call[taken:]) if (found := _knob(owner, it))}
        init_names = [it.name for it in init if it.name in (*knobs, "history")]
        call_names = [it.name for it in call[taken:] if it.name in (*knobs, "history")]
        summary = " ".join((code.__doc__ or "").strip().partition("\n\n")[0].split())
        untyped = frozenset(it.name for it in (*init, *call) if it.annotation is it.empty)
        return cls(role, code.__name__, summary, code, knobs, init_names, call_names, function.__code__, untyped)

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
