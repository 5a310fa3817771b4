"""Asks the model about the masks, and draws a candidate for each."""

import math
from collections.abc import Collection, Sequence

import torch
from torch import Tensor

from playground.decoding.denoise.state import DenoiseSettings, Frame, Proposal, Turn
from playground.decoding.draw import draw
from playground.decoding.sampler import run_stages
from playground.decoding.stages.stage import History, Stage
from playground.decoding.stages.temperature import Greedy, Temperature, zero_if_greedy
from playground.decoding.stages.top_k import TopK
from playground.errors import PlaygroundError
from playground.kernels.transfers import upload
from playground.protocols import Ids, MaskedModel, Tokenizer

LEADERS = 5


class Proposer:
    def __init__(
        self, model: MaskedModel, tokenizer: Tokenizer, settings: DenoiseSettings, stop_ids: Collection[int | None]
    ) -> None:
        if tokenizer.mask_id is None:
            raise PlaygroundError("model has no mask token, so it cannot denoise. Choose a masked model.")
        self._model, self.mask = model, tokenizer.mask_id
        self._stages: list[Stage] = [Greedy()]
        if zero_if_greedy(settings.temperature):
            self._stages = [it for it in (TopK(settings.top_k), Temperature(settings.temperature)) if it.is_on]
        banned = {*tokenizer.reserved_ids.difference(stop_ids if settings.allow_eos else ()), self.mask}
        self._banned = torch.tensor([*banned, *range(tokenizer.size, model.vocab_size)], dtype=torch.long)

    def masked(self, frame: Frame) -> list[int]:
        return [position for position, index in frame.places.items() if frame.ids[index] == self.mask]

    def propose(self, frames: Sequence[Frame], step: int) -> list[Turn]:
        """Frames that read the same share a pass. All their numbers come back from a GPU in one copy."""
        asking = [(frame, positions) for frame in frames if (positions := self.masked(frame))]
        turns = {id(frame): Turn(frame, step, [], None) for frame in frames}
        if asking:
            answers = {ids: self._model.logits(ids) for ids in dict.fromkeys(tuple(it.ids) for it, _ in asking)}
            # On a canvas, the later blocks' masks have rows too.
            logits = self._allowed(torch.cat([answers[tuple(it.ids)][: len(positions)] for it, positions in asking]))
            probs = logits.softmax(-1)  # [masks of all the frames, vocab]
            darts = [frame.die(step, position) for frame, positions in asking for position in positions]
            rows = iter(self._draw(logits, probs, darts))
            for (frame, positions), own in zip(asking, probs.split([len(it) for _, it in asking]), strict=True):
                turns[id(frame)] = Turn(frame, step, [_proposal(at, *next(rows)) for at in positions], own)
        return list(turns.values())

    def alone(self, ids: Ids, index: int) -> Tensor:  # [vocab]
        """The probabilities at one filled place, if only that place is masked again."""
        logits = self._model.logits([*ids[:index], self.mask, *ids[index + 1 :]])
        return self._allowed(logits[ids[:index].count(self.mask)]).softmax(-1)

    def _draw(self, logits: Tensor, probs: Tensor, darts: list[float]) -> list[list[float]]:
        """For each row: the candidate, its probability, the margin, the entropy, and the leaders."""
        tokens = draw(run_stages(self._stages, logits, [History([])] * len(logits))[-1], darts).token
        entropies = -probs.mul(logits.log_softmax(-1)).nansum(-1, keepdim=True)
        top, leaders = probs.topk(min(LEADERS, probs.shape[-1]))
        measures = torch.cat([probs.gather(-1, tokens), top[:, :1].double() - top[:, 1:2], entropies], -1)
        if probs.dtype == torch.float64:  # A perfect denoiser's ties are exact, and rounding error must not break them.
            measures = measures.round(decimals=12)
        return torch.cat([tokens, measures, torch.stack([leaders.double(), top], -1).flatten(-2)], -1).tolist()

    def _allowed(self, logits: Tensor) -> Tensor:
        self._banned = upload(self._banned, logits.device)
        return logits.index_fill(-1, self._banned, -math.inf)


def _proposal(position: int, token: float, confidence: float, margin: float, entropy: float, *top: float) -> Proposal:
    return Proposal(position, int(token), confidence, margin, abs(entropy), list(top))
