"""Two temperatures. Each raises probabilities to the power 1 / T, and then makes them add up to 1 again.

On tokens, that is done at each step, among the next tokens. On texts, it is done once, among all whole texts.
"""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from playground.decoding.search.tree import Logprobs, Path, Prefix

COLDEST = 1e-6  # dividing by less could overflow


def log_total(logprobs: ArrayLike, temperature: float = 1.0) -> float:
    """The logarithm of the sum of p^(1 / T)."""
    values = np.asarray(logprobs, np.float64)
    if not len(values := values[values > -math.inf] / temperature):
        return -math.inf
    return float(values.max() + np.log(np.exp(values - values.max()).sum()))


class TokenTemperature:
    def __init__(self, temperature: float) -> None:
        self.temperature = temperature
        self._totals: dict[int, float] = {}  # by a prefix's hash, since long prefixes would fill the memory

    def watch(self, ids: Path, logprobs: Logprobs) -> None:
        self._totals[hash(ids)] = log_total(logprobs, self.temperature)

    def probability(self, text: Prefix) -> float:
        """It must have watched each step of the text."""
        totals = math.fsum(self._totals[hash(text.ids[:size])] for size in range(len(text.ids)))
        return math.exp(min(text.logprob / self.temperature - totals, 0))


class TextTemperature(NamedTuple):
    temperature: float
    least: float  # bounds on the `log_total` of all texts
    most: float
    exact: bool

    def bounds(self, text: Prefix) -> tuple[float, float]:
        low, high = (math.exp(min(text.logprob / self.temperature - it, 0)) for it in (self.most, self.least))
        return low, high
