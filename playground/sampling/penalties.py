"""The stages that pick out tokens by id: a bias, and three ways to fight repetition."""

import functools
import math
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import torch
from torch import Tensor

from playground.sampling.stage import Effect, Filter, History, Stage
from playground.wording import count

Index = tuple[Tensor, Tensor]


def _entries(amounts: Sequence[Mapping[int, float]], like: Tensor) -> tuple[Index, Tensor]:
    """Each row's token -> amount, as an index into [batch, vocab] and the amounts in that order."""
    rows = torch.tensor([row for row, tokens in enumerate(amounts) for _ in tokens], dtype=torch.long)
    columns = torch.tensor([token for tokens in amounts for token in tokens], dtype=torch.long)
    values = torch.tensor([amount for tokens in amounts for amount in tokens.values()], dtype=like.dtype)
    return (rows.to(like.device), columns.to(like.device)), values.to(like.device)


@dataclass(frozen=True)
class LogitBias(Stage):
    """Add a fixed amount to the logits of chosen tokens."""

    bias: Mapping[int, float]
    name, label, by_id = "logit_bias", "logit bias", True

    def __call__(self, logits: Tensor, histories: Sequence[History]) -> Tensor:
        where, amounts = _entries([self.bias] * len(logits), logits)
        return logits.index_put(where, logits[where] + amounts)

    def reason(self, effect: Effect, history: History) -> str:
        return f"a fixed amount is added to the logit of {count(len(self.bias), 'token')}"


@dataclass(frozen=True, kw_only=True)
class LooksBack(Stage):
    output_only: bool = False
    by_id = True

    def start(self, history: History) -> int:
        return history.output_start if self.output_only else 0


@dataclass(frozen=True)
class Penalties(LooksBack):
    """Push down tokens that have appeared: by a ratio (arXiv 1909.05858), then by their count, then by a flat sum."""

    repetition: float
    frequency: float = 0.0
    presence: float = 0.0
    spared: frozenset[int] = frozenset()
    name, label = "penalties", "penalties"

    def __call__(self, logits: Tensor, histories: Sequence[History]) -> Tensor:
        where, counts = _entries([self._seen(history) for history in histories], logits)
        seen = logits[where]
        seen = torch.where(seen > 0, seen / self.repetition, seen * self.repetition)
        return logits.index_put(where, seen - (self.frequency * counts + self.presence))

    def reason(self, effect: Effect, history: History) -> str:
        moves = [
            f"is divided by {self.repetition:g} (multiplied, if negative)" * (self.repetition != 1),
            f"loses {self.frequency:g} for each use" * (self.frequency != 0),
            f"loses {self.presence:g} once" * (self.presence != 0),
        ]
        seen = count(len(self._seen(history)), "token")
        return f"the logit of each of the {seen} already used {' and '.join(filter(None, moves))}"

    def occurrences(self, token: int, history: History) -> list[int]:
        places = range(self.start(history), len(history.ids))
        return [] if token in self.spared else [place for place in places if history.ids[place] == token]

    def _seen(self, history: History) -> Counter[int]:
        seen = Counter(history.ids[self.start(history) :])
        for token in self.spared:
            del seen[token]
        return seen


def echoes(ids: Sequence[int]) -> list[int]:
    """For each position, how many of the tokens just before it match the end of `ids`.

    The token at that position would extend a repeat of that length. This is the Z-algorithm, run from the end.
    """
    back, size = list(reversed(ids)), len(ids)
    match = [0] * (size + 1)
    left = right = 0
    for shift in range(1, size):
        length = min(right - shift, match[shift - left]) if shift < right else 0
        while shift + length < size and back[length] == back[shift + length]:
            length += 1
        match[shift] = length
        if shift + length > right:
            left, right = shift, shift + length
    return match[:0:-1]


@functools.lru_cache(maxsize=64)  # A stage asks once to act, once for its reason, and once for each token explained.
def _repeats(ids: tuple[int, ...], start: int, at_least: int) -> Mapping[int, int]:
    return {start + place: length for place, length in enumerate(echoes(ids[start:])) if length >= at_least}


@dataclass(frozen=True)
class AgainstRepeats(LooksBack):
    def repeats(self, history: History, at_least: int) -> Mapping[int, int]:
        """Position -> length, for each earlier token that followed the text's last `at_least` tokens or more."""
        return _repeats(tuple(history.ids), self.start(history), at_least)


@dataclass(frozen=True)
class Dry(AgainstRepeats):
    """Don't repeat yourself: a token that would extend a repeat pays a price that grows with the repeat's length."""

    multiplier: float
    base: float
    allowed_length: int
    name, label = "dry", "DRY"

    def __call__(self, logits: Tensor, histories: Sequence[History]) -> Tensor:
        where, prices = _entries([self._prices(history) for history in histories], logits)
        return logits.index_put(where, logits[where] - prices)

    def reason(self, effect: Effect, history: History) -> str:
        if not (prices := self._prices(history)):
            return f"no token would extend a repeat of {count(self.allowed_length, 'token')} or more"
        return f"{count(len(prices), 'token')} would extend a repeat, at a cost of up to {max(prices.values()):.3g}"

    def occurrences(self, token: int, history: History) -> list[int]:
        return [place for place in self.repeats(history, self.allowed_length) if history.ids[place] == token]

    def _prices(self, history: History) -> dict[int, float]:
        prices: dict[int, float] = {}
        for place, length in self.repeats(history, self.allowed_length).items():
            growth = min((length - self.allowed_length) * math.log(self.base), 30)  # stays finite in float32
            prices[history.ids[place]] = max(prices.get(history.ids[place], 0), self.multiplier * math.exp(growth))
        return prices


@dataclass(frozen=True)
class NoRepeatNgram(AgainstRepeats, Filter):
    """Remove every token that would complete a run of `size` tokens that has occurred before."""

    size: int
    name, label, may_empty = "no_repeat_ngram", "n-gram block", True

    def __call__(self, logits: Tensor, histories: Sequence[History]) -> Tensor:
        where, blocks = _entries([dict.fromkeys(self.blocked(history), -math.inf) for history in histories], logits)
        return logits.index_put(where, blocks)

    def reason(self, effect: Effect, history: History) -> str:
        repeated = "a token" if self.size == 1 else f"a run of {self.size} tokens"
        return f"{count(effect.reached - effect.kept, 'token')} would repeat {repeated} that is already in the text"

    def occurrences(self, token: int, history: History) -> list[int]:
        return [place for place in self.repeats(history, self.size - 1) if history.ids[place] == token]

    def blocked(self, history: History) -> set[int]:
        return {history.ids[place] for place in self.repeats(history, self.size - 1)}
