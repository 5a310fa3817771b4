"""What the denoising loop works on: its settings, a text with masks, and the model's proposals for them."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, NamedTuple

from playground.decoding.dice import dart

if TYPE_CHECKING:
    from torch import Tensor


@dataclass(frozen=True)
class DenoiseSettings:
    """The request's fields of the same names."""

    steps: int = 16
    policy: str = "confidence"
    schedule: str = "cosine"
    temperature: float = 0.0
    top_k: int = 0
    threshold: float = 0.85
    entropy_bound: float = 0.1
    remask: float = 0.0
    policy_knobs: Mapping[str, bool | int | float | str] = field(default_factory=dict)
    allow_eos: bool = False
    seed: int = 0
    check_clashes: bool = False


@dataclass
class Frame:
    """What the model reads. Denoising writes into `ids`."""

    ids: list[int]
    places: dict[int, int]
    """Each position that may be filled, from left to right, and its index in `ids`. A pinned one is not here."""
    seed: int
    block: int = 0
    first: int = 0
    """The block's first position."""
    hidden: int = 0
    """How many tokens at the start of the text lie outside the window."""

    def die(self, step: int, position: int, *purpose: str) -> float:
        return dart(self.seed, self.block, step - 1, position - self.first, *purpose)


class Proposal(NamedTuple):
    """The candidate that was drawn for one masked position."""

    position: int
    token: int
    confidence: float
    margin: float
    entropy: float
    """In nats."""
    leaders: list[float]
    """The likeliest tokens: an id, its probability, the next id, and so on."""


class Turn(NamedTuple):
    """All that a policy knows at one step."""

    frame: Frame
    step: int
    """From 1, within the block."""
    proposals: list[Proposal]
    """One for each mask, from left to right."""
    probs: Tensor | None
    """[masks, vocab]. None if no mask is left."""

    def roll(self, proposal: Proposal) -> float:
        """A die for a policy that goes by chance."""
        return self.frame.die(self.step, proposal.position, "order")
