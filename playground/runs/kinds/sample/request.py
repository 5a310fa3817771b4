"""The `sample` request, and the fields that it shares with `text` and `distribution`."""

from typing import Any, Literal, Self

from pydantic import model_validator

from playground.runs.requests.constraints import Constrained
from playground.runs.requests.fields import Index, Seeded, Whole, WithPrompt, option
from playground.runs.requests.knobs import Knobs
from playground.runs.requests.limits import within
from playground.runs.requests.needs import ModelRole, Workload
from playground.runs.requests.stops import Stopping


class Sampling(Constrained, Seeded, Knobs, WithPrompt):
    stop_token_ids: list[Index] = option(
        [], "Stop tokens", "Token ids that end the text, besides the model's own.", max_length=256
    )

    @property
    def guided(self) -> bool:
        """Whether each row of logits needs a second one, the contrast."""
        return bool(self.guidance_scale != 1 or self.plausibility)

    def models(self) -> dict[str, ModelRole]:
        roles = super().models()
        if self.amateur_model and self.guided:
            roles["amateur_model"] = ModelRole(self.amateur_model, precision=self.precision, shares_vocabulary=True)
        return roles


class SampleRequest(Stopping, Sampling):
    """Write text one drawn token at a time."""

    kind: Literal["sample"] = "sample"
    max_new_tokens: Whole = option(50, "Length limit", "The most tokens to write.", slider=(1, 2048, 1), ge=1)
    n: Whole = option(1, "Replies at once", "How many texts to write, each with its own dice.", slider=(1, 32, 1), ge=1)
    force: dict[Index, Index] = option(
        {}, "Forced tokens", "Step (from 0) to the token id to take in place of the draw."
    )

    @classmethod
    def _implied(cls, stated: dict[str, Any]) -> dict[str, Any]:
        return super()._implied(stated) | ({"max_new_tokens": 512} if "messages" in stated else {})

    @model_validator(mode="after")
    def _forced_steps_happen(self) -> Self:
        if self.force and max(self.force) >= self.max_new_tokens > 0:
            raise ValueError(f"force names step {max(self.force)}, which is never reached: raise max_new_tokens.")
        return self

    def sequences(self) -> int:
        return self.n

    def length(self) -> int:
        return self.max_new_tokens

    def check_limits(self) -> None:
        within(self.max_new_tokens, "max_new_tokens", "max_new_tokens")
        within(self.n, "n", "max_n")
        within(self.n * self.max_new_tokens, "n times max_new_tokens", "max_total_tokens")

    def workload(self) -> Workload:
        passes = self.max_new_tokens * (1 + self.n if self.guided else 1)
        return Workload(passes=passes, sampled_rows=self.max_new_tokens * (self.n - 1))
