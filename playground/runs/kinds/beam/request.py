"""The `beam` request."""

from typing import Any, Literal, Self

from pydantic import model_validator

from playground.runs.requests.constraints import Constrained
from playground.runs.requests.fields import Number, Seed, Text, Whole, WithPrompt, option
from playground.runs.requests.knobs import Repeats
from playground.runs.requests.limits import within
from playground.runs.requests.needs import Workload
from playground.runs.requests.stops import Stopping


class BeamRequest(Constrained, Stopping, Repeats, WithPrompt):
    """Search for the likeliest text, keeping several candidates alive."""

    kind: Literal["beam"] = "beam"
    beam_width: Whole = option(4, "Beam width", "How many texts stay alive at each step.", slider=(1, 16, 1), ge=1)
    max_new_tokens: Whole = option(
        50, "Length limit", "The most tokens to add: one for each step.", slider=(1, 256, 1), ge=1
    )
    length_penalty: Number = option(
        1.0, "Length penalty", "A higher length penalty favours longer text.", slider=(-1, 3, 0.01), ge=-10, le=10
    )
    early_stopping: bool = option(
        True, "Stop early", "End when as many texts have finished as there are beams, even if a better one may follow."
    )
    num_return_sequences: Whole = option(1, "Results", "How many of the best texts to return.", ge=1)
    scoring: Literal["gnmt", "transformers"] = option(
        "gnmt", "Score formula", "gnmt divides by ((5 + length) / 6) ^ penalty, transformers by length ^ penalty."
    )
    beam_groups: Whole = option(
        1, "Groups", "Split the beams into groups that avoid each other's tokens. It must divide the width.", ge=1
    )
    diversity_penalty: Number = option(
        0.0,
        "Diversity penalty",
        "What a token loses for each beam of an earlier group that took it at this step.",
        slider=(0, 10, 0.1),
        ge=0,
        le=1000,
    )
    stochastic: bool = option(
        False, "Stochastic search", "Draw different texts, each by its probability, in place of seeking the likeliest."
    )
    seed: Seed | None = option(None, "Seed", "The dice of a stochastic search. Left out, they are those of 42.")
    greedy: bool = option(True, "Follow greedy", "Also follow the greedy path, to see where the beam lost it.")
    why_not: Text | None = option(
        None, "Why not this text?", "A continuation to score, with the step at which the search lost it."
    )
    add_spaces: bool = option(
        False,
        "Add spaces",
        "Read why_not as people type: drop the prompt if it begins with that, and put one space between two words.",
    )

    @classmethod
    def _implied(cls, stated: dict[str, Any]) -> dict[str, Any]:
        return super()._implied(stated) | ({"seed": 42} if stated.get("stochastic") else {})

    @model_validator(mode="after")
    def _groups_fit(self) -> Self:
        if self.beam_width % self.beam_groups:
            raise ValueError(f"beam_groups must divide beam_width, which is {self.beam_width}: change one of them.")
        if self.stochastic and self.beam_groups > 1:
            raise ValueError("stochastic draws by probability, which groups would distort: set beam_groups to 1.")
        return self

    @model_validator(mode="after")
    def _enough_beams(self) -> Self:
        if self.num_return_sequences > self.beam_width:
            raise ValueError(f"num_return_sequences must be at most beam_width, which is {self.beam_width}.")
        return self

    def sequences(self) -> int:
        return self.beam_width

    def length(self) -> int:
        return self.max_new_tokens

    def check_limits(self) -> None:
        within(self.max_new_tokens, "max_new_tokens", "max_beam_tokens")
        within(self.beam_width, "beam_width", "max_beam_width")
        within(self.beam_width * self.max_new_tokens, "beam_width times max_new_tokens", "max_total_tokens")

    def workload(self) -> Workload:
        return Workload(passes=self.max_new_tokens, sampled_rows=self.max_new_tokens * (self.beam_width - 1))
