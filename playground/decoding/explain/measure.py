"""The numbers that a step's record needs. They are gathered on the logits' device, and brought over in one copy."""

import itertools
import math
from collections.abc import Sequence
from typing import NamedTuple

import torch
from torch import Tensor

from playground.decoding.candidates import Candidates, logits_along
from playground.decoding.draw import Hit
from playground.decoding.stages.stage import Stage
from playground.kernels.rows import Summary, count_above, largest

LEADERS = 10


class StageMeasures(NamedTuple):
    before: Summary
    after: Summary
    survivors: Summary  # of the logits before the stage, without the tokens that it removed
    changed: int
    skipped: bool


class Measures(NamedTuple):
    """Of one row."""

    tokens: list[int]  # the chosen token, the one that the dart hit, and the leaders
    paths: dict[int, list[float]]  # the logit of each of those and each stop token, at every point of the chain
    rank: int
    hit_start: float
    raw: Summary
    final: Summary
    stages: dict[str, StageMeasures]  # of those that can remove tokens


class Layout(NamedTuple):
    """How to read the rows that `measure` gives."""

    shown: int
    stops: int
    points: int
    stages: list[str]

    def read(self, numbers: Tensor) -> list[Measures]:
        return list(map(self._row, numbers.tolist()))

    def _row(self, row: list[float]) -> Measures:
        numbers = iter(row)

        def take(count: int) -> list[float]:
            return list(itertools.islice(numbers, count))

        def summary() -> Summary:
            return Summary(*take(len(Summary._fields)))

        tokens = list(map(int, take(self.shown + self.stops)))
        paths = {token: take(self.points) for token in tokens}
        above, hit_start, raw, final = int(next(numbers)), next(numbers), summary(), summary()
        stages = {
            name: StageMeasures(summary(), summary(), summary(), int(next(numbers)), bool(next(numbers)))
            for name in self.stages
        }
        return Measures(tokens[: self.shown], paths, above + 1, hit_start, raw, final, stages)


def measure(
    stages: Sequence[Stage], chain: Sequence[Candidates], hit: Hit, forced: Tensor, stops: Tensor
) -> tuple[Tensor, Layout]:
    """`forced` is [batch, 1], with -1 for none, and `stops` is [batch, few]. Nothing here makes a GPU wait."""
    raw, final = chain[0], chain[-1]
    shown = [hit.token.where(forced < 0, forced), hit.token, _leaders(raw), _leaders(final)]
    tokens = torch.cat([*shown, stops], -1)
    paths = logits_along(chain, tokens)  # [batch, tokens, chain]
    parts = [tokens, paths.flatten(1), count_above(raw.logits, paths[:, :1, 0]), hit.start, raw.summary, final.summary]
    zero, measured = torch.zeros_like(hit.start), []
    for stage, before, after in zip(stages, chain, chain[1:], strict=False):
        if stage.keeps_all:
            continue
        survivors, changed = after, zero
        if not stage.filters:
            kept = after.logits > -math.inf
            survivors = before.replaced(before.logits.where(kept, -math.inf))
            changed = (kept & (after.logits != before.logits)).sum(-1, keepdim=True)
        parts += [before.summary, after.summary, survivors.summary, changed]
        parts.append(zero if after.skipped is None else after.skipped)
        measured.append(stage.name)
    return torch.cat(parts, -1), Layout(tokens.shape[1] - stops.shape[1], stops.shape[1], len(chain), measured)


def _leaders(candidates: Candidates) -> Tensor:
    """The likeliest tokens. If fewer are in play, the best one fills the spare places."""
    values, columns = largest(candidates.logits, min(LEADERS, candidates.logits.shape[-1]))
    return candidates.tokens_at(columns.where(values > -math.inf, columns[:, :1]))
