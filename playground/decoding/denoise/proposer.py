"""Asks the model about the masks, and draws a candidate for each."""

import math
from collections.abc import Sequence

import torch
from torch import Tensor

from playground.decoding.denoise.policies import Proposal
from playground.decoding.denoise.records import Recheck
from playground.decoding.dice import dart
from playground.decoding.draw import draw
from playground.decoding.records.base import TokenProbability
from playground.decoding.sampler import run_stages
from playground.decoding.stages.stage import History, Stage
from playground.kernels.transfers import upload
from playground.protocols import Ids, MaskedModel, Tokenizer

LEADERS = 5
CLASH = 0.1
"""A token clashes if, with its companions in place, it is under this share as likely as the model's new favourite."""


class Proposer:
    def __init__(self, model: MaskedModel, tokenizer: Tokenizer, stages: Sequence[Stage], allow_eos: bool) -> None:
        self._model, self._tokenizer, self._stages = model, tokenizer, stages
        reserved = tokenizer.reserved_ids - ({tokenizer.end_id} if allow_eos else set())
        self._banned = torch.tensor([*reserved, *range(tokenizer.size, model.vocab_size)], dtype=torch.long)

    def propose(self, ids: Ids, positions: Sequence[int], dice: Sequence[Sequence[int]]) -> list[Proposal]:
        """One for each mask, from left to right. All their numbers come back from a GPU in one copy."""
        logits = self._logits(ids)
        candidates = run_stages(self._stages, logits, [History([])] * len(positions))[-1]
        tokens = draw(candidates, [dart(*keys) for keys in dice]).token
        probs = logits.softmax(-1)
        entropies = -probs.mul(logits.log_softmax(-1)).nansum(-1, keepdim=True) / math.log(2)
        rows = torch.cat([tokens.double(), probs.gather(-1, tokens), entropies, _leaders(probs)], -1).tolist()
        proposals = []
        for position, keys, (token, confidence, entropy, *leaders) in zip(positions, dice, rows, strict=True):
            top = self._named(leaders)
            margin = top[0].p - sum(it.p for it in top[1:2])
            proposals.append(Proposal(position, int(token), confidence, margin, entropy, dart(*keys, "order"), top))
        return proposals

    def recheck(self, ids: Ids, index: int, mask: int) -> Recheck:
        """Tokens of one step were each chosen blind to the others. Mask this one alone, and ask again."""
        probs = self._logits([*ids[:index], mask, *ids[index + 1 :]])[ids[:index].count(mask)].softmax(-1)
        p, best = float(probs[ids[index]]), self._named(_leaders(probs).tolist())[0]
        return Recheck(p, best, p < CLASH * best.p)

    def _logits(self, ids: Ids) -> Tensor:  # [masks, vocab]
        logits = self._model.logits(ids)
        self._banned = upload(self._banned, logits.device)
        return logits.index_fill(-1, self._banned, -math.inf)

    def _named(self, leaders: Sequence[float]) -> list[TokenProbability]:
        pairs = zip(map(int, leaders[::2]), leaders[1::2], strict=True)
        return [TokenProbability(token, self._tokenizer.label(token), p) for token, p in pairs if p > 0]


def _leaders(probs: Tensor) -> Tensor:
    """The likeliest tokens of each row: an id, its probability, the next id, and so on."""
    values, tokens = probs.topk(min(LEADERS, probs.shape[-1]))
    return torch.stack([tokens.double(), values.double()], -1).flatten(-2)
