"""Speculation's odds and draws, by the stages' twins and with no sort."""

import torch
from torch import Tensor

from playground.decoding.fast.chain import run_chain
from playground.decoding.fast.choice import SMALL
from playground.decoding.fast.twins import TWINS
from playground.decoding.speculate.odds import Odds
from playground.decoding.stages.stage import History, Stage
from playground.kernels.cdf import inverse_cdf


class FastOdds(Odds):
    def _through_stages(self, logits: Tensor, history: History) -> tuple[Tensor, list[Stage]]:
        if any(type(stage) not in TWINS for stage in self.stages):
            return super()._through_stages(logits, history)
        chain = run_chain(self.stages, logits[None], [history])
        final, probs = chain[-1], chain[-1].logits[0].softmax(-1)
        if final.ids is not None:
            probs = torch.zeros_like(logits).scatter_(0, final.ids[0], probs)
        return probs, [stage for stage, after in zip(self.stages, chain[1:], strict=True) if after.skipped]

    def draw(self, probs: Tensor, dart: float) -> int:
        return int(inverse_cdf(probs[None], torch.tensor([dart], dtype=torch.float64))[0])


def quickest_odds(vocab_size: int) -> type[Odds]:
    return Odds if vocab_size < SMALL else FastOdds
