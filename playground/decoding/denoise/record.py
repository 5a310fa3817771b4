"""Writes down what one step did with each mask, and why."""

import math
from collections.abc import Callable
from typing import NamedTuple

from playground.decoding.denoise.policies import Policy
from playground.decoding.denoise.proposer import Proposer
from playground.decoding.denoise.records import Cell, DenoiseStep, Recheck, Remasked
from playground.decoding.denoise.state import Frame, Proposal, Turn
from playground.decoding.records.base import TokenProbability

CLASH = 0.1
"""A token clashes if, with its companions in place, it is under this share as likely as the model's new favourite."""


class Move(NamedTuple):
    """What one step did to one text."""

    turn: Turn
    ranked: list[Proposal]
    filled: int
    """How many of the first were committed."""
    remasked: dict[int, int]
    """Each position that was masked again, and the token that it lost."""


def recorded(move: Move, policy: Policy, proposer: Proposer, label: Callable[[int], str]) -> DenoiseStep:
    turn, ranked, filled, remasked = move
    frame, settings, cells = turn.frame, policy.settings, []
    for rank, it in enumerate(ranked, 1):
        why = f"{'Committed' if rank <= filled else 'Not yet'}: {policy.reason(ranked, rank, turn)}"
        pairs = zip(map(int, it.leaders[::2]), it.leaders[1::2], strict=True)
        leaders = [TokenProbability(token, label(token), p) for token, p in pairs if p > 0]
        numbers = it.position, it.confidence, it.margin, it.entropy / math.log(2), rank
        cells.append(Cell(it.token, label(it.token), *numbers, rank <= filled, why, leaders))
        if settings.check_clashes and filled > 1 and rank <= filled:
            cells[-1].recheck = _recheck(frame, it, proposer, label)
    lost = [
        Remasked(token, label(token), position, f"Masked again: {policy.remask_reason(position, turn)}")
        for position, token in remasked.items()
    ]
    cosine = policy.scheduled(turn) if settings.schedule == "cosine" else None
    left, cells = len(ranked) - filled + len(lost), sorted(cells, key=lambda cell: cell.position)
    return DenoiseStep(frame.block, turn.step - 1, frame.hidden, cosine, policy.due(turn), left, cells, lost)


def _recheck(frame: Frame, proposal: Proposal, proposer: Proposer, label: Callable[[int], str]) -> Recheck:
    """Tokens of one step were each chosen blind to the others. Mask this one alone, and ask again."""
    probs = proposer.alone(frame.ids, frame.places[proposal.position])
    p, best = float(probs[proposal.token]), int(probs.argmax())
    return Recheck(p, TokenProbability(best, label(best), float(probs[best])), p < CLASH * float(probs[best]))
