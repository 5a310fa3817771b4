"""The chain: which stages the knobs switch on, and the logits that each hands to the next."""

import itertools
import math
from collections.abc import Sequence
from functools import cached_property
from typing import TYPE_CHECKING

import torch
from torch import Tensor

from playground.sampling.filters import Greedy, MinP, Temperature, TopK, TopNSigma, TopP, TypicalP, Xtc
from playground.sampling.penalties import Dry, LogitBias, NoRepeatNgram, Penalties
from playground.sampling.rows import count_above, group_maxima, in_blocks, largest, log2_odds
from playground.sampling.stage import History, Stage

if TYPE_CHECKING:
    from playground.requests import Knobs


def stages_of(knobs: "Knobs", stop_ids: frozenset[int]) -> list[Stage]:
    """The stages that are switched on, in running order."""
    k, output_only = knobs, knobs.penalty_scope == "output"
    penalties = (k.repetition_penalty, k.frequency_penalty, k.presence_penalty)
    spared = frozenset() if k.penalize_stop else stop_ids
    switches: list[tuple[object, Stage]] = [
        (k.logit_bias, LogitBias(k.logit_bias)),
        (penalties != (1, 0, 0), Penalties(*penalties, spared, output_only=output_only)),
        (k.dry_multiplier, Dry(k.dry_multiplier, k.dry_base, k.dry_allowed_length, output_only=output_only)),
        (k.no_repeat_ngram_size, NoRepeatNgram(k.no_repeat_ngram_size, output_only=output_only)),
        (k.temperature != 1, Greedy() if k.greedy else Temperature(k.temperature)),
        (k.top_n_sigma, TopNSigma(k.top_n_sigma)),
        (k.top_k, TopK(k.top_k)),
        (k.typical_p < 1, TypicalP(k.typical_p)),
        (k.min_p, MinP(k.min_p)),
        (k.top_p < 1, TopP(k.top_p)),
        (k.xtc_probability and k.xtc_threshold <= 0.5, Xtc(k.xtc_probability, k.xtc_threshold)),
    ]
    active = {stage.name: stage for on, stage in switches if on}
    return [active[name] for name in k.running_order() if name in active]


class Pool:
    """The tokens in play at one point of the chain.

    Column j is token j, or token `ids[row, j]` once the pool has been narrowed. Ids rise along a row, so "lowest
    column first" and "lowest id first" break a tie the same way. A token with no column has been removed.
    """

    def __init__(self, logits: Tensor, ids: Tensor | None = None, skipped: Tensor | None = None) -> None:
        self.logits, self.ids = logits, ids  # [batch, columns]
        self.skipped = skipped  # [batch, 1]: the rows on which the stage was not applied

    @cached_property
    def _maxima(self) -> Tensor:
        return group_maxima(self.logits)

    @cached_property
    def best(self) -> Tensor:  # [batch, 1], as are the next four
        return self._maxima.amax(-1, keepdim=True)

    @cached_property
    def total(self) -> Tensor:
        """The softmax's denominator. Kept apart from `best`, since their log-sum loses digits at a low temperature."""
        return in_blocks(_total, self.logits, self.best)

    @cached_property
    def entropy(self) -> Tensor:
        """In bits. Read it before `total`, which then comes free."""
        self.total, weighted_gaps = in_blocks(_total_and_weighted_gaps, self.logits, self.best).split(1, -1)
        return self.total.log2() - weighted_gaps / self.total

    @property
    def size(self) -> Tensor:
        return count_above(self.logits, self.logits.new_full((len(self.logits), 1), -math.inf))

    @property
    def least(self) -> Tensor:
        """The smallest logit still in play."""
        return in_blocks(lambda logits: logits.nan_to_num(neginf=math.inf).amin(-1, keepdim=True), self.logits)

    def probability(self, logits: Tensor) -> Tensor:
        """What these logits are worth in this pool's softmax."""
        return log2_odds(logits, self.best).exp2_().div_(self.total)

    def largest(self, k: int) -> tuple[Tensor, Tensor]:  # logits and columns, [batch, k]
        return largest(self.logits, k, self._maxima)

    def logits_of(self, tokens: Tensor) -> Tensor:  # [batch, n]
        return logits_in([self], tokens)[0]

    def columns_of(self, tokens: Tensor) -> tuple[Tensor, Tensor | None]:
        """Where these tokens are, and which of them have no column."""
        if self.ids is None:
            return tokens, None
        columns = torch.searchsorted(self.ids, tokens.contiguous()).clamp_(max=self.ids.shape[-1] - 1)
        return columns, self.ids.gather(-1, columns) != tokens

    def tokens_at(self, columns: Tensor) -> Tensor:
        return columns if self.ids is None else self.ids.gather(-1, columns)

    def narrowed(self, width: int) -> "Pool":
        """Only the `width` largest logits, if no tie straddles that line. Later stages then have little to read."""
        if not self.logits.is_cpu or 4 * width >= self.logits.shape[-1]:  # on a GPU, the check would cost a sync
            return self
        values, columns = self.largest(width + 1)
        if any(inside == outside > -math.inf for inside, outside in values[:, -2:].tolist()):
            return self
        columns = columns.sort().values
        return Pool(self.logits.gather(-1, columns), self.tokens_at(columns))


def logits_in(pools: Sequence[Pool], tokens: Tensor) -> Tensor:  # [pools, batch, n]
    """`logits_of` in every pool. Those that share their columns share one look-up."""
    parts = []
    for _, alike in itertools.groupby(pools, lambda pool: id(pool.ids)):
        group = list(alike)
        columns, absent = group[0].columns_of(tokens)
        part = torch.stack([pool.logits.gather(-1, columns) for pool in group])
        parts.append(part if absent is None else part.masked_fill_(absent, -math.inf))
    return torch.cat(parts)


def _total(logits: Tensor, best: Tensor) -> Tensor:
    return log2_odds(logits, best).exp2_().sum(-1, keepdim=True)


def _total_and_weighted_gaps(logits: Tensor, best: Tensor) -> Tensor:
    gaps = log2_odds(logits, best)
    weights = gaps.exp2()
    return torch.stack([weights.sum(-1), gaps.mul_(weights).nansum(-1)], -1)  # A removed token gives -inf × 0.


def run_chain(stages: Sequence[Stage], logits: Tensor, histories: Sequence[History]) -> list[Pool]:
    """The model's pool, then the pool after each stage."""
    pools = [Pool(logits.detach())]
    for place, stage in enumerate(stages):
        pool = pools[-1]
        if stage.width and not any(later.by_id for later in stages[place:]):
            pool = pool.narrowed(stage.width)
        after, skipped = stage(pool.logits, histories), None
        if stage.may_empty:
            skipped = after.amax(-1, keepdim=True).isinf()
            after = torch.where(skipped, pool.logits, after)
        pools.append(Pool(after, pool.ids, skipped))
    return pools
