"""How an answer's share moves along a reply, and whether a move is more than noise.

Among many tokens, some will seem to move the answer by luck alone, and looking hardest at those makes it worse. So
the samples that point to a token are never the ones that test it. The test takes fresh ones.
"""

import math
from collections.abc import Iterable, Sequence
from itertools import pairwise
from typing import NamedTuple

from playground.runs.kinds.accuracy.noise import RISK
from playground.runs.kinds.decided.records import Check, Continuation

FEWEST = 6
"""With fewer continuations than this, a place has no share worth showing."""


class Rise(NamedTuple):
    size: float
    start: int
    end: int  # If it is start + 1, the token at step `start` made the whole rise.
    answer: str


def through(continuations: Iterable[Continuation], place: int) -> list[Continuation]:
    """One that began earlier, and drew the reply's own tokens up to here, is as good as one that began here."""
    return [it for it in continuations if it.given <= place <= it.follows]


def votes(continuations: Iterable[Continuation], answer: str | None) -> int:
    return sum(it.answer == answer for it in continuations)


def by_place(continuations: Sequence[Continuation], tokens: int) -> dict[int, list[Continuation]]:
    places = {place: through(continuations, place) for place in range(tokens + 1)}
    return {place: there for place, there in places.items() if len(there) >= FEWEST}


def rises(places: dict[int, list[Continuation]], answers: Sequence[str]) -> list[Rise]:
    """Wherever one of these answers gains from one place to the next, the largest gain first."""
    found = []
    for (start, before), (end, after) in pairwise(places.items()):
        gains = {it: votes(after, it) / len(after) - votes(before, it) / len(before) for it in answers}
        if gains and gains[answer := max(answers, key=gains.__getitem__)] > 0:
            found.append(Rise(gains[answer], start, end, answer))
    return sorted(found, key=lambda rise: -rise.size)


def p_value(took: Sequence[Continuation], left: Sequence[Continuation], answer: str) -> float:
    """Fisher's exact test, one-sided.

    If a token makes no difference, the votes for the answer are dealt like cards between the continuations that took
    it and those that left for a rival. This is the chance that those that took it are dealt so many, or more.
    """
    held = votes(took, answer)
    dealt = held + votes(left, answer)
    deals = sum(math.comb(len(took), many) * math.comb(len(left), dealt - many) for many in range(held, dealt + 1))
    return deals / math.comb(len(took) + len(left), dealt)


def checks(suspects: Sequence[Rise], fresh: Sequence[Continuation]) -> list[Check]:
    """Each token that is tested is another chance to be fooled, so they share the risk (Bonferroni's correction).

    Only a rise is tested, so it gets half of the risk, as one end of a 95% interval does.
    """
    found = []
    for _, step, _, answer in suspects:
        left = [it for it in through(fresh, step) if it.follows == step]
        p = p_value(through(fresh, step + 1), left, answer)
        found.append(Check(step, answer, p, passed=p <= RISK / 2 / len(suspects)))
    return found
