"""How far an accuracy can be trusted, and whether two decoders differ by more than luck."""

import math
from collections.abc import Collection
from statistics import NormalDist

RISK = 0.05
"""How often we accept being fooled by luck."""


def interval(right: float, answered: float) -> tuple[float, float]:
    """Wilson's 95% interval (1927). Unlike p ± 1.96 standard errors, it still has a width at 0% and at 100%."""
    z = NormalDist().inv_cdf(1 - RISK / 2)
    centre = (right + z**2 / 2) / (answered + z**2)
    reach = z * math.sqrt(right * (answered - right) / answered + z**2 / 4) / (answered + z**2)
    return 0.0 if right == 0 else centre - reach, 1.0 if right == answered else centre + reach


def overcount(times_asked: Collection[int]) -> float:
    """How many replies are worth one new question, if a repeat tells nothing new (Kish's design effect, 1965)."""
    return sum(times**2 for times in times_asked) / sum(times_asked)


def p_value(wins: int, losses: int) -> float:
    """McNemar's exact test, two-sided.

    A question that both decoders got right, or both wrong, says nothing about which is better. If they are equally
    good, each of the other questions is the toss of a fair coin. This is the chance of a split at least so uneven.
    """
    tosses = wins + losses
    as_uneven = sum(math.comb(tosses, heads) for heads in range(min(wins, losses) + 1))
    return min(1.0, 2 * as_uneven / 2**tosses)


def threshold(decoders: int) -> float:
    """Every pair is another chance to be fooled, so the pairs share the risk equally (Bonferroni's correction)."""
    return RISK / max(1, math.comb(decoders, 2))
