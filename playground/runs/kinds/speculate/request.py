"""The `speculate` request."""

from typing import Any, Literal, Self

from pydantic import model_validator

from playground.decoding.constraints.rule import NOUNS
from playground.runs.kinds.sample.request import SampleRequest
from playground.runs.requests.fields import Index, Text, Whole, option
from playground.runs.requests.limits import within
from playground.runs.requests.needs import ModelRole, Workload

LOOKUP = "lookup"
LONGEST_DRAFT = 16


class SpeculateRequest(SampleRequest):
    """Let a cheap draft guess several tokens ahead, and check them in one pass. Constraints are refused."""

    kind: Literal["speculate"] = "speculate"  # type: ignore[assignment]
    max_new_tokens: Whole = option(
        50, "Length limit", "The most tokens to write. With 0, only `draws` are made.", slider=(1, 2048, 1), ge=0
    )
    n: Whole = option(1, "Replies at once", "Speculation writes one text.", ge=1, le=1)
    draft: Text | None = option(
        None,
        "Draft",
        "What guesses: a smaller model with the same vocabulary, or lookup (the default), which copies earlier text.",
    )
    draft_table: str | None = option(
        None, "Toy draft", "A second toy model that guesses for the first, and uses only its words."
    )
    draft_tokens: Whole = option(
        4,
        "Guesses",
        "How far the draft guesses ahead in a round.",
        slider=(1, LONGEST_DRAFT, 1),
        ge=1,
        le=LONGEST_DRAFT,
    )
    time_plain: bool = option(
        False, "Time plain decoding too", "Afterwards, write the same tokens with no draft, and compare the times."
    )
    draws: Whole = option(
        0, "Draws", "Speculate one position this many times, and count what is written.", ge=0, le=100_000
    )
    draws_after: list[Index] = option(
        [], "Draws after", "The token ids between the prompt and that position. They do not affect the text."
    )

    @classmethod
    def _implied(cls, stated: dict[str, Any]) -> dict[str, Any]:
        return super()._implied(stated) | ({} if "draft_table" in stated else {"draft": LOOKUP})

    @model_validator(mode="after")
    def _one_draft_that_suits_the_target(self) -> Self:
        if self.draft and self.draft_table is not None:
            raise ValueError("Give draft or draft_table, not both.")
        if self.draft_table is not None and self.table is None:
            raise ValueError("draft_table guesses for a toy model: give table too, or name a model in draft.")
        if self.table is not None and self.draft not in (None, LOOKUP):
            raise ValueError("draft must share the toy model's vocabulary: use lookup, or give draft_table.")
        return self

    @model_validator(mode="after")
    def _no_constraint(self) -> Self:
        for name in (*NOUNS, "heal_tokens"):
            if getattr(self, name) not in (None, False):
                raise ValueError(f"{name} does not work with speculation: leave it out, or use the sample kind.")
        return self

    @model_validator(mode="after")
    def _something_to_do(self) -> Self:
        if not self.max_new_tokens and not self.draws:
            raise ValueError("max_new_tokens must be at least 1, unless draws is set.")
        return self

    def models(self) -> dict[str, ModelRole]:
        roles = super().models()
        if self.draft not in (None, LOOKUP):
            roles["draft"] = ModelRole(self.draft, precision=self.precision, shares_vocabulary=True)
        return roles

    def check_limits(self) -> None:
        super().check_limits()
        within(len(self.draws_after), "The length of draws_after", "max_new_tokens")

    def workload(self) -> Workload:
        """At worst every first guess is refused, so each token costs a whole draft and a check."""
        guesses = self.draft_tokens if "draft" in self.models() else 1
        passes = (self.max_new_tokens + 1) * (guesses + self.time_plain) * (2 if self.guided else 1)
        return Workload(passes=passes, sampled_rows=self.max_new_tokens)
