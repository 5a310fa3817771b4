"""Where to continue a reply from: all along it, then where the shares change, then afresh to test the suspects."""

import math
from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import accumulate, pairwise
from statistics import fmean

from playground.runs.kinds.decided import moves
from playground.runs.kinds.decided.moves import Rise
from playground.runs.kinds.decided.records import Check, Continuation, Purpose

EACH = 12
"""How many continuations a look at one place takes."""
SURVEYED = 10
"""The fewest that the survey should send past each of its places."""
MOST_RIVALS = 3
USUAL_LENGTH = 24
"""The budget allows each continuation this many tokens, or as many as the reply has. Ones that ramble are fewer."""

# The share of the budget that is spent by the end of each part. Narrowing a stretch down to a token may take longer.
SURVEY, CLOSER, NARROWING, TEST = 0.32, 0.5, 0.7, 0.9
SMALLEST_TEST = 0.16

Round = tuple[Purpose, list[list[int]]]
"""Why, and the tokens that each continuation is to begin with."""


class Search:
    def __init__(self, reply: list[int], chances: Sequence[float], answer: str | None, budget: int) -> None:
        """`chances` are those of the reply's tokens, after the knobs. They only steer the search, and prove nothing."""
        self.reply, self.chances, self.answer, self.budget = reply, chances, answer, budget
        self.seen: list[Continuation] = []
        self.checks: list[Check] = []

    def rounds(self) -> Iterator[Round]:
        """The caller adds a round's continuations to `seen` before it asks for the next."""
        yield self._round("survey", survey(self.chances, int(SURVEY * self.budget)))
        while places := self._closer():
            yield self._round("closer", places)

        tokens = [rise for rise in self.rises() if _is_one_token(rise)]
        suspects = [rise for rise in tokens[:2] if rise.size >= tokens[0].size / 2]
        earlier = len(self.seen)
        each = self._test_size(suspects) // len(suspects) if suspects else 0
        yield self._round("test", [place for rise in suspects for place in self._around(rise.start, each)])
        self.checks = moves.checks(suspects, self.seen[earlier:])

        if confirmed := self.confirmed():
            step = confirmed[0].start
            rivals = self.rivals(step)
            room = (self.budget - len(self.seen)) // len(rivals)
            wanted = {token: min(room, EACH - taken) for token, taken in rivals.items()}
            yield "rivals", [[*self.reply[:step], token] for token, times in wanted.items() for _ in range(times)]

    def rises(self) -> list[Rise]:
        """Those of the reply's own answer. A reply that is not finished has none yet, so there any answer counts."""
        answers = [self.answer] if self.answer else list(dict.fromkeys(it.answer for it in self.seen if it.answer))
        return moves.rises(moves.by_place(self.seen, len(self.reply)), answers)

    def confirmed(self) -> list[Rise]:
        passed = {(it.step, it.answer) for it in self.checks if it.passed}
        return [rise for rise in self.rises() if _is_one_token(rise) and (rise.start, rise.answer) in passed]

    def rivals(self, step: int) -> dict[int, int]:
        """The tokens that the sampler drew most often in place of the reply's, and how often."""
        drawn = [it.rival for it in moves.through(self.seen, step) if it.follows == step]
        return dict(Counter(token for token in drawn if token is not None).most_common(MOST_RIVALS))

    def _closer(self) -> list[int]:
        """Halve the stretch with the largest rise. Once that is one token, look again at the two largest."""
        if not (rises := self.rises()):
            return []
        if not _is_one_token(largest := rises[0]):
            inside = range(largest.start + 1, largest.end)
            forks = [place for place in inside if self.chances[place - 1] < 1] or inside
            return [forks[len(forks) // 2]] * EACH if len(self.seen) + EACH <= NARROWING * self.budget else []
        if len(self.seen) + 2 * EACH > CLOSER * self.budget or self._tokens_left(CLOSER) <= 0:
            return []
        return [place for it in rises[:2] if _is_one_token(it) for place in self._around(it.start, EACH)]

    def _test_size(self, suspects: Sequence[Rise]) -> int:
        """It is fixed before the test begins. A test that went on until it passed would pass too often."""
        length = fmean(it.length - rise.start for rise in suspects for it in moves.through(self.seen, rise.start))
        affordable = max(self._tokens_left(TEST) / length, SMALLEST_TEST * self.budget)
        return int(min(affordable, TEST * self.budget - len(self.seen)))

    def _tokens_left(self, share: float) -> float:
        allowed = share * self.budget * max(USUAL_LENGTH, len(self.reply))
        return allowed - sum(it.length - it.given for it in self.seen)

    def _around(self, step: int, times: int) -> list[int]:
        """Places just before and just after a token, so that about half of the continuations have it."""
        chance = self.chances[step]
        after = round(times * (0.5 - chance) / (1 - chance)) if chance < 0.5 else 0
        return [step] * (times - after) + [step + 1] * after

    def _round(self, purpose: Purpose, places: list[int]) -> Round:
        return purpose, [self.reply[:place] for place in places]


def survey(chances: Sequence[float], budget: int) -> list[int]:
    """Places to begin at, so that about equally many continuations pass each token. In a long reply, each few tokens.

    Those that draw the reply's own tokens go on counting, so a place needs only as many as have left since the last.
    """
    for stride in range(1, len(chances) + 1):
        places = [*range(0, len(chances), stride), len(chances)]
        needs = [1.0, *(1 - math.prod(chances[start:end]) for start, end in pairwise(places))]
        if (each := budget / sum(needs)) >= SURVEYED:
            break
    totals = pairwise(round(each * total) for total in accumulate(needs, initial=0.0))
    return [place for place, (before, after) in zip(places, totals, strict=True) for _ in range(after - before)]


def _is_one_token(rise: Rise) -> bool:
    return rise.end == rise.start + 1
