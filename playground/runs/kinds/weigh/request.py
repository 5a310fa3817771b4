"""The `weigh` request."""

from typing import Literal, Self

from pydantic import model_validator

from playground.decoding.constraints.rule import NOUNS
from playground.errors import PlaygroundError
from playground.runs.kinds.sample.request import SampleRequest
from playground.runs.requests.constraints import Constrained
from playground.runs.requests.fields import Seeded, Whole, WithPrompt, option
from playground.runs.requests.needs import Workload

MAX_PASSES = 128
"""Of the search through a list of choices."""
MAX_CHOICES, LONGEST_CHOICE = 64, 200


class WeighRequest(Constrained, Seeded, WithPrompt):
    """The probabilities of whole texts under masking and under conditioning, with no knob on."""

    kind: Literal["weigh"] = "weigh"
    n: Whole = option(16, "Samples", "How many texts to draw. A list of choices needs none.", slider=(2, 32, 1), ge=1)
    max_new_tokens: Whole = option(50, "Length limit", "The most tokens in a sample.", slider=(1, 2048, 1), ge=1)

    @model_validator(mode="after")
    def _has_a_constraint(self) -> Self:
        if all(getattr(self, name) is None for name in NOUNS):
            raise ValueError(f"There is no constraint to weigh: give one of {', '.join(NOUNS)}.")
        return self

    def sampling(self) -> SampleRequest:
        return SampleRequest.model_validate(dict(self) | {"kind": "sample", "preset": "raw"})

    def sequences(self) -> int:
        return 1 if self.choices else self.n

    def length(self) -> int:
        return self.max_new_tokens

    def check_limits(self) -> None:
        if not self.choices:
            self.sampling().check_limits()
        elif len(self.choices) > MAX_CHOICES or max(map(len, self.choices)) > LONGEST_CHOICE:
            raise PlaygroundError(
                f"choices is too long to weigh: give at most {MAX_CHOICES}, of up to {LONGEST_CHOICE} characters each."
            )

    def workload(self) -> Workload:
        return Workload(MAX_PASSES, sampled_rows=15 * MAX_PASSES) if self.choices else self.sampling().workload()
