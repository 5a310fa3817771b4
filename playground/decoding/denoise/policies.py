"""Which masks to fill at a step. A policy ranks the proposals, and says how many of the first to commit."""

import math
from collections.abc import Sequence
from typing import ClassVar

from playground.decoding.denoise.schedules import SCHEDULES, quota
from playground.decoding.denoise.state import DenoiseSettings, Frame, Proposal, Turn
from playground.wording import decimal, percent


class Policy:
    """On its own, this one commits the most confident masks, as many as the schedule asks for."""

    knobs: ClassVar[tuple[str, ...]] = ("steps", "schedule")
    """The settings that it reads."""

    def __init__(self, settings: DenoiseSettings) -> None:
        self.settings = settings

    def choose(self, turn: Turn) -> tuple[list[Proposal], int]:
        ranked = sorted(turn.proposals, key=lambda it: -self.priority(it, turn))  # stable: a tie stays leftmost first
        return ranked, self.count(ranked, turn)

    def priority(self, proposal: Proposal, turn: Turn) -> float:
        return proposal.confidence

    def count(self, ranked: Sequence[Proposal], turn: Turn) -> int:
        return self.due(turn)

    def scheduled(self, turn: Turn) -> float | None:
        """How many masks the schedule leaves after this step. None if the policy has no schedule."""
        masks, schedule = len(turn.frame.places), SCHEDULES[self.settings.schedule]
        return schedule(masks, turn.step, min(self.settings.steps, masks)) if "schedule" in self.knobs else None

    def due(self, turn: Turn) -> int:
        return 0 if (left := self.scheduled(turn)) is None else quota(len(turn.proposals), left)

    def remasks(self, turn: Turn) -> list[int]:
        """The filled positions that are masked again."""
        return []

    def goes_on(self, frame: Frame, step: int, masks: int) -> bool:
        return masks > 0

    def reason(self, ranked: Sequence[Proposal], rank: int, turn: Turn) -> str:
        """Why the proposal of this rank, from 1, was or was not committed."""
        standing = f"{self.measure(ranked[rank - 1], turn)} ranks {rank} of {len(ranked)}"
        return f"{standing}, and this step has to fill {self.due(turn)}."

    def measure(self, proposal: Proposal, turn: Turn) -> str:
        return f"its confidence of {percent(proposal.confidence)}"

    def remask_reason(self, position: int, turn: Turn) -> str:
        raise NotImplementedError


class LeftToRight(Policy):
    def priority(self, proposal: Proposal, turn: Turn) -> float:
        return -proposal.position

    def measure(self, proposal: Proposal, turn: Turn) -> str:
        return "counting from the left, it"


class Margin(Policy):
    def priority(self, proposal: Proposal, turn: Turn) -> float:
        return proposal.margin

    def measure(self, proposal: Proposal, turn: Turn) -> str:
        return f"its margin of {percent(proposal.margin)} between the top two tokens"


class Entropy(Policy):
    def priority(self, proposal: Proposal, turn: Turn) -> float:
        return -proposal.entropy

    def measure(self, proposal: Proposal, turn: Turn) -> str:
        return f"lowest first, its entropy of {decimal(proposal.entropy / math.log(2))} bits"


class Random(Policy):
    def priority(self, proposal: Proposal, turn: Turn) -> float:
        return turn.roll(proposal)

    def measure(self, proposal: Proposal, turn: Turn) -> str:
        return f"its roll of {decimal(turn.roll(proposal), 3)}"


class Adaptive(Policy):
    """The schedule's count, or every mask that reaches the threshold if those are more."""

    knobs = ("steps", "schedule", "threshold")

    def count(self, ranked: Sequence[Proposal], turn: Turn) -> int:
        return max(self.due(turn), sum(it.confidence >= self.settings.threshold for it in ranked))

    def reason(self, ranked: Sequence[Proposal], rank: int, turn: Turn) -> str:
        standing, line = super().reason(ranked, rank, turn), f"the threshold of {percent(self.settings.threshold)}"
        if rank > self.count(ranked, turn):
            return f"{standing} It is also under {line}."
        return f"{standing[:-1]}, but it reaches {line}." if rank > self.due(turn) else standing


