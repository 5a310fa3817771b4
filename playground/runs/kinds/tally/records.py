"""Records of the `tally` kind."""

from dataclasses import dataclass


@dataclass(slots=True)
class Tally:
    """The runs of one denoiser under one policy."""

    perfect: bool
    """Whether the denoiser was the perfect one, and not a trained model."""
    policy: str
    changes: dict[str, int | float]
    """The fields that had another value than the request's."""
    runs: int
    valid: int
    """How many wrote one of the true texts."""
    passes: float
    """How often a run asked the model, on average."""


@dataclass(slots=True)
class TextCount:
    text: str
    runs: int
    truth: float
    """Its true probability, given the words that were on show at the start. 0 if it is impossible."""
    seed: int | None
    """With this seed, an `infill` request writes it. None if no run did."""


@dataclass(slots=True)
class TallyOutput(Tally):
    texts: list[TextCount]
    """Each text that was written, and the likeliest that were not. Empty if the request names `policies`."""
    verdict: str
