"""The stages and the draw as two separate steps, since speculation works on the probabilities in between."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

import torch
from torch import Tensor

from playground.decoding.sampler import run_stages
from playground.decoding.stages.stage import History, Stage
from playground.errors import NOT_NUMBERS, PlaygroundError
from playground.kernels import inverse_cdf


def certain(token: int, vocab_size: int) -> Tensor:
    """A distribution that gives one token all the probability."""
    probs = torch.zeros(vocab_size)
    probs[token] = 1
    return probs


@dataclass
class Sampling:
    """No stage may have state, since a draft's tokens can be taken back."""

    stages: Sequence[Stage]
    stop_ids: frozenset[int] = frozenset()
    force: Mapping[int, int] = field(default_factory=dict)
    skipped: dict[str, set[int]] = field(default_factory=dict)
    """The positions at which a stage would have removed every token, by its label."""

    @torch.inference_mode()
    def probs(self, logits: Tensor, history: History) -> Tensor:  # [vocab]
        position = history.dice[2]
        if position in self.force:
            return certain(self.force[position], len(logits))
        chain = run_stages(self.stages, logits[None], [history])
        probs = chain[-1].whole()[0].softmax(-1)
        if not probs.sum().isfinite():
            raise PlaygroundError(NOT_NUMBERS)
        for stage, after in zip(self.stages, chain[1:], strict=True):
            if after.skipped:
                self.skipped.setdefault(stage.label, set()).add(position)
        return probs

    def draw(self, probs: Tensor, dart: float) -> int:
        return int(inverse_cdf(probs[None], dart)[0])
