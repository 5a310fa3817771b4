"""Records of the `compare` kind."""

from dataclasses import dataclass, field

from playground.decoding.records.base import FinishReason, Loop


@dataclass(slots=True)
class Trial:
    """One text of one decoder."""

    label: str
    prompt: int
    seed: int | None
    text: str
    token_ids: list[int]
    tokens: list[str]
    logprobs: list[float]
    """The raw model's, one a token. For a denoiser, the log of each token's confidence."""
    finish_reason: FinishReason
    score: float | None
    perplexity: float | None
    judge: str | None
    """The model that measured the perplexity."""
    loop: Loop | None
    first_difference: int | None
    """The first token at which it leaves the first decoder's text for the same prompt and dice. If it only ends
    sooner, this is its length."""
    forward_passes: int
    sequences_read: int
    latency_ms: float
    around: dict[int, str] = field(default_factory=dict)
    """For a denoiser, the given text before each gap's first token, by its place in `tokens`. The text after the last
    gap is at the place past the end. Long texts are cut short, with an ellipsis."""
    valid: bool | None = None
    """Whether it ended by itself and matches its decoder's constraint, or else the first one in the comparison."""
    why_invalid: str | None = None
    from_source: bool = False
    """An encoder-decoder model wrote it, so it does not continue the prompt."""


@dataclass(slots=True)
class Summary:
    """One decoder over its texts. Passes and time are means. A stopped run counts only what all decoders finished."""

    label: str
    texts: int
    perplexity: float | None
    """The geometric mean of the texts' perplexities, in which each text weighs as many tokens as it has."""
    distinct: list[float | None]
    """Distinct token 1-, 2- and 3-grams as a share of all, within each text, averaged."""
    loop_rate: float
    forward_passes: float
    latency_ms: float
    valid: float | None = None
    """The share of its texts that are valid."""
