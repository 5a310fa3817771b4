"""The request that runs other requests side by side."""

import itertools
from collections.abc import Iterator
from typing import Annotated, Any, Literal, NamedTuple, Self

from pydantic import Field, model_validator

from playground.requests.fields import Fields, Request, Seed, Text, option
from playground.requests.kinds import (
    BeamRequest,
    ContinueRequest,
    DistributionRequest,
    InfillRequest,
    SampleRequest,
    ScoreRequest,
    TextRequest,
)

Decoder = Annotated[
    SampleRequest | TextRequest | BeamRequest | InfillRequest | ContinueRequest, Field(discriminator="kind")
]


class Sweep(Fields):
    field: Text
    values: list[int | float | str] = Field(min_length=1, max_length=16)


class Plan(NamedTuple):
    label: str
    prompt: int
    request: Decoder


class CompareRequest(Request):
    """Run several decoders, over several prompts and seeds, and measure each."""

    kind: Literal["compare"] = "compare"
    runs: dict[Annotated[Text, Field(max_length=200)], Decoder] = option(
        ..., "Decoders", "A label, and a request, for each decoder.", min_length=1, max_length=16
    )
    sweep: Sweep | None = option(None, "Sweep", "A field and its values: each decoder runs once with each.")
    prompts: list[str] = option([], "Prompts", "Each decoder runs on each, in place of its own input.", max_length=32)
    seeds: list[Seed] = option([], "Seeds", "Each decoder that rolls dice runs with each.", max_length=32)
    judge: Text | None = option(
        None, "Judge", "The causal model that measures perplexity. Left out, each run's own, or the default."
    )

    @model_validator(mode="after")
    def _changes_apply(self) -> Self:
        for label, run in self.runs.items():
            fields = type(run).model_fields
            if self.sweep and (self.sweep.field not in fields or self.sweep.field == "kind"):
                raise ValueError(f"sweep names {self.sweep.field[:40]!r}, which is not a field of {label!r}.")
            if self.prompts and "prompt" not in fields:
                raise ValueError(f"prompts cannot replace the input of {label!r}, which is an infill.")
        self.decoders()
        return self

    def decoders(self) -> dict[str, Decoder]:
        if not self.sweep:
            return self.runs
        field, alone = self.sweep.field, len(self.runs) == 1
        return {
            f"{field} {value}" if alone else f"{label}, {field} {value}": _changed(run, {field: value})
            for label, run in self.runs.items()
            for value in self.sweep.values
        }

    def plans(self) -> Iterator[Plan]:
        for label, run in self.decoders().items():
            prompts = [_input(run, prompt) for prompt in self.prompts] or [{}]
            rolls_dice = "seed" in type(run).model_fields and not (isinstance(run, SampleRequest) and run.greedy)
            seeds = [{"seed": seed} for seed in self.seeds if rolls_dice] or [{}]
            for (index, prompt), seed in itertools.product(enumerate(prompts), seeds):
                yield Plan(label, index, _changed(run, prompt | seed))


def _input(run: Decoder, prompt: str) -> dict[str, Any]:
    if messages := getattr(run, "messages", None):
        return {"messages": [*messages[:-1], {"role": "user", "content": prompt}]}
    return {"prompt": prompt}


def _changed(run: Decoder, changes: dict[str, Any]) -> Decoder:
    implied = run._implied(changes) if "preset" in changes else {}
    return type(run).model_validate(dict(run) | implied | changes) if changes else run


AnyRequest = (
    SampleRequest
    | DistributionRequest
    | TextRequest
    | BeamRequest
    | InfillRequest
    | ContinueRequest
    | ScoreRequest
    | CompareRequest
)
