"""A knob is a stage's setting. It becomes a field of the request, a flag, a control on the page and a line of docs."""

import copy
from dataclasses import dataclass, field, fields
from typing import Any

MAX_TEMPERATURE = 1e6


@dataclass(frozen=True)
class Knob:
    default: Any
    title: str
    help: str
    slider: tuple[float, ...] = ()
    """Lowest, highest and step: the useful part of what is allowed."""
    on: Any = None
    """The value that the page gives it when its stage is added, if the default would not show what the stage does."""
    bounds: dict[str, Any] = field(default_factory=dict)
    """What is allowed, under pydantic's names: ge, le, gt, lt and max_length."""


def knob(default: Any, title: str, help: str, *, slider: tuple[float, ...] = (), on: Any = None, **bounds: Any) -> Any:
    """Declare a field of a stage to be a knob. The field's name is the request's name for it."""
    metadata = {"knob": Knob(default, title, help, slider, on, bounds)}
    return field(default_factory=lambda: copy.copy(default), metadata=metadata)


def knobs_of(stage: Any) -> dict[str, Knob]:
    """The knobs of a stage or its class: its own first, and then those that it shares with other stages."""
    own_first = sorted(fields(stage), key=lambda it: it.kw_only is True)
    return {it.name: it.metadata["knob"] for it in own_first if "knob" in it.metadata}
