"""Finds the built-in stages, and builds the chain that a request asks for.

A stage registers by being a class with a `place`, in any file of this folder.
"""

import importlib
import pkgutil
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import playground.decoding.stages
from playground.decoding.stages import own
from playground.decoding.stages.stage import Stage

OWN_PLACE = 170
"""Where users' stages go in the default order."""
PROCESSOR_PLACE = 75
"""Where a `LogitsProcessor` goes: after the penalties and before the temperature, as in transformers' `generate`."""


def _found() -> Iterator[type[Stage]]:
    for file in pkgutil.iter_modules(playground.decoding.stages.__path__):
        if not file.ispkg and file.name != "registry":
            module = importlib.import_module(f"playground.decoding.stages.{file.name}")
            classes = (it for it in vars(module).values() if isinstance(it, type) and it.__module__ == module.__name__)
            yield from (it for it in classes if issubclass(it, Stage) and "place" in vars(it))


STAGES: dict[str, type[Stage]] = {stage.name: stage for stage in sorted(_found(), key=lambda stage: stage.place)}
"""By name, in the default order."""


def running_order(named: Sequence[str], own_names: Sequence[str] = (), greedy: bool = False) -> list[str]:
    """Every stage. The named ones trade places among themselves, and the others keep theirs."""
    places = dict.fromkeys(own.processors() if own_names else (), PROCESSOR_PLACE)
    places |= {name: stage.place for name, stage in STAGES.items()}
    usual = sorted([*STAGES, *own_names], key=lambda name: places.get(name, OWN_PLACE))
    traded = iter(named)
    order = [next(traded) if name in named else name for name in usual]
    return _before_the_pick(order, own_names, named) if greedy else order


def _before_the_pick(order: list[str], own_names: Sequence[str], named: Sequence[str]) -> list[str]:
    """Temperature 0 leaves one token, so users' stages move in front of it, unless they are named after it."""
    pick = order.index("temperature")
    staying = named[named.index("temperature") :] if "temperature" in named else ()
    moving = [name for name in order[pick:] if name in own_names and name not in staying]
    return [*order[:pick], *moving, *(name for name in order[pick:] if name not in moving)]


def stages_of(request: Any, **resources: Any) -> list[Stage]:
    """The stages that a request switches on, in running order.

    A stage's fields are filled by name, from the request and from what the run can offer: `stop_ids`, `special_ids`,
    `text_of` (a token's text), `context_length`, `tokenizer`, `language_model`, `amateur` and `constraint`.
    """
    values: Mapping[str, Any] = dict(request) | resources
    stages = [
        STAGES[name].build(values) if name in STAGES else own.build(name, values["stages"][name])
        for name in request.running_order()
    ]
    return [stage for stage in stages if stage.is_on]
