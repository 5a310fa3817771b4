"""A user's own stages, policies and decoders. definition.py reads one, and files.py loads the host's file of them."""

from collections.abc import Callable, Mapping
from typing import Any, TypeVar

from playground.decoding.stages.own import files
from playground.decoding.stages.own.definition import DECODER, POLICY, STAGE, Definition, Role, Value
from playground.decoding.stages.own.stage import OwnStage
from playground.errors import PlaygroundError
from playground.wording import nearest

Code = TypeVar("Code", bound=Callable[..., Any])

_decorated: dict[str, Definition] = {}


def stage(code: Code, name: str | None = None) -> Code:
    """Make a function of logits, or a class with `__call__` and `accept(token)`, a stage that requests can turn on.

    Its parameters with defaults are its knobs. A parameter named `history` gets the token ids so far.
    A `LogitsProcessor` of transformers will do too. Requests call it `name`, or else by its function's or class's name.
    """
    return _register(code, STAGE, name)


def policy(code: Code) -> Code:
    """Make a function a policy that a denoising request can name.

    It gets the masks' probabilities, [masks, vocab], their candidates, [masks], and how many masks the schedule would
    fill. It returns which masks to commit: their rows, or a true or false for each. Its knobs are as a stage's.
    """
    return _register(code, POLICY)


def decoder(code: Code) -> Code:
    """Make a function a decoder that a `search` request can name.

    It gets a model and the prompt's ids, and returns its texts' new ids, best first. `model.logprobs(prompt + ids)`
    gives each next token's log-probability. `model.stop_ids` and `model.max_new_tokens` say where a text ends.
    """
    return _register(code, DECODER)


def _register(code: Code, role: Role, name: str | None = None) -> Code:
    definition = Definition.of(code, role, name)
    files.being_loaded.get(_decorated)[definition.name] = definition
    return code


def available(role: Role = STAGE) -> dict[str, Definition]:
    return {name: it for name, it in (files.current().definitions | _decorated).items() if it.role == role}


def processors() -> list[str]:
    return [name for name, it in available().items() if it.is_processor]


def definition_of(name: str, role: Role = STAGE) -> Definition:
    known = available(role)
    if name not in known:
        if error := files.current().error:
            raise PlaygroundError(f"{role.field}: {name} is not loaded, because its file has an error. {error}")
        advice = nearest(name, known) or " The host names its file with --stages or PLAYGROUND_STAGES."
        raise PlaygroundError(f"{role.field}: no {role.noun} named {name} is loaded here.{advice}")
    return known[name]


def build(name: str, knobs: Mapping[str, Value]) -> OwnStage:
    definition = definition_of(name)
    return OwnStage(definition, definition.completed(knobs))
