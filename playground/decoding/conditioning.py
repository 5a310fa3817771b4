"""Masking is not conditioning.

Masking shares out the probability again at each step, among the tokens allowed there. So it draws a sequence with
probability P(sequence) / weight, where the weight is the product of the allowed masses along it. Conditioning would
draw it in proportion to P(sequence), as if the model wrote freely and every text that does not match were thrown away.
"""

import heapq
import math
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from playground.decoding.constraints.constraint import Constraint
from playground.protocols import Ids, LanguageModel

BATCH = 16
SETTLED = 1e-4
"""The search ends when the splits that it has not followed hold less than this share, of both sets of probabilities."""


class Split(NamedTuple):
    """One way to write a text, or its beginning, as tokens."""

    ids: tuple[int, ...] = ()
    logprob: float = 0.0  # the model's own
    masked: float = 1.0  # the chance that masking writes it


class Progress(NamedTuple):
    finished: list[Split]  # in this pass
    open: list[Split]
    stuck: float  # masking's chance, so far, of reaching a point where no allowed token has any chance


def splits(
    model: LanguageModel, prompt: Ids, constraint: Constraint, stop_ids: frozenset[int], passes: int
) -> Iterator[Progress]:
    """Every way to write a matching text, the weightiest first. There can be millions, so there is a limit."""
    open_, found, stuck = [Split()], -math.inf, 0.0

    def share(split: Split) -> float:
        """The most that it could still add to either set of probabilities."""
        return max(split.masked, math.exp(min(split.logprob - found, 0)) if found > -math.inf else 0)

    for _ in range(passes):
        batch, finished = heapq.nlargest(BATCH, open_, key=share), list[Split]()
        taken = {split.ids for split in batch}
        open_ = [split for split in open_ if split.ids not in taken]
        logprobs = model.logits([[*prompt, *split.ids] for split in batch]).cpu().double().log_softmax(-1)
        for split, row in zip(batch, logprobs, strict=True):
            tokens = (constraint.after(split.ids).allowed & row.isfinite()).nonzero()[:, 0]
            stuck += 0 if len(tokens) else split.masked
            for token, logprob, p in zip(
                *(it.tolist() for it in (tokens, row[tokens], row[tokens].softmax(0))), strict=True
            ):
                longer = Split((*split.ids, token), split.logprob + logprob, split.masked * p)
                (finished if token in stop_ids or constraint.after(longer.ids).closed else open_).append(longer)
        found = log_sum([found, *(split.logprob for split in finished)])
        yield Progress(finished, open_, stuck)
        if sum(map(share, open_)) < SETTLED:
            return


def log_sum(logs: Sequence[float]) -> float:
    """The logarithm of a sum, from those of its terms, which may be too small to hold as they are."""
    top = max(logs, default=-math.inf)
    return top if top == -math.inf else top + math.log(math.fsum(math.exp(it - top) for it in logs))


def shares(log_weights: Sequence[float]) -> list[float]:
    total = log_sum(log_weights)
    return [math.exp(it - total) if total > -math.inf else 0.0 for it in log_weights]


def effective_size(log_weights: Sequence[float]) -> float:
    """How many samples of equal weight would tell as much as these do: 1 / the sum of the squared shares."""
    squares = math.fsum(share**2 for share in shares(log_weights))
    return 1 / squares if squares else 0.0
