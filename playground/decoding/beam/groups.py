"""Diverse beam search (arXiv 1610.02424): several small searches take each step in turn, and avoid each other's tokens.

As in the paper, the penalty decides only this step's ranking. It is not carried on into sums or scores.
"""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace

import torch
from torch import Tensor

from playground.decoding.beam.extensions import Beam, best_extensions
from playground.decoding.beam.scoring import BeamRules
from playground.decoding.beam.search import Round, search
from playground.protocols import Ids, LanguageModel


def diverse_search(model: LanguageModel, prompt: Ids, rules: BeamRules) -> Iterator[dict[int, Round]]:
    """At each step, the round of every group that has not ended yet. `rules.width` is the width of one group."""
    taken = Counter[int]()  # by how many beams of earlier groups, at this step

    def best_after_penalty(live: Sequence[Beam], logprobs: Tensor, count: int) -> list[Beam]:
        penalised = logprobs.to(torch.float64, copy=True)
        for token, beams in taken.items():
            penalised[:, token] -= rules.diversity_penalty * beams
        best = best_extensions(live, penalised, count)
        penalties = [rules.diversity_penalty * taken[beam.ids[-1]] for beam in best]
        return [replace(beam, total=beam.total + it, penalty=it) for beam, it in zip(best, penalties, strict=True)]

    shared = SharedPass(model)
    searches = [search(shared, prompt, rules, best_after_penalty) for _ in range(rules.groups)]
    live = {group: [Beam()] for group in range(rules.groups)}
    while live:
        shared.read([[*prompt, *beam.ids] for beams in live.values() for beam in beams])
        taken.clear()
        rounds = {}
        for group in live:
            rounds[group] = round_ = next(searches[group])
            taken.update(beam.ids[-1] for beam in round_.kept + round_.finished)
        yield rounds
        live = {group: round_.kept for group, round_ in rounds.items() if not round_.ending}


class SharedPass:
    """A model that reads the beams of all groups in one pass, and then hands each group its rows."""

    def __init__(self, model: LanguageModel) -> None:
        self._model, self.vocab_size, self.context_length = model, model.vocab_size, model.context_length
        self._rows: dict[tuple[int, ...], Tensor] = {}

    def read(self, sequences: Sequence[Ids]) -> None:
        texts = list(dict.fromkeys(map(tuple, sequences)))
        self._rows = dict(zip(texts, self._model.logits([list(text) for text in texts]), strict=True))

    def logits(self, sequences: Sequence[Ids], last: Sequence[int] | None = None) -> Tensor:
        return torch.stack([self._rows[tuple(ids)] for ids in sequences])
