"""Stochastic beam search (arXiv 1903.06059): a beam that draws different texts, each by its probability.

Add Gumbel noise to the log-probability of every whole text, and the best k are k draws without replacement. There are
too many texts to list, so the noise is made from the first token down: a beam's noisy sum is that of the best text that
begins with it. An ordinary search on noisy sums then loses none of the best k.
"""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from playground.decoding.beam.extensions import Beam
from playground.decoding.dice import dart


class Sums(NamedTuple):
    logprob: float
    """Of being drawn. It is the beam's total, unless a rule has removed tokens and not shared out their probability."""
    noisy: float


class Noise:
    """It depends only on the seed and the text, so a wider beam begins with the same draws."""

    def __init__(self, seed: int) -> None:
        self._seed = seed
        self._latest: dict[tuple[int, ...], Sums] = {(): Sums(0.0, 0.0)}

    def best_extensions(self, live: Sequence[Beam], logprobs: Tensor, count: int) -> list[Beam]:
        """The `count` best by noisy sum. `logprobs` is [beams, vocab]."""
        found, sums = [], {}
        for parent, (beam, row) in enumerate(zip(live, logprobs.cpu(), strict=True)):
            for token, child in self._children(beam.ids, row, count).items():
                ids, total = (*beam.ids, token), beam.total + float(row[token])
                sums[ids] = child
                found.append(Beam(ids, total, parent, noise=child.noisy - total))
        self._latest = sums
        return sorted(found, key=lambda beam: -beam.merit)[:count]

    def follow(self, token: int, logprobs: Tensor) -> float:
        """Go down a single text by one more token, which must be possible, and give its noisy sum."""
        [ids] = self._latest
        child = self._children(ids, logprobs.cpu(), 1, only=token)[token]
        self._latest = {(*ids, token): child}
        return child.noisy

    def _children(self, ids: tuple[int, ...], row: Tensor, count: int, only: int | None = None) -> dict[int, Sums]:
        """The sums of a text's `count` best extensions, by token."""
        if not (possible := int(row.isfinite().sum())):
            return {}
        parent = self._latest[ids]
        logprobs = parent.logprob + row.double().log_softmax(-1)
        noisy = logprobs + gumbels(len(row), self._seed, "beam", *ids)
        tokens = noisy.topk(min(count, possible)).indices.tolist() if only is None else [only]
        best = float(noisy.max())
        return {it: Sums(float(logprobs[it]), capped(float(noisy[it]), best, parent.noisy)) for it in tokens}


def gumbels(count: int, *keys: int | str) -> Tensor:
    """-ln(-ln u) for `count` uniform numbers u. NumPy promises that these raw bits are the same on every machine."""
    bits = np.random.PCG64(int(dart(*keys) * 2**53)).random_raw(count)
    uniform = torch.from_numpy(((bits >> 12) + 0.5) / 2**52)  # never 0 or 1
    return -(-uniform.log()).log()


def capped(value: float, best: float, ceiling: float) -> float:
    """Shift siblings' noisy sums so that the best equals their parent's: -ln(e^-ceiling + e^-value - e^-best)."""
    if value == best:
        return ceiling
    gap = -value + math.log(-math.expm1(value - best))  # ln(e^-value - e^-best), which would overflow as it stands
    return -float(np.logaddexp(-ceiling, gap))
