"""The numbers that a step's record needs. They are gathered on the logits' device, and brought over in one copy."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import torch
from torch import Tensor

from playground.decoding.explain.choice import LEADERS
from playground.decoding.fast.candidates import Candidates, logits_in

Spans = dict[str, slice]


class Measures(NamedTuple):
    """Of one row."""

    numbers: dict[str, list[float]]
    """Under the names that `measure` gives them, and what `filtering` found under each filter's name."""
    stages: Sequence[str]
    """The stages that the row went through. In a shared batch, some were on for other rows only."""


def measure(chain: Sequence[Candidates], darts: Tensor, forced: Tensor, stops: Tensor) -> dict[str, Tensor]:
    """Throw the darts, and measure the chosen tokens and the leaders. `forced` is -1 for none. All are [batch, few]."""
    raw, final = chain[0], chain[-1]
    columns, hit_start = final.hit(darts)
    hit = final.tokens_at(columns[:, None])
    tokens = torch.cat([torch.where(forced < 0, hit, forced), hit, _leaders(raw), _leaders(final)], -1)
    along = logits_in(chain, tokens)  # [chain, batch, tokens]
    logits = along[0]
    return {
        "tokens": tokens,
        "logits": logits,
        "p": raw.probability(logits),
        "final": final.probability(along[-1]),
        "survived": (along > -math.inf).sum(0),
        "logprob": logits[:, :1] - raw.best - raw.summary.total.log(),
        "rank": raw.count_above(logits[:, :1]) + 1,
        "hit_start": hit_start[:, None],
        "entropy": raw.summary.entropy,
        "stop": raw.probability(raw.logits_of(stops)),
        "final_stop": final.probability(final.logits_of(stops)),
        "possible": raw.summary.size,
    }


def filtering(before: Candidates, after: Candidates) -> Tensor:  # [batch, 5]: kept, mass, best, least, skipped
    mass = before.probability(after.best) * after.summary.total
    least = before.probability(after.summary.least)
    skipped = torch.zeros_like(mass) if after.skipped is None else after.skipped
    return torch.cat([after.summary.size, mass, 1 / before.summary.total, least, skipped], -1)


def packed(numbers: dict[str, Tensor]) -> tuple[Tensor, Spans]:
    """All the numbers side by side, since each copy makes the host wait for a GPU, and the columns of each."""
    spans, start = {}, 0
    for name, tensor in numbers.items():
        spans[name] = slice(start, start := start + tensor.shape[-1])
    return torch.cat(list(numbers.values()), -1), spans


def unpacked(numbers: Tensor, spans: Spans, stages: Sequence[str]) -> list[Measures]:
    return [Measures({name: row[span] for name, span in spans.items()}, stages) for row in numbers.tolist()]


def _leaders(candidates: Candidates) -> Tensor:
    """The likeliest tokens. If fewer are in play, the best one fills the spare places."""
    values, columns = candidates.largest(min(LEADERS, candidates.logits.shape[-1]))
    return candidates.tokens_at(torch.where(values > -math.inf, columns, columns[:, :1]))
