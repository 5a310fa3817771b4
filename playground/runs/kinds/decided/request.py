"""The `decided` request."""

from typing import Any, Literal, Self

from pydantic import model_validator

from playground.decoding.choose.records import AnswerPart
from playground.runs.kinds.sample.request import SampleRequest, Sampling
from playground.runs.requests.fields import Index, Whole, option
from playground.runs.requests.limits import within
from playground.runs.requests.needs import Workload
from playground.runs.requests.stops import Stopping
from playground.settings import settings

MOST_AT_ONCE = 32


class DecidedRequest(Stopping, Sampling):
    """Continue a reply from each of its tokens, and find the one at which its answer was decided."""

    kind: Literal["decided"] = "decided"
    generated: list[Index] = option(
        [], "The reply's tokens", "The run's `token_ids`. Left out, the reply is sampled first, on this seed."
    )
    max_new_tokens: Whole = option(
        50, "Length limit", "The most tokens of the reply, and of each continuation with its beginning.", ge=1
    )
    answer: AnswerPart = option("last_number", "The answer is", "The part of a text that counts as its answer.")
    continuations: Whole = option(
        300, "Continuations", "The most to write, in all. More can show a smaller move.", ge=80, le=2000
    )

    @classmethod
    def _implied(cls, stated: dict[str, Any]) -> dict[str, Any]:
        return SampleRequest._implied(stated)

    @model_validator(mode="after")
    def _the_reply_fits(self) -> Self:
        if len(self.generated) > self.max_new_tokens:
            raise ValueError(f"generated has {len(self.generated):,} tokens: raise max_new_tokens to the run's own.")
        return self

    def sampling(self) -> SampleRequest:
        """The request that writes the reply."""
        fields = {name: value for name, value in self if name in SampleRequest.model_fields}
        return SampleRequest.model_validate(fields | {"kind": "sample", "force": dict(enumerate(self.generated))})

    def at_once(self) -> int:
        """No more than the host lets a `sample` request write side by side."""
        return max(1, min(MOST_AT_ONCE, settings().max_n, settings().max_total_tokens // self.max_new_tokens))

    def length(self) -> int:
        return self.max_new_tokens

    def check_limits(self) -> None:
        within(self.max_new_tokens, "max_new_tokens", "max_new_tokens")
        within(self.continuations * self.max_new_tokens, "continuations times max_new_tokens", "max_continued_tokens")

    def workload(self) -> Workload:
        rows = self.continuations * self.max_new_tokens
        batches = 12 + self.continuations // self.at_once()  # Each round also ends with a batch that is not full.
        return Workload(passes=batches * self.max_new_tokens + (rows if self.guided else 0), sampled_rows=rows)
