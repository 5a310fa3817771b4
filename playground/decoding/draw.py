"""The draw: lay the tokens end to end from 0 to 1, each as wide as its probability, and throw a dart at them."""

from collections.abc import Sequence
from typing import NamedTuple

from torch import Tensor

from playground.decoding.candidates import Candidates
from playground.kernels import inverse_cdf


class Hit(NamedTuple):  # each [batch, 1]
    token: Tensor
    start: Tensor  # where its stretch of the line begins


def draw(candidates: Candidates, darts: Sequence[float] | Tensor) -> Hit:
    """The likeliest token lies first, and of a tie the one with the lowest id. Each row has a dart of its own."""
    probs = candidates.logits.softmax(-1)
    column, start = inverse_cdf(probs, darts)  # the first token whose running total exceeds the dart
    return Hit(candidates.tokens_at(column), start)
