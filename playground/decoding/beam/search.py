"""Beam search: extend every live text by every token, keep the best few, and set finished ones aside."""

import heapq
import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Literal

import torch
from torch import Tensor

from playground.decoding.beam.scoring import BeamRules, Logprobs
from playground.kernels.transfers import upload
from playground.protocols import Ids, LanguageModel

Ending = Literal["length", "enough", "hopeless", "exhausted"]


@dataclass(frozen=True, eq=False)
class Beam:
    ids: tuple[int, ...] = ()
    total: float = 0.0
    parent: int = 0
    """Its place among the beams that were live one step earlier."""
    noise: float = 0.0
    """What a stochastic search adds to its total."""
    penalty: float = 0.0
    """What a diverse search takes off, at this step only."""

    @property
    def merit(self) -> float:
        """What it was ranked by. In a plain search that is its total."""
        return self.total + self.noise - self.penalty


Ranker = Callable[[Sequence[Beam], Tensor, int], list[Beam]]


@dataclass(frozen=True)
class Round:
    """One step of the search."""

    parents: list[Beam]
    logprobs: Logprobs
    ranked: list[Beam]
    kept: list[Beam]
    finished: list[Beam]
    ending: Ending | None


def best_extensions(live: Sequence[Beam], logprobs: Tensor, count: int) -> list[Beam]:  # logprobs: [beams, vocab]
    """The `count` best by summed log-probability. Ties go by beam, then by token id."""
    floors = logprobs.topk(min(count, logprobs.shape[-1])).values[:, -1:].clamp(min=-3e38)
    parents, tokens = (logprobs >= floors).nonzero(as_tuple=True)  # ordered by beam, then token
    so_far = upload(torch.tensor([beam.total for beam in live], dtype=torch.float64), logprobs.device)
    totals = so_far[parents] + logprobs[parents, tokens]
    order = totals.argsort(descending=True, stable=True)[:count]
    best = torch.stack([parents, tokens, totals], -1)[order].tolist()  # Only these few leave the model's device.
    return [Beam((*live[int(at)].ids, int(token)), total, int(at)) for at, token, total in best if total > -math.inf]


def search(model: LanguageModel, prompt: Ids, rules: BeamRules, best: Ranker = best_extensions) -> Iterator[Round]:
    live: list[Beam] = [Beam()]
    scores: list[float] = []
    for length in range(1, rules.max_new_tokens + 1):
        texts = [[*prompt, *beam.ids] for beam in live]
        logprobs = rules.logprobs(model.logits(texts), texts)
        ranked = best(live, logprobs.final, rules.shortlist)
        at_limit = length == rules.max_new_tokens
        ends = [beam for beam in ranked if at_limit or rules.ends(beam.ids)]
        finished = [beam for beam in ranked[: rules.width] if beam in ends]
        kept = [beam for beam in ranked if beam not in ends][: rules.width]
        scores += [(beam.total + beam.noise) / rules.divisor(length) for beam in finished]
        scores = heapq.nlargest(rules.width, scores)
        ending = "length" if at_limit and ranked else _ending(kept, scores, length, rules)
        yield Round(live, logprobs, ranked, kept, finished, ending)
        if ending:
            return
        live = kept


def _ending(live: Sequence[Beam], scores: Sequence[float], length: int, rules: BeamRules) -> Ending | None:
    if not live:
        return "exhausted"
    if len(scores) < rules.width:
        return None
    if rules.early_stopping:
        return "enough"
    highest = max(beam.total + beam.noise for beam in live)
    return "hopeless" if rules.best_possible(highest, length) <= scores[-1] else None
