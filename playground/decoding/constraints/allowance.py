"""How likely the model finds the allowed tokens. It runs at every step, and numpy is quicker than torch here."""

import math
from collections.abc import Callable

import numpy as np

from playground.decoding.records.base import TokenProbability
from playground.decoding.records.sampling import Allowance

EXPECTED = 3


def allowance_in(logits: np.ndarray, allowed: np.ndarray, label: Callable[[int], str]) -> Allowance:  # each [vocab]
    tokens = np.flatnonzero(allowed)
    left, total = logits[tokens], _log_sum_exp(logits)
    mass, expected = min(1.0, math.exp(_log_sum_exp(left) - total)), list[TokenProbability]()
    while len(expected) < EXPECTED and len(left) and left[best := left.argmax()] > -math.inf:
        expected.append(TokenProbability(token := int(tokens[best]), label(token), math.exp(float(left[best]) - total)))
        left[best] = -math.inf
    overruled = not expected or bool(logits[expected[0].id] < logits.max())
    return Allowance(mass, expected, overruled, no_choice=len(expected) == 1)


def _log_sum_exp(logits: np.ndarray) -> float:
    top = logits.max(initial=-math.inf)
    return float(top) + math.log(np.exp(logits - top).sum()) if top > -math.inf else -math.inf
