"""The record of the `score` kind."""

from dataclasses import dataclass, field


@dataclass(slots=True)
class ScoreOutput:
    probabilities: dict[str, float]
    logprobs: dict[str, float]
    """Untempered, summed over the tokens after those that all candidates share."""
    tokens: dict[str, int]
    """How many tokens each sum covers."""
    own_logprobs: dict[str, float] = field(default_factory=dict)
    """Untempered, summed over the whole candidate. If any candidate merges with the context's last token, as "ed" may
    with "walk", that token counts towards every candidate. Empty in a trace of the first release."""
    own_tokens: dict[str, int] = field(default_factory=dict)
    """How many tokens each of those sums covers."""
