"""A user's own stages. definition.py reads one, stage.py runs it, and files.py loads the host's file of them."""

from collections.abc import Callable, Mapping
from typing import Any, TypeVar

from playground.decoding.stages.own import files
from playground.decoding.stages.own.definition import Definition, Value
from playground.decoding.stages.own.stage import OwnStage
from playground.errors import PlaygroundError
from playground.wording import nearest

Code = TypeVar("Code", bound=Callable[..., Any])

_decorated: dict[str, Definition] = {}


def stage(code: Code) -> Code:
    """Make a function of logits, or a class with `__call__` and `accept(token)`, a stage that requests can turn on.

    Its annotated parameters with defaults are its knobs. A parameter named `history` gets the token ids so far.
    """
    definition = Definition.of(code)
    files.being_loaded.get(_decorated)[definition.name] = definition
    return code


def available() -> dict[str, Definition]:
    return files.current().stages | _decorated


def definition_of(name: str) -> Definition:
    known = available()
    if name not in known:
        if error := files.current().error:
            raise PlaygroundError(f"stages: {name} is not loaded, because its file has an error. {error}")
        advice = nearest(name, known) or " The host names its file with --stages or PLAYGROUND_STAGES."
        raise PlaygroundError(f"stages: no stage named {name} is loaded here.{advice}")
    return known[name]


def build(name: str, knobs: Mapping[str, Value]) -> OwnStage:
    definition = definition_of(name)
    return OwnStage(definition, definition.completed(knobs))
