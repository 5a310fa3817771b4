"""The knobs and the draw as two separate steps, since speculation works on the odds in between."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

import torch
from torch import Tensor

from playground.decoding.draw import draw
from playground.decoding.sampler import run_stages
from playground.decoding.stages.stage import History, Stage
from playground.errors import NOT_NUMBERS, PlaygroundError


def certain(token: int, vocab_size: int) -> Tensor:
    """Odds that give one token all the probability."""
    probs = torch.zeros(vocab_size)
    probs[token] = 1
    return probs


@dataclass
class Odds:
    """No stage may have state: a draft's tokens can be taken back. `playground.decoding.fast` has a quicker one."""

    stages: Sequence[Stage]
    stop_ids: frozenset[int] = frozenset()
    force: Mapping[int, int] = field(default_factory=dict)
    skipped: dict[str, set[int]] = field(default_factory=dict)
    """The positions at which a stage would have removed every token, by its label."""

    @torch.inference_mode()
    def after_knobs(self, logits: Tensor, history: History) -> Tensor:  # [vocab]
        position = history.dice[2]
        if position in self.force:
            return certain(self.force[position], len(logits))
        probs, skipped = self._through_stages(logits, history)
        if not probs.sum().isfinite():
            raise PlaygroundError(NOT_NUMBERS)
        for stage in skipped:
            self.skipped.setdefault(stage.label, set()).add(position)
        return probs

    def _through_stages(self, logits: Tensor, history: History) -> tuple[Tensor, list[Stage]]:
        passages = run_stages(self.stages, logits, history)
        probs = (passages[-1].after if passages else logits).softmax(-1)
        return probs, [passage.stage for passage in passages if passage.skipped]

    def draw(self, probs: Tensor, dart: float) -> int:
        return draw(probs, dart).token
