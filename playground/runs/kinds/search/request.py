"""The `search` request."""

from typing import Annotated, Any, Literal, Self

from pydantic import Field, model_validator

from playground.decoding.stages.knob import MAX_TEMPERATURE
from playground.runs.kinds.sample.request import Sampling
from playground.runs.requests.fields import Number, Whole, option
from playground.runs.requests.knobs import OwnKnobs, OwnName
from playground.runs.requests.limits import within
from playground.runs.requests.needs import Workload
from playground.runs.requests.stops import Stopping


class SearchRequest(Stopping, Sampling):
    """Find the texts that the sampler is likeliest to write, with the knobs as set."""

    kind: Literal["search"] = "search"
    max_new_tokens: Whole = option(50, "Length limit", "The most tokens in a text.", slider=(1, 256, 1), ge=1)
    n: Whole = option(5, "Texts", "How many of the likeliest texts to find.", ge=1)
    budget: Whole = option(256, "Budget", "How many prefixes, or starts of texts, the model may be asked about.", ge=1)
    text_temperature: Annotated[Number, Field(gt=0, le=MAX_TEMPERATURE)] | None = option(
        None,
        "Temperature to compare",
        "Tried both ways, on top of the knobs: on each token, and on whole texts.",
        slider=(0.05, 3, 0.05),
    )
    beam_width: Whole = option(4, "Beam width", "Of the beam search whose text is shown beside the answer.", ge=1)
    decoder: dict[OwnName, OwnKnobs] = option(
        {}, "Your own decoder", "One of the host's decoders to run in place of the search: its name, and its knobs."
    )

    @classmethod
    def _implied(cls, stated: dict[str, Any]) -> dict[str, Any]:
        return super()._implied(stated) | ({"max_new_tokens": 512} if "messages" in stated else {})

    @model_validator(mode="after")
    def _one_decoder(self) -> Self:
        if len(self.decoder) > 1:
            raise ValueError(f"decoder names {len(self.decoder)} decoders: name one.")
        if self.decoder and self.text_temperature:
            raise ValueError("text_temperature needs the exact search: leave out either it or decoder.")
        return self

    def sequences(self) -> int:
        return max(self.n, self.beam_width)

    def length(self) -> int:
        return self.max_new_tokens

    def check_limits(self) -> None:
        within(self.budget, "budget", "max_search_budget")
        within(self.max_new_tokens, "max_new_tokens", "max_new_tokens")
        within(self.n, "n", "max_n")
        within(self.beam_width, "beam_width", "max_beam_width")
        within(self.n * self.max_new_tokens, "n times max_new_tokens", "max_total_tokens")
        within(self.beam_width * self.max_new_tokens, "beam_width times max_new_tokens", "max_total_tokens")

    def rows(self) -> int:
        """About how many prefixes the model reads at most: the search's, greedy's and the beam's."""
        return self.budget * (2 if self.decoder else 1) + (self.n + 1 + self.beam_width) * self.max_new_tokens

    def workload(self) -> Workload:
        passes = self.budget * (2 if self.decoder else 1) + 2 * self.max_new_tokens
        return Workload(passes=passes + self.rows() * self.guided, sampled_rows=self.rows())
