"""The likeliest texts, exactly: always expand the likeliest prefix that is left.

A token can only lower a text's probability. So once the n best finished texts are at least as likely as every prefix
that is left, nothing can beat them. This is Dijkstra's algorithm, on a tree.
"""

import math
from collections.abc import Iterator

from playground.decoding.search.frontier import Finished, Frontier
from playground.decoding.search.rivals import Landing, greedily
from playground.decoding.search.tempering import TextTemperature, log_total
from playground.decoding.search.tree import BATCH, Fork, Prefix, TextTree

MOST_ENDINGS = 2048
"""On the way to the end of the tree: how many texts may be found to end one by one, at no cost to the budget."""


class BestFirst:
    """With a `temperature` for whole texts, it needs them all, and goes on to the end of the tree."""

    def __init__(self, tree: TextTree, n: int, budget: int, temperature: float | None = None) -> None:
        self.tree, self.budget, self.to_the_end = tree, budget, temperature is not None
        self.temperature = temperature or 1.0
        self._turns = budget + n + MOST_ENDINGS * self.to_the_end
        self.frontier = Frontier(self._turns + n + 1, temperature)
        self.finished = Finished(n, self.temperature)
        self.calls = 0
        self._lost = 0.0  # the probability of prefixes that the constraint left with no next token
        self._before_finishing: tuple[float, float] | None = None

    def forks(self) -> Iterator[Fork]:
        tree, frontier, finished = self.tree, self.frontier, self.finished
        for _ in range(self._turns):
            if not frontier or (self.proved and not self.to_the_end):
                return
            if tree.ends(frontier.best.ids):
                finished.add([frontier.pop()])
            elif self.calls == self.budget:
                return
            else:
                fork = self._expand_best()
                finished.add_endings(fork)
                frontier.add(fork)
                yield fork

    @property
    def proved(self) -> bool:
        return not self.frontier or self.frontier.best.logprob <= self.finished.bar

    @property
    def unsearched(self) -> float:
        return max(0.0, 1 - self.finished.probability - self._lost) if self.frontier else 0.0

    def finish(self) -> Landing:
        """Out of budget: finish the best prefixes greedily. The other texts that begin with them stay unknown.

        It returns where greedy decoding itself lands, since that can share these passes.
        """
        starts = [it for it in self.frontier.peek(self.finished.n) if it.logprob > self.finished.bar]
        greedy, *texts = greedily(self.tree, [Prefix(), *starts])
        pairs = list(zip(starts, texts, strict=True))
        if pairs and self.to_the_end:
            self._before_finishing = self.finished.weight, self.frontier.weight()
        for _ in starts:
            self.frontier.pop()
        self.frontier.put_back(start for start, text in pairs if not text or text.logprob < start.logprob)
        self.finished.add([text for _, text in pairs if text])
        self.calls += sum(len(text.ids) - len(start.ids) for start, text in pairs if text)
        return Landing.of_greedy(greedy)

    def on_texts(self) -> TextTemperature:
        """The texts under a prefix share its p. Their p^(1 / T) add up to less than its own if T < 1, and else more."""
        found, waiting = self._before_finishing or (self.finished.weight, self.frontier.weight())
        if waiting == -math.inf:
            return TextTemperature(self.temperature, found, found, exact=True)
        both, may_be_lost = log_total([found, waiting]), self.tree.rules.constraint is not None
        least = both if self.temperature >= 1 and not may_be_lost else self.finished.weight
        return TextTemperature(self.temperature, least, both if self.temperature <= 1 else math.inf, exact=False)

    def _expand_best(self) -> Fork:
        best = self.frontier.best
        if not self.tree.has_read(best.ids):
            upcoming = self.frontier.peek(min(BATCH, self.budget - self.calls))
            self.tree.read_ahead(it.ids for it in upcoming if not self.tree.ends(it.ids))
        fork = self.tree.expand(best)
        self.frontier.pop()  # only now, since Stop may come while the model is asked
        self.calls += 1
        self._lost += 0 if fork.leaders else math.exp(best.logprob)
        return fork
