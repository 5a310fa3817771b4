"""Iterative unmasking: propose a token for every mask, commit the best few, and look again."""

from collections.abc import Iterator
from dataclasses import dataclass, field

from playground.decoding.denoise.policies import POLICIES, cosine, quota
from playground.decoding.denoise.proposer import Proposer
from playground.decoding.denoise.record import cells_of
from playground.decoding.denoise.records import DenoiseStep
from playground.decoding.stages.stage import Stage
from playground.decoding.stages.temperature import Greedy, Temperature
from playground.decoding.stages.top_k import TopK
from playground.errors import PlaygroundError
from playground.protocols import MaskedModel, Tokenizer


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
        stages: list[Stage] = [Greedy()]
        if settings.temperature:
            stages = [it for it in (TopK(settings.top_k), Temperature(settings.temperature)) if it.is_on]
        self._proposer = Proposer(model, tokenizer, stages, settings.allow_eos)

    def unmask(self, frame: Frame) -> Iterator[DenoiseStep]:
        settings, policy, first = self.settings, POLICIES[self.settings.policy], min(frame.places, default=0)
        masked = [position for position, index in frame.places.items() if frame.ids[index] == self.mask]
        masks, steps = len(masked), min(settings.steps, len(masked))
        for step in range(steps):
            dice = [(settings.seed, frame.block, step, position - first) for position in masked]
            proposals = self._proposer.propose(frame.ids, masked, dice)
            ranked = sorted(proposals, key=policy.priority, reverse=True)  # stable: a tie stays leftmost first
            scheduled = cosine(masks, step + 1, steps)
            due = quota(len(masked), scheduled)
            sure = sum(it.confidence >= settings.threshold for it in ranked) if policy.adaptive else 0
            committed = ranked[: max(due, sure)]
            for proposal in committed:
                frame.ids[frame.places[proposal.position]] = proposal.token
                masked.remove(proposal.position)

            cells = cells_of(ranked, due, len(committed), policy, settings.threshold, self.tokenizer.label)
            for cell in cells if settings.check_clashes and len(committed) > 1 else ():
                if cell.committed:
                    cell.recheck = self._proposer.recheck(frame.ids, frame.places[cell.position], self.mask)
            yield DenoiseStep(frame.block, step, frame.hidden, scheduled, due, len(masked), cells)
            if not masked:
                return