class Threshold(Policy):
    """Every mask that reaches the threshold, and at least the most confident (Fast-dLLM, arXiv 2505.22618)."""

    knobs = ("threshold",)

    def count(self, ranked: Sequence[Proposal], turn: Turn) -> int:
        return max(1, sum(it.confidence >= self.settings.threshold for it in ranked))

    def reason(self, ranked: Sequence[Proposal], rank: int, turn: Turn) -> str:
        own, line = self.measure(ranked[rank - 1], turn), f"the threshold of {percent(self.settings.threshold)}"
        if ranked[rank - 1].confidence >= self.settings.threshold:
            return f"{own} reaches {line}."
        standing = f"{own} is under {line}, and ranks {rank} of {len(ranked)}."
        return standing + " The first is always filled." * (rank == 1)


class EntropyBound(Entropy):
    """Masks that are filled together cannot see each other. The error that this makes is at most the sum of their
    entropies, less the largest, so keep that sum under a bound (EB-Sampler, arXiv 2505.24857)."""

    knobs = ("entropy_bound",)

    def count(self, ranked: Sequence[Proposal], turn: Turn) -> int:
        count, spent = 0, 0.0
        while count < len(ranked) and spent <= self.settings.entropy_bound:
            count, spent = count + 1, spent + ranked[count].entropy
        return count

    def reason(self, ranked: Sequence[Proposal], rank: int, turn: Turn) -> str:
        standing = (
            f"lowest first, its entropy of {decimal(ranked[rank - 1].entropy, 3)} nats ranks {rank} of {len(ranked)}."
        )
        if rank == 1:
            return f"{standing} The first is always filled."
        spent, bound = sum(it.entropy for it in ranked[: rank - 1]), self.settings.entropy_bound
        side = "within" if rank <= self.count(ranked, turn) else "over"
        return (
            f"{standing} The entropies before it add up to {decimal(spent, 3)}, which is {side} the bound of {bound:g}."
        )


class Ancestral(Policy):
    """Undo the masking that the model was trained on, a little at each step. Each position has its own die, and a
    filled one may be masked again (ReMDM, arXiv 2503.00307)."""

    knobs = ("steps", "remask")

    def chances(self, step: int) -> tuple[float, float]:
        """That a mask is filled, and that a filled position is masked again."""
        before, after = (step - 1) / self.settings.steps, step / self.settings.steps  # filled shares, on average
        remask = min(self.settings.remask, (1 - after) / before) if before else 0.0
        return (after - (1 - remask) * before) / (1 - before), remask

    def priority(self, proposal: Proposal, turn: Turn) -> float:
        return -turn.roll(proposal)

    def count(self, ranked: Sequence[Proposal], turn: Turn) -> int:
        fill, _ = self.chances(turn.step)
        return sum(turn.roll(it) < fill for it in ranked)

    def remasks(self, turn: Turn) -> list[int]:
        _, remask = self.chances(turn.step)
        filled = sorted(turn.frame.places.keys() - {it.position for it in turn.proposals}) if remask else []
        return [position for position in filled if turn.frame.die(turn.step, position, "remask") < remask]

    def goes_on(self, frame: Frame, step: int, masks: int) -> bool:
        return bool(frame.places) and step <= self.settings.steps

    def reason(self, ranked: Sequence[Proposal], rank: int, turn: Turn) -> str:
        return _by_chance("each mask is filled", self.chances(turn.step)[0], turn.roll(ranked[rank - 1]))

    def remask_reason(self, position: int, turn: Turn) -> str:
        roll = turn.frame.die(turn.step, position, "remask")
        return _by_chance("each filled position is masked again", self.chances(turn.step)[1], roll)


def _by_chance(event: str, chance: float, roll: float) -> str:
    outcome = f"Its die gave {percent(roll)}, which is {'under' if roll < chance else 'not under'} that."
    return f"at this step {event} with a chance of {percent(round(chance, 12))}. {outcome}"


POLICIES: dict[str, type[Policy]] = {
    "confidence": Policy,
    "left_to_right": LeftToRight,
    "adaptive": Adaptive,
    "margin": Margin,
    "entropy": Entropy,
    "random": Random,
    "threshold": Threshold,
    "entropy_bound": EntropyBound,
    "ancestral": Ancestral,
}
