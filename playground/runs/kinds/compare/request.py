"""The request that runs other requests side by side."""

import itertools
from collections.abc import Iterator
from typing import Annotated, Any, Literal, NamedTuple, Self

from pydantic import Field, ValidationError, model_validator

from playground.errors import PlaygroundError
from playground.runs.kinds.beam.request import BeamRequest
from playground.runs.kinds.denoise.request import ContinueRequest, Denoising, InfillRequest
from playground.runs.kinds.sample.request import SampleRequest
from playground.runs.kinds.text.request import TextRequest
from playground.runs.requests.comparing import Comparing, Label
from playground.runs.requests.fields import Fields, Request, Seed, Text, option
from playground.runs.requests.limits import within
from playground.runs.requests.needs import Workload
from playground.runs.requests.refusals import named, refusal
from playground.wording import nearest

MAX_TRIALS = 512

Decoder = Annotated[
    SampleRequest | TextRequest | BeamRequest | InfillRequest | ContinueRequest, Field(discriminator="kind")
]


class Sweep(Fields):
    field: Text
    values: list[int | float | bool | str] = Field(min_length=1, max_length=16)


class Plan(NamedTuple):
    """One run of one decoder."""

    label: str
    prompt: int
    request: Decoder
    fair_end: bool
    """Whether the comparison is fair if it ends after this run."""


class CompareRequest(Comparing):
    """Run several decoders, over several prompts and seeds, and measure each."""

    kind: Literal["compare"] = "compare"
    runs: dict[Label, Decoder] = option(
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
        swept = self.sweep.field if self.sweep else None
        for label, run in self.runs.items():
            fields = type(run).model_fields.keys() - {"kind"}
            if swept and swept not in fields:
                hint = nearest(swept, fields) or " Name one that is."
                raise ValueError(f"sweep names {named(swept)}, which is not a field of {label!r}.{hint}")
            if self.prompts and "prompt" not in fields:
                raise ValueError(f"prompts cannot replace the input of {label!r}, an infill: leave prompts out.")
        if (swept == "seed" and self.seeds) or (swept == "prompt" and self.prompts):
            raise ValueError(f"sweep and {swept}s both set {swept}: leave one of them out.")
        try:
            self.decoders()
        except ValidationError as error:
            raise ValueError(f"sweep: {refusal(error)}") from None
        return self

    def check_limits(self) -> None:
        super().check_limits()
        decoders = self.decoders().values()
        if len(decoders) * len(self.prompts or [0]) * len(self.seeds or [0]) > MAX_TRIALS:
            raise PlaygroundError(f"runs times prompts times seeds is over {MAX_TRIALS}: compare fewer at once.")
        total = sum(self.repeats(decoder) * decoder.sequences() * decoder.length() for decoder in decoders)
        within(total, "The number of new tokens over all runs, prompts and seeds", "max_total_tokens")

    def inner_requests(self) -> list[Request]:
        return [plan.request for plan in self.plans()]

    def workload(self) -> Workload:
        """The judge's work: it reads each text once."""
        judged = [run for run in self.inner_requests() if self.judge or isinstance(run, Denoising)]
        texts, tokens = sum(run.sequences() for run in judged), sum(run.sequences() * run.length() for run in judged)
        return Workload(passes=texts, sampled_rows=tokens, model=self.judge)

    def decoders(self) -> dict[str, Decoder]:
        if not self.sweep:
            return self.runs
        field, alone = self.sweep.field, len(self.runs) == 1
        return {
            f"{field} {value}" if alone else f"{label}, {field} {value}": _changed(run, {field: value})
            for label, run in self.runs.items()
            for value in self.sweep.values
        }

    def repeats(self, run: Decoder) -> int:
        """How many plans one of the decoders has."""
        return (len(self.prompts) or 1) * (len(self.seeds) if self.seeds and _rolls_dice(run) else 1)

    def plans(self) -> Iterator[Plan]:
        """The decoders take turns, prompt by prompt and seed by seed, so that a stopped run can still compare them.

        A decoder with no dice writes once for each prompt. So past the first prompt, a comparison is fair only once
        all of a prompt's seeds are done: until then, that prompt would weigh more for some decoders than for others.
        """
        decoders = self.decoders()
        with_dice = {label: run for label, run in decoders.items() if _rolls_dice(run)}
        prompts: list[str | None] = [*self.prompts] or [None]
        seeds: list[int | None] = [*self.seeds] if self.seeds and with_dice else [None]
        for (index, prompt), (turn, seed) in itertools.product(enumerate(prompts), enumerate(seeds)):
            writing = with_dice if turn else decoders
            for place, (label, run) in enumerate(writing.items(), 1):
                all_wrote = place == len(writing) and (index == 0 or turn == len(seeds) - 1)
                yield Plan(label, index, _planned(run, prompt, seed), fair_end=all_wrote or index == turn == 0)


def _rolls_dice(run: Decoder) -> bool:
    if isinstance(run, SampleRequest):
        return not run.greedy or 0 < run.xtc_probability < 1
    if isinstance(run, BeamRequest):
        return run.stochastic
    return isinstance(run, Denoising)


def _planned(run: Decoder, prompt: str | None, seed: int | None) -> Decoder:
    changes: dict[str, Any] = {"seed": seed} if seed is not None and _rolls_dice(run) else {}
    if prompt is not None and (messages := getattr(run, "messages", None)):
        changes["messages"] = [*messages[:-1], {"role": "user", "content": prompt}]
    elif prompt is not None:
        changes["prompt"] = prompt
    if isinstance(run, BeamRequest):  # Following another path would only add to the passes that are compared.
        changes |= {"greedy": False, "why_not": None}
    return _changed(run, changes)


def _changed(run: Decoder, changes: dict[str, Any]) -> Decoder:
    implied = run._implied(changes) if "preset" in changes else {}
    return type(run).model_validate(dict(run) | implied | changes) if changes else run
