"""The draw is a dart thrown at the tokens, laid end to end from 0 to 1, the likeliest first."""

import hashlib
from collections.abc import Sequence

import torch
from torch import Tensor

from playground.sampling.crossing import crossing


def dart(*keys: int | str) -> float:
    """A number in [0, 1) that depends on the keys alone, so the dice are the same on every machine, under any load."""
    digest = hashlib.sha256(":".join(map(str, keys)).encode()).digest()
    return (int.from_bytes(digest[:8], "big") >> 11) / 2**53


def draw(probs: Tensor, darts: Sequence[float]) -> tuple[Tensor, Tensor]:  # [batch, n] -> [batch], float64 [batch]
    """The column that each row's dart hits, and where that column's stretch begins."""
    return crossing(probs, torch.tensor(darts, dtype=torch.float64))
