"""Records that every kind of run uses."""

from dataclasses import dataclass
from typing import Literal

FinishReason = Literal["stop", "length", "cancelled", "blocked"]


@dataclass(slots=True)
class Token:
    id: int
    text: str


@dataclass(slots=True)
class TokenProbability(Token):
    p: float


@dataclass(slots=True)
class ModelInfo:
    id: str
    revision: str | None
    engine: str
    precision: str
    device: str
    kernels: str
    vocab_size: int


@dataclass(slots=True)
class Stats:
    prompt_tokens: int = 0
    new_tokens: int = 0
    forward_passes: int = 0
    sequences_read: int = 0
    """Summed over the passes: a pass over four beams counts four."""
    latency_ms: float = 0.0


@dataclass(slots=True, kw_only=True)
class ConstrainedOutput:
    """What an output says of its constraint. Each is None if there was none."""

    valid: bool | None = None
    """Whether the text ended by itself, and matches."""
    why_invalid: str | None = None
    """What is wrong with a text that ended by itself and does not match."""
    allowed_mass: list[float] | None = None
    """At each step, the model's own probability of the allowed tokens."""
    log_weight: float | None = None
    """The sum of their logarithms."""


@dataclass(slots=True)
class Loop:
    """From token `start` on, the text repeats itself every `period` tokens."""

    start: int
    period: int
    end: int | None = None
    """The first token after the loop. None means that it goes on to the end of the text."""
