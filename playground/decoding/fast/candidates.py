"""The tokens in play at one point of the chain, and the numbers that are asked of them. Each is worked out once."""

import itertools
import math
from collections.abc import Sequence
from functools import cached_property
from typing import Any

import numpy as np
import torch
from torch import Tensor

from playground.kernels import backend_name, inverse_cdf, top_p_renorm_probs
from playground.kernels.arguments import REACHED
from playground.kernels.compiled import loops_for
from playground.kernels.dispatch import summarise
from playground.kernels.rows import Summary, blank, count_above, group_maxima, largest, log2_odds, summary_of


class Candidates:
    """Column j is token j, or token `ids[row, j]` once they have been narrowed. A token with no column is removed.

    Ids rise along a row, so "lowest column first" and "lowest id first" break a tie the same way.
    """

    def __init__(self, logits: Tensor, ids: Tensor | None = None, skipped: Tensor | None = None) -> None:
        self._given, self.ids = logits, ids  # [batch, columns]
        self.skipped = skipped  # [batch, 1]: the rows on which the stage was not applied

    @cached_property
    def logits(self) -> Tensor:
        return self._given

    def at(self, columns: Tensor) -> Tensor:
        return self.logits.gather(-1, columns)

    def tempered(self, temperature: float) -> "Candidates | None":
        """These logits divided by a temperature, if there is a quicker way than to write them all out."""
        return None

    @cached_property
    def _maxima(self) -> Tensor:
        return group_maxima(self.logits)

    @cached_property
    def best(self) -> Tensor:  # [batch, 1]
        return self._maxima.amax(-1, keepdim=True)

    @cached_property
    def summary(self) -> Summary:
        return summary_of(self.logits, self.best)

    def hit(self, darts: Tensor) -> tuple[Tensor, Tensor]:  # each [batch]
        """The column that each row's dart hits, and where that column's stretch begins."""
        return inverse_cdf(self.logits.softmax(-1), darts)

    def nucleus(self, p: Tensor) -> Tensor:  # p: float64 [batch]
        """The logits after top-p."""
        weights = (self.logits - self.best).exp_()  # The kernel takes shares, so these need not sum to 1.
        return torch.where(top_p_renorm_probs(weights, p) > 0, self.logits, -math.inf)

    def probability(self, logits: Tensor) -> Tensor:
        """What these logits are worth in the candidates' softmax."""
        return log2_odds(logits, self.best).exp2_().div_(self.summary.total)

    def largest(self, k: int) -> tuple[Tensor, Tensor]:  # logits and columns, [batch, k]
        return largest(self.logits, k, self._maxima)

    def count_above(self, floor: Tensor) -> Tensor:  # [batch, 1]
        return count_above(self.logits, floor)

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

    def narrowed(self, width: int) -> "Candidates":
        """Only the `width` largest logits, if no tie straddles that line. Later stages then have little to read."""
        if not self._given.is_cpu or 4 * width >= self._given.shape[-1]:  # on a GPU, the check would cost a sync
            return self
        values, columns = self.largest(width + 1)
        if any(inside == outside > -math.inf for inside, outside in values[:, -2:].tolist()):
            return self
        columns = columns.sort().values
        return candidates_of(self.at(columns), self.tokens_at(columns))


class _OnTriton(Candidates):
    """One kernel gives what torch reads the rows nine times for."""

    @cached_property
    def _numbers(self) -> tuple[Tensor, ...]:
        return summarise(self.logits).split(1, -1)

    @cached_property
    def best(self) -> Tensor:
        return self._numbers[0]

    @cached_property
    def summary(self) -> Summary:
        return Summary(*self._numbers[1:])


class _Compiled(Candidates):
    """On a CPU. The loops work from the logits, so no softmax is ever written out."""

    loops: Any
    temperature = 1.0
    _top: tuple[Tensor, Tensor] | None = None
    """The most leaders that have been found so far. They often settle a later question without reading the rows."""

    def largest(self, k: int) -> tuple[Tensor, Tensor]:
        if self._top is None or self._top[0].shape[1] < k:
            self._top = super().largest(k)
        return self._top[0][:, :k], self._top[1][:, :k]

    def count_above(self, floor: Tensor) -> Tensor:
        if self._top is not None and (floor >= self._top[0][:, -1:]).all():
            return count_above(self._top[0], floor)
        return super().count_above(floor)

    @cached_property
    def _arrays(self) -> tuple[Any, Any]:
        return self.logits.contiguous().numpy(), self.best.numpy()[:, 0].copy()

    @cached_property
    def summary(self) -> Summary:
        best = self.best.numpy()[:, 0].copy()
        numbers = self.loops.summarise(self._given.contiguous().numpy(), best, np.float32(self.temperature))
        numbers[~(abs(best) < math.inf)] = math.nan  # The loops take every logit for a number.
        return Summary(*torch.from_numpy(numbers).split(1, -1))

    def hit(self, darts: Tensor) -> tuple[Tensor, Tensor]:
        columns, starts = self.loops.inverse_cdf(*self._arrays, darts.contiguous().numpy())
        return torch.from_numpy(columns), torch.from_numpy(starts)

    def nucleus(self, p: Tensor) -> Tensor:
        return torch.from_numpy(self.loops.nucleus(*self._arrays, (p.numpy() - REACHED).clip(min=0)))

    def tempered(self, temperature: float) -> Candidates:
        return _Tempered(self, temperature)


class _Tempered(_Compiled):
    """Dividing keeps the order, so top-k finds its few tokens in the undivided row. The rest are divided on demand."""

    def __init__(self, source: _Compiled, temperature: float) -> None:
        super().__init__(source.logits, source.ids)
        self.source, self.loops, self.temperature = source, source.loops, temperature

    @cached_property
    def logits(self) -> Tensor:
        return torch.div(self._given, self.temperature, out=blank(self._given))

    @cached_property
    def best(self) -> Tensor:
        return self.source.best / self.temperature

    def at(self, columns: Tensor) -> Tensor:
        return self.source.at(columns) / self.temperature

    def largest(self, k: int) -> tuple[Tensor, Tensor]:
        values, columns = self.source.largest(k)
        return values / self.temperature, columns


def candidates_of(logits: Tensor, ids: Tensor | None = None, skipped: Tensor | None = None) -> Candidates:
    back_end = backend_name(logits.device)
    if back_end == "triton" and logits.dtype == torch.float32:
        return _OnTriton(logits, ids, skipped)
    if back_end == "torch" and (loops := loops_for(logits)):
        compiled = _Compiled(logits, ids, skipped)
        compiled.loops = loops
        return compiled
    return Candidates(logits, ids, skipped)


def logits_in(chain: Sequence[Candidates], tokens: Tensor) -> Tensor:  # [chain, batch, n]
    """`logits_of` at every point of the chain. Those that share their columns share one look-up."""
    parts = []
    for _, alike in itertools.groupby(chain, lambda it: id(it.ids)):
        group = list(alike)
        columns, absent = group[0].columns_of(tokens)
        part = torch.stack([it.at(columns) for it in group])
        parts.append(part if absent is None else part.masked_fill_(absent, -math.inf))
    return torch.cat(parts)
