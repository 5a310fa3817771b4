"""The two heaps of a search: the prefixes that wait to be expanded, and the texts that are finished."""

import heapq
import math
from collections.abc import Iterable
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from playground.decoding.search.tempering import log_total
from playground.decoding.search.tree import Fork, Logprobs, Path, Prefix, likeliest


class _Siblings(NamedTuple):
    """Children of one prefix, best first. Each enters the heap only when the one before it leaves."""

    parent: Prefix
    tokens: NDArray[np.intp]
    logprobs: Logprobs


_ONLY_CHILD = _Siblings(Prefix(), np.zeros(0, np.intp), np.zeros(0))


class Frontier:
    """The prefixes that wait, likeliest first. Fewer than `room` may ever be taken from it."""

    def __init__(self, room: int, temperature: float | None) -> None:
        """Only with a `temperature` does it keep track of its `weight`."""
        self._room, self._temperature = room, temperature
        self._heap: list[tuple[float, Path, Prefix, _Siblings]] = []
        self._leading = np.full(room, -math.inf)  # the highest log-probabilities that were ever added, in order
        self._dropped = -math.inf
        self.put_back([Prefix()])

    def __bool__(self) -> bool:
        return bool(self._heap)

    @property
    def best(self) -> Prefix:
        return self._heap[0][2]

    def pop(self) -> Prefix:
        *_, prefix, siblings = heapq.heappop(self._heap)
        self._push(siblings)
        return prefix

    def peek(self, count: int) -> list[Prefix]:
        self.put_back(prefixes := [self.pop() for _ in range(count) if self])
        return prefixes

    def put_back(self, prefixes: Iterable[Prefix]) -> None:
        for prefix in prefixes:
            heapq.heappush(self._heap, (-prefix.logprob, prefix.ids, prefix, _ONLY_CHILD))

    def add(self, fork: Fork) -> None:
        """Its unfinished children. One with `room` likelier prefixes ahead of it gets no turn, and is not kept."""
        totals = np.where(fork.ends, -math.inf, fork.prefix.logprob + fork.logprobs)
        tokens = likeliest(totals, self._room, floor=self._leading[0])
        self._leading = np.sort(np.append(self._leading, totals[tokens]))[-self._room :]
        self._push(_Siblings(fork.prefix, tokens, fork.logprobs[tokens]))
        if self._temperature:
            totals[tokens] = -math.inf
            self._dropped = log_total([self._dropped, log_total(totals, self._temperature)])

    def weight(self) -> float:
        """The `log_total` of every prefix that waits, kept or not."""
        assert self._temperature
        waiting = [np.append(it.parent.logprob + it.logprobs, prefix.logprob) for *_, prefix, it in self._heap]
        return log_total([self._dropped, *(log_total(it, self._temperature) for it in waiting)])

    def _push(self, siblings: _Siblings) -> None:
        parent, tokens, logprobs = siblings
        if len(tokens):
            child, others = parent.plus(tokens[0], logprobs[0]), _Siblings(parent, tokens[1:], logprobs[1:])
            heapq.heappush(self._heap, (-child.logprob, child.ids, child, others))


class Finished:
    """The `n` likeliest whole texts so far, and sums over all that were met."""

    def __init__(self, n: int, temperature: float) -> None:
        self.n, self._temperature = n, temperature
        self.texts: list[Prefix] = []
        self.probability = 0.0
        self.weight = -math.inf
        """Their `log_total`."""

    @property
    def bar(self) -> float:
        """The log-probability that a text has to beat."""
        return self.texts[-1].logprob if len(self.texts) == self.n else -math.inf

    def add(self, texts: list[Prefix]) -> None:
        self._count(texts, np.array([text.logprob for text in texts]))

    def add_endings(self, fork: Fork) -> None:
        tokens = np.flatnonzero(fork.ends)
        best = tokens[likeliest(fork.logprobs[tokens], self.n)]
        texts = [fork.prefix.plus(token, fork.logprobs[token]) for token in best]
        self._count(texts, fork.prefix.logprob + fork.logprobs[tokens])

    def _count(self, texts: list[Prefix], logprobs: Logprobs) -> None:
        self.texts = sorted([*self.texts, *texts], key=lambda text: (-text.logprob, text.ids))[: self.n]
        self.probability += float(np.exp(logprobs).sum())
        self.weight = log_total([self.weight, log_total(logprobs, self._temperature)])
