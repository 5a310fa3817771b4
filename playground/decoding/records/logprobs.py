"""A model's own log-probabilities, as a client of the endpoint asks for them."""

from dataclasses import dataclass

from playground.decoding.records.sampling import SampleStep


@dataclass(slots=True)
class Logprobs:
    """Of one token, which was given or drawn."""

    token: str
    logprob: float | None
    """None for a text's first token, which nothing predicts."""
    top: list[tuple[str, float]]
    """The likeliest tokens in its place, best first."""
    offset: int
    """The character at which it begins, counted from the start of the prompt."""


@dataclass(slots=True)
class StepWithLogprobs(SampleStep):
    logprobs: Logprobs | None = None
