"""The sampler's part of a request: the knobs that the stages declare, their presets, and the order of the stages."""

import dataclasses
from typing import TYPE_CHECKING, Annotated, Any, Literal, Self

from pydantic import Field, StrictBool, StrictFloat, StrictInt, StrictStr, create_model, model_validator

from playground.decoding.stages.dry import LONGEST_BREAKER
from playground.decoding.stages.knob import knobs_of
from playground.decoding.stages.own.definition import NAME
from playground.decoding.stages.registry import STAGES, running_order
from playground.decoding.stages.temperature import zero_if_greedy
from playground.runs.requests.fields import Fields, Index, Number, Text, Whole, option
from playground.runs.requests.refusals import named
from playground.wording import nearest

DEFAULT_ORDER = tuple(STAGES)

PRESETS: dict[str, dict[str, float]] = {
    name: dict(zip(("temperature", "top_k", "top_p", "min_p", "repetition_penalty"), values, strict=True))
    for name, values in {
        "raw": (1, 0, 1, 0, 1),
        "greedy": (0, 0, 1, 0, 1),
        "balanced": (0.8, 40, 0.9, 0.05, 1.15),
        "chat": (0.7, 20, 0.95, 0, 1),
        "diverse": (1, 50, 0.95, 0, 1),
    }.items()
}


_TYPES: dict[str, Any] = {
    "float": Number,
    "int": Whole,
    "bool": bool,
    "str | None": str | None,
    "list[str]": list[Annotated[Text, Field(max_length=LONGEST_BREAKER)]],
    "dict[int, float]": dict[Index, Annotated[Number, Field(ge=-1e9, le=1e9)]],
    "Literal['all', 'output']": Literal["all", "output"],
}
"""How a knob is checked, by the annotation that its stage gives it."""

OwnName = Annotated[str, Field(pattern=f"^{NAME}$")]
_OwnValue = StrictBool | Annotated[StrictInt, Field(ge=-(2**63), le=2**63)] | StrictFloat | StrictStr
OwnKnobs = Annotated[dict[OwnName, _OwnValue], Field(max_length=32)]


def _fields() -> dict[str, Any]:
    """Every stage's knobs as fields of a request, those of the presets first."""
    found: dict[str, Any] = dict.fromkeys(PRESETS["raw"])
    for stage in STAGES.values():
        annotations = {it.name: str(it.type) for it in dataclasses.fields(stage)}
        for name, knob in knobs_of(stage).items():
            field = option(knob.default, knob.title, knob.help, slider=knob.slider, **knob.bounds)
            found[name] = _TYPES[annotations[name]], field
    return found


class _Dynamic(Fields):
    if TYPE_CHECKING:  # A type checker cannot see the fields that the stages declare.

        def __getattr__(self, name: str) -> Any: ...


class _WithPreset(_Dynamic):
    preset: Literal["raw", "greedy", "balanced", "chat", "diverse"] = option(
        "balanced", "Preset", "A ready-made set of knobs. Any knob that you set overrides it."
    )


if TYPE_CHECKING:
    _StageKnobs = _WithPreset
    _RepeatKnobs = _Dynamic
else:
    _StageKnobs = create_model("StageKnobs", __base__=_WithPreset, **_fields())
    _repeats = {name: _fields()[name] for name in ("repetition_penalty", "no_repeat_ngram_size")}
    _RepeatKnobs = create_model("RepeatKnobs", __base__=_Dynamic, **_repeats)


class Repeats(_RepeatKnobs):
    """The two knobs that beam search shares with the sampler."""


class Knobs(_StageKnobs):
    stages: dict[OwnName, OwnKnobs] = option(
        {}, "Your own stages", "The host's own stages to turn on, by name, each with its knobs.", max_length=16
    )
    order: list[str] = option(
        list(DEFAULT_ORDER),
        "Order of the stages",
        "The stages named here trade places; the others keep theirs.",
        max_length=64,
    )

    @classmethod
    def _implied(cls, stated: dict[str, Any]) -> dict[str, Any]:
        preset = stated.get("preset", "chat" if "messages" in stated else "balanced")
        return {"preset": preset, **PRESETS.get(preset, {})} if isinstance(preset, str) else {}

    @model_validator(mode="after")
    def _stages_are_known_and_named_once(self) -> Self:
        if taken := [name for name in self.stages if name in STAGES]:
            raise ValueError(f"stages names {taken[0]}, which is built in: give your own stage another name.")
        known = [*STAGES, *self.stages]
        for name in self.order:
            if name not in known:
                advice = nearest(name, known, 0.6) or f" Choose from {', '.join(known)}."
                raise ValueError(f"order names {named(name)}, which is not built in or turned on in stages.{advice}")
            if self.order.count(name) > 1:
                raise ValueError(f"order names {name} twice: name each stage at most once.")
        return self

    @model_validator(mode="after")
    def _one_contrast(self) -> Self:
        if self.negative_prompt and self.amateur_model:
            raise ValueError("Guidance has one contrast: give negative_prompt or amateur_model, not both.")
        return self

    @property
    def greedy(self) -> bool:
        return zero_if_greedy(self.temperature) == 0

    def running_order(self) -> list[str]:
        return running_order(self.order, list(self.stages), self.greedy)
