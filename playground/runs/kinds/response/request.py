"""The `response` request: what another server said, in one shape for all of them. `files/responses` makes it."""

from typing import Annotated, Literal, Self

from pydantic import Field, model_validator

from playground.errors import PlaygroundError
from playground.runs.requests.fields import Fields, Index, Number, Request, option
from playground.runs.requests.needs import Workload

MAX_LISTED = 60_000
MOST_MASS = 1.05
"""A server that works in half precision can pass 1 by a little."""

Logprob = Annotated[Number, Field(le=0)]


class GivenToken(Fields):
    token: str
    """Part of a character is written `<0xE4>`."""
    text: str | None = None
    """What it adds to the text, if that is not `token`."""
    logprob: Logprob | None = None
    top: list[tuple[str, Logprob]] = Field(default=[], max_length=1000)
    """The likeliest tokens, best first, with no gap: no token that is left out is likelier than the last."""
    place: Index | None = None
    """Its own place among them."""

    @property
    def written(self) -> str:
        return self.token if self.text is None else self.text

    @model_validator(mode="after")
    def _in_order(self) -> Self:
        logprobs = [logprob for _, logprob in self.top]
        if logprobs != sorted(logprobs, reverse=True) or (self.place is not None and self.place >= len(self.top)):
            raise ValueError("top must list the likeliest token first, and place must point into it.")
        return self


class Reply(Fields):
    text: str
    finish_reason: Annotated[str, Field(max_length=100)] | None = None
    tokens: list[GivenToken]

    @property
    def echoes(self) -> bool:
        """Whether it begins with its prompt, whose first token follows nothing and so has no probability."""
        return bool(self.tokens) and self.tokens[0].logprob is None and not self.tokens[0].top


class ResponseRequest(Request):
    """Explain what another server wrote, from the log-probabilities that it reported. It needs no model."""

    kind: Literal["response"] = "response"
    replies: list[Reply] = option(
        ..., "Replies", "Each with its text, its tokens and their likeliest rivals.", min_length=1, max_length=128
    )
    prompt: str | None = option(None, "Prompt", "The prompt, if the response holds it.")
    written_by: str | None = option(None, "Written by", "The model's name, as the server gave it.", max_length=200)
    temperature: Number | None = option(
        None,
        "The server's temperature",
        "The one that the reply was drawn at. Without it, no top-p or min-p can be suggested.",
        ge=0.01,
        le=100,
    )
    temperature_first: bool = option(
        True, "Temperature first", "Whether the server applies it before top-p and min-p. llama.cpp applies it after."
    )

    @property
    def temperature_at_cuts(self) -> float | None:
        """What the logits have been divided by when they reach top-p and min-p. None if that is unknown."""
        return self.temperature if self.temperature_first else 1.0

    def check_limits(self) -> None:
        check_listed(sum(1 + len(token.top) for reply in self.replies for token in reply.tokens))

    def workload(self) -> Workload:
        return Workload()


def check_listed(tokens: int) -> None:
    if tokens > MAX_LISTED:
        raise PlaygroundError(
            f"The response lists over {MAX_LISTED:,} tokens in all, which is the limit: ask for fewer top_logprobs."
        )
