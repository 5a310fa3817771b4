"""The toy tables on which a decoder is checked. Each is a tree, in which no two texts or prefixes tie."""

import functools
import itertools
import math
import random
from collections.abc import Iterator
from dataclasses import dataclass, replace
from string import ascii_lowercase

from playground.engines.running.table import END

PROMPT = "Go"
TABLES = 160
APART = 0.005
"""The least gap between two log-probabilities, so that no rounding can decide a case."""

Line = tuple[tuple[int, "Line | None"], ...]
"""What may follow a word: each token's percentage, with its own line. The stop token has None.

A word whose line is empty is followed by the stop token for certain.
"""


@dataclass(frozen=True)
class ToyCase:
    first: Line
    max_new_tokens: int
    beam_width: int

    @property
    def size(self) -> tuple[int, int, int]:
        return len(list(_walk(self.first))), self.beam_width, self.max_new_tokens

    def lines(self) -> list[str]:
        """As they are typed on the Beam tab."""
        names = ("".join(it) for size in (1, 2) for it in itertools.product(ascii_lowercase, repeat=size))
        lines, waiting = [], [(PROMPT, self.first)]
        for word, line in waiting:
            entries = [(END if after is None else next(names), percent, after) for percent, after in line]
            lines.append(f"{word}: {', '.join(f'{name} {percent / 100:g}' for name, percent, _ in entries)}")
            waiting += [(name, after) for name, _, after in entries if after]
        return lines

    def has_ties(self) -> bool:
        """A word that is followed by one token for certain has the same probability as that, and is no tie."""
        logprobs = sorted(logprob for logprob, percent in _walk(self.first) if percent < 100)
        return any(high - low < APART for low, high in itertools.pairwise(logprobs))

    def simpler(self) -> Iterator["ToyCase"]:
        cases = [replace(self, first=line) for line in _pruned(self.first) if line]
        cases += [replace(self, beam_width=width) for width in range(1, self.beam_width)]
        cases += [replace(self, max_new_tokens=limit) for limit in range(1, self.max_new_tokens)]
        return (case for case in sorted(cases, key=lambda case: case.size) if not case.has_ties())


@functools.cache
def toy_cases(widest: int) -> list[ToyCase]:
    """Smallest first. Every student gets the same."""
    rng, cases = random.Random(0), list[ToyCase]()
    while len(cases) < TABLES:
        depth = rng.choice((1, 2, 2, 3, 3, 3, 4))
        case = ToyCase(_random_line(rng, depth), depth + rng.choice((-1, 0, 1, 1)) or 1, rng.randint(1, widest))
        if not case.has_ties():
            cases.append(case)
    return sorted(cases + [it for width in range(1, widest + 1) for it in _near_misses(width)], key=lambda it: it.size)


def _near_misses(width: int) -> Iterator[ToyCase]:
    """The likeliest text starts with the least likely token, which is just inside the beam or just outside it."""
    for percents in ((60, 40), (38, 33, 29), (29, 26, 24, 21))[max(width - 2, 0) : width]:
        doubtful: Line = ((53, ()), (47, ()))
        case = ToyCase((*((percent, doubtful) for percent in percents[:-1]), (percents[-1], ())), 3, width)
        if not case.has_ties():
            yield case


def _random_line(rng: random.Random, depth: int) -> Line:
    cuts = [0, *sorted(rng.sample(range(1, 100), rng.choice((1, 1, 2, 3)))), 100]
    percents = [high - low for low, high in itertools.pairwise(cuts)]
    stop = rng.randrange(2 * len(percents))

    def after() -> Line:
        return _random_line(rng, depth - 1) if depth > 1 and rng.random() < 0.65 else ()

    return tuple((percent, None if place == stop else after()) for place, percent in enumerate(percents))


def _walk(line: Line, logprob: float = 0.0) -> Iterator[tuple[float, int]]:
    for percent, after in line:
        yield (total := logprob + math.log(percent / 100)), percent
        yield from _walk(after or (), total)


def _pruned(line: Line) -> Iterator[Line]:
    """Each way to make it smaller: keep only one of its parts, drop it, drop one token, or do so further down."""
    yield ()
    for place, (percent, after) in enumerate(line):
        others = line[:place] + line[place + 1 :]
        if after:
            yield after
            yield from ((*line[:place], (percent, it), *line[place + 1 :]) for it in _pruned(after))
        for heir, (share, rest) in enumerate(others):
            yield (*others[:heir], (share + percent, rest), *others[heir + 1 :])
