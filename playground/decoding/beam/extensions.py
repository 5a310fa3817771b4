"""A beam, and how the best of its one-token extensions are found."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import torch
from torch import Tensor

from playground.kernels.transfers import upload


@dataclass(frozen=True, eq=False)
class Beam:
    ids: tuple[int, ...] = ()
    total: float = 0.0
    parent: int = 0
    """Its place among the beams that were live one step earlier."""
    noise: float = 0.0
    """What a stochastic search adds to its total."""
    penalty: float = 0.0
    """What a diverse search takes off, at this step only."""

    @property
    def merit(self) -> float:
        """What it was ranked by. In a plain search that is its total."""
        return self.total + self.noise - self.penalty


def best_extensions(live: Sequence[Beam], logprobs: Tensor, count: int) -> list[Beam]:  # logprobs: [beams, vocab]
    """The `count` best by summed log-probability. Ties go by beam, then by token id."""
    floors = logprobs.topk(min(count, logprobs.shape[-1])).values[:, -1:].clamp(min=-3e38)
    parents, tokens = (logprobs >= floors).nonzero(as_tuple=True)  # ordered by beam, then token
    so_far = upload(torch.tensor([beam.total for beam in live], dtype=torch.float64), logprobs.device)
    totals = so_far[parents] + logprobs[parents, tokens]
    order = totals.argsort(descending=True, stable=True)[:count]
    best = torch.stack([parents, tokens, totals], -1)[order].tolist()  # Only these few leave the model's device.
    return [Beam((*live[int(at)].ids, int(token)), total, int(at)) for at, token, total in best if total > -math.inf]
