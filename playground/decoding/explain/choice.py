"""Writes down how one token was chosen, from the logits before and after each stage."""

import math
from collections.abc import Callable, Sequence
from typing import NamedTuple

from torch import Tensor

from playground.decoding.dice import dart
from playground.decoding.records.sampling import Candidate, Choice, FunnelRow
from playground.decoding.stages.stage import Effect, History, Outcome, Stage

LEADERS = 10


class Passage(NamedTuple):
    """One row of logits, on its way through one stage."""

    stage: Stage
    before: Tensor
    after: Tensor
    skipped: bool


class Fates:
    """Follows any token through the stages. Row 0 is the model's, and row i is what stage i - 1 left."""

    def __init__(self, logits: Tensor, passages: Sequence[Passage], label: Callable[[int], str]) -> None:
        self.logits = [logits, *(passage.after for passage in passages)]
        self.probs = [row.double().softmax(-1) for row in self.logits]
        self.passages, self.label = passages, label

    def candidates(self, tokens: Sequence[int]) -> list[Candidate]:
        ids = list(tokens)
        paths = zip(*(row[ids].tolist() for row in self.logits), strict=True)
        facts = zip(ids, self.probs[0][ids].tolist(), self.probs[-1][ids].tolist(), paths, strict=True)
        return [
            Candidate(token, self.label(token), p, final, path[0] if path[0] > -math.inf else None, self._remover(path))
            for token, p, final, path in facts
        ]

    def rank(self, token: int) -> int:
        return int((self.logits[0] > self.logits[0][token]).sum()) + 1

    def _remover(self, path: Sequence[float]) -> str | None:
        """The last stage that the token reached, if it did not get through. A user's stage can bring one back."""
        reached = [place for place, logit in enumerate(path) if logit > -math.inf]
        return self.passages[reached[-1]].stage.name if reached and path[-1] == -math.inf else None


def record_choice(
    logits: Tensor,
    passages: Sequence[Passage],
    history: History,
    hit: int,
    hit_start: float,
    forced: int | None,
    label: Callable[[int], str],
    stop_ids: frozenset[int],
) -> tuple[Choice, list[Outcome]]:
    """The record, and how the step ended for each stage."""
    fates, token = Fates(logits, passages, label), hit if forced is None else forced
    raw, final = fates.probs[0], fates.probs[-1]
    shown = {*_leaders(logits), *_leaders(fates.logits[-1])}
    leading = sorted(shown, key=lambda leader: (-float(logits[leader]), leader))
    chosen, drawn, *leaders = fates.candidates([token, hit, *leading])
    funnel = [
        funnel_row(passage.stage, _effect(passage, probs), history, passage.skipped)
        for passage, probs in zip(passages, fates.probs, strict=False)
    ]
    outcomes = [
        Outcome(token, float(probs[token]) or chosen.p, passage.before, passage.after, leading)
        for passage, probs in zip(passages, fates.probs[1:], strict=True)
    ]
    notes = {it.stage.name: it.stage.note(outcome) for it, outcome in zip(passages, outcomes, strict=True)}
    possible = int((logits > -math.inf).sum())
    kept = funnel[-1].kept if funnel else possible
    tail, final_tail = tails(leaders, possible, kept)
    logprobs = logits.double().log_softmax(-1)
    choice = Choice(
        token=chosen,
        logprob=None if chosen.logit is None else float(logprobs[token]),
        rank=fates.rank(token),
        forced=forced is not None,
        dart=dart(*history.dice),
        hit=None if forced is None else drawn,
        hit_start=hit_start,
        leaders=leaders,
        tail=tail,
        final_tail=final_tail,
        entropy=abs(float((raw * logprobs).nansum())) / math.log(2),
        stop_p=float(raw[list(stop_ids)].sum()),
        final_stop_p=float(final[list(stop_ids)].sum()),
        possible=possible,
        kept=kept,
        funnel=funnel,
        notes={name: note for name, note in notes.items() if note},
    )
    return choice, outcomes


def funnel_row(stage: Stage, effect: Effect, history: History, skipped: bool) -> FunnelRow:
    reason = "it would have removed every token, so it was skipped" if skipped else stage.reason(effect, history)
    cut = effect.least if stage.filters else None
    return FunnelRow(stage.name, stage.label, effect.kept, effect.mass, cut, reason, skipped)


def tails(leaders: Sequence[Candidate], possible: int, kept: int) -> tuple[float, float]:
    """The mass outside the leaders, before and after the stages. With no token outside them it is exactly 0."""
    all_possible = possible == sum(leader.logit is not None for leader in leaders)
    all_kept = kept == sum(bool(it.final) or (it.removed_by is None and it.logit is not None) for it in leaders)
    return (
        0.0 if all_possible else max(0.0, 1 - sum(leader.p for leader in leaders)),
        0.0 if all_kept else max(0.0, 1 - sum(leader.final for leader in leaders)),
    )


def _leaders(logits: Tensor) -> list[int]:
    values, tokens = logits.topk(min(LEADERS, len(logits)))
    return tokens[values > -math.inf].tolist()


def _effect(passage: Passage, probs: Tensor) -> Effect:
    reached, kept = passage.before > -math.inf, passage.after > -math.inf
    survivors = probs[kept]
    mass = min(float(survivors.sum()), 1.0) if (reached & ~kept).any() else 1.0
    changed = int((kept & (passage.after != passage.before)).sum())
    return Effect(int(reached.sum()), len(survivors), mass, float(probs.max()), float(survivors.min()), changed)
