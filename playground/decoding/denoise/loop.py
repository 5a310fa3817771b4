"""Iterative unmasking: propose a token for every mask, commit the best few, and look again."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

import torch
from torch import Tensor

from playground.decoding.denoise.policies import POLICIES, Proposal, cosine, quota
from playground.decoding.denoise.records import Cell, DenoiseStep, Recheck
from playground.decoding.dice import dart
from playground.decoding.fast.chain import run_chain
from playground.decoding.records.base import Odds
from playground.decoding.stages.stage import History, Stage
from playground.decoding.stages.temperature import Greedy, Temperature
from playground.decoding.stages.top_k import TopK
from playground.errors import PlaygroundError
from playground.kernels.transfers import upload
from playground.protocols import MaskedModel, Tokenizer
from playground.wording import percent

LEADERS = 5
CLASH = 0.1
"""A token clashes if, with its companions in place, it is under this share as likely as the model's new favourite."""


@dataclass(frozen=True)
class DenoiseSettings:
    steps: int = 16
    policy: str = "confidence"
    temperature: float = 0.0
    """0 takes the best token."""
    top_k: int = 0
    threshold: float = 0.85
    allow_eos: bool = False
    seed: int = 0
    check_clashes: bool = False


@dataclass
class Frame:
    """What the model reads. Denoising writes into `ids`."""

    ids: list[int]
    places: dict[int, int] = field(default_factory=dict)
    """Each position that is to be filled, left to right, and its index in `ids`."""
    block: int = 0
    hidden: int = 0


class Denoiser:
    def __init__(self, model: MaskedModel, tokenizer: Tokenizer, settings: DenoiseSettings) -> None:
        if tokenizer.mask_id is None:
            raise PlaygroundError("model has no mask token, so it cannot denoise. Choose a masked model.")
        self.model, self.tokenizer, self.settings, self.mask = model, tokenizer, settings, tokenizer.mask_id
        self._policy = POLICIES[settings.policy]
        reserved = tokenizer.reserved_ids - ({tokenizer.end_id} if settings.allow_eos else set())
        self._banned = torch.tensor([*reserved, *range(tokenizer.size, model.vocab_size)], dtype=torch.long)
        self._stages: list[Stage] = [Greedy()]
        if settings.temperature:
            self._stages = [it for it in (TopK(settings.top_k), Temperature(settings.temperature)) if it.is_on]

    def unmask(self, frame: Frame) -> Iterator[DenoiseStep]:
        masked = [position for position, index in frame.places.items() if frame.ids[index] == self.mask]
        masks, steps = len(masked), min(self.settings.steps, len(masked))
        for step in range(steps):
            proposals = self._propose(frame, masked, step)
            ranked = sorted(proposals, key=self._policy.priority, reverse=True)  # stable: a tie stays leftmost first
            scheduled = cosine(masks, step + 1, steps)
            due = quota(len(masked), scheduled)
            sure = sum(it.confidence >= self.settings.threshold for it in ranked) if self._policy.adaptive else 0
            committed = ranked[: max(due, sure)]
            for proposal in committed:
                frame.ids[frame.places[proposal.position]] = proposal.token
                masked.remove(proposal.position)
            cells = [self._cell(it, ranked.index(it) + 1, len(ranked), due, len(committed)) for it in proposals]
            if self.settings.check_clashes and len(committed) > 1:
                self._recheck(frame, [cell for cell in cells if cell.committed])
            yield DenoiseStep(frame.block, step, frame.hidden, scheduled, due, len(masked), cells)
            if not masked:
                return

    def _logits(self, ids: Sequence[int]) -> Tensor:  # [masks, vocab]
        logits = self.model.logits(ids)
        self._banned = upload(self._banned, logits.device)
        return logits.index_fill(-1, self._banned, -math.inf)

    def _propose(self, frame: Frame, masked: list[int], step: int) -> list[Proposal]:
        logits = self._logits(frame.ids)
        first = next(iter(frame.places))
        dice = [(self.settings.seed, frame.block, step, position - first) for position in masked]
        candidates = run_chain(self._stages, logits, [History([])] * len(masked))[-1]
        columns, _ = candidates.hit(torch.tensor([dart(*keys) for keys in dice], dtype=torch.float64))
        tokens = candidates.tokens_at(columns[:, None])
        probs = logits.softmax(-1)
        entropies = -probs.mul(logits.log_softmax(-1)).nansum(-1, keepdim=True) / math.log(2)
        rows = torch.cat([tokens.double(), probs.gather(-1, tokens), entropies, _leaders(probs)], -1).tolist()
        proposals = []
        for position, keys, (token, confidence, entropy, *leaders) in zip(masked, dice, rows, strict=True):
            top = self._odds(leaders)
            margin = top[0].p - sum(it.p for it in top[1:2])
            proposals.append(Proposal(position, int(token), confidence, margin, entropy, dart(*keys, "order"), top))
        return proposals

    def _odds(self, leaders: Sequence[float]) -> list[Odds]:
        pairs = zip(map(int, leaders[::2]), leaders[1::2], strict=True)
        return [Odds(token, self.tokenizer.label(token), p) for token, p in pairs if p > 0]

    def _cell(self, it: Proposal, rank: int, masks: int, due: int, committed: int) -> Cell:
        standing = f"{self._policy.measure(it)} ranks {rank} of {masks}, and this step has to fill {due}"
        threshold = f"the threshold of {percent(self.settings.threshold)}"
        if rank <= due:
            why = f"Committed: {standing}."
        elif rank <= committed:
            why = f"Committed: {standing}, but it reaches {threshold}."
        else:
            why = f"Not yet: {standing}." + f" It is also under {threshold}." * self._policy.adaptive
        label = self.tokenizer.label(it.token)
        return Cell(
            it.token, label, it.position, it.confidence, it.margin, it.entropy, rank, rank <= committed, why, it.leaders
        )

    def _recheck(self, frame: Frame, together: list[Cell]) -> None:
        """Tokens of one step were each chosen blind to the others. Mask each alone, and ask again."""
        for cell in together:
            index = frame.places[cell.position]
            ids = [*frame.ids[:index], self.mask, *frame.ids[index + 1 :]]
            probs = self._logits(ids)[ids[:index].count(self.mask)].softmax(-1)
            p, best = float(probs[cell.id]), self._odds(_leaders(probs).tolist())[0]
            cell.recheck = Recheck(p, best, p < CLASH * best.p)


def _leaders(probs: Tensor) -> Tensor:
    """The likeliest tokens of each row: an id, its probability, the next id, and so on."""
    values, tokens = probs.topk(min(LEADERS, probs.shape[-1]))
    return torch.stack([tokens.double(), values.double()], -1).flatten(-2)
