"""Records of the `weigh` kind."""

from dataclasses import dataclass


@dataclass(slots=True)
class Weighed:
    """One sample, or one way to split a choice into tokens."""

    text: str
    token_ids: list[int]
    logprob: float
    """The model's own, summed."""
    log_weight: float
    """The sum of the logarithms of the allowed masses."""
    valid: bool


@dataclass(slots=True)
class TextProbability:
    text: str
    masked: float
    """Its chance under masking, or its share of the samples."""
    conditioned: float
    """Its share of the model's own probability of all the choices, or its share of the samples' weight."""
    valid: bool


@dataclass(slots=True)
class Weighing:
    effective_samples: float | None = None
    """None for a list of choices, whose probabilities are worked out and not sampled."""
    unsettled_masked: float = 0.0
    unsettled_conditioned: float = 0.0
    """The most that the token splits which were not followed could change one of the probabilities by."""
    stuck: float = 0.0
    """Masking's chance of a dead end, as a toy can have."""
