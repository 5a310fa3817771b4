"""Writes down how each token was chosen."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import torch
from torch import Tensor

from playground.decoding.candidates import Candidates
from playground.decoding.dice import dart
from playground.decoding.draw import Hit
from playground.decoding.explain.measure import Measures, StageMeasures, measure
from playground.decoding.records.sampling import Candidate, Choice, FunnelRow
from playground.decoding.stages.stage import Effect, History, Outcome, Stage
from playground.errors import NOT_NUMBERS, PlaygroundError
from playground.kernels.rows import Summary
from playground.kernels.transfers import upload

SKIPPED = "it would have removed every token, so it was skipped"


class StageResult(NamedTuple):
    """One whole row of logits, on its way through one stage."""

    stage: Stage
    before: Tensor
    after: Tensor
    skipped: bool
    summary: Summary  # of `after`


def stage_results(stages: Sequence[Stage], chain: Sequence[Candidates]) -> list[StageResult]:
    """For a batch of one row."""
    rows = [it.whole()[0] for it in chain]
    return [
        StageResult(stage, before, after, bool(it.skipped), Summary(*it.summary[0].tolist()))
        for stage, before, after, it in zip(stages, rows, rows[1:], chain[1:], strict=False)
    ]


def candidate(
    token: int, text: str, path: Sequence[float], raw: Summary, final: Summary, stages: Sequence[str]
) -> Candidate:
    """`path` is the token's logit at every point of the chain."""
    removed_by = None
    if path[-1] == -math.inf:  # The last stage that it reached removed it. A user's stage can bring a token back.
        removed_by = next((stages[at] for at in reversed(range(len(stages))) if path[at] > -math.inf), None)
    logit = path[0] if path[0] > -math.inf else None
    return Candidate(token, text, raw.probability(path[0]), final.probability(path[-1]), logit, removed_by)


@dataclass(frozen=True)
class Recorder:
    stages: Sequence[Stage]
    label: Callable[[int], str]
    stop_ids: frozenset[int]

    def choices(
        self, chain: Sequence[Candidates], hits: Hit, histories: Sequence[History], forced: Sequence[int | None]
    ) -> list[Choice]:
        """The record of each row. Each stage is also told how the step ended, and may add to the record."""
        given = torch.tensor([[-1 if token is None else token, *self.stop_ids] for token in forced])
        numbers, layout = measure(self.stages, chain, hits, *upload(given, hits.token.device).tensor_split([1], -1))
        names, choices = [stage.name for stage in self.stages], []
        followers = [(it, chain[at], chain[at + 1]) for at, it in enumerate(self.stages) if it.follows_steps]
        for row, (measures, history) in enumerate(zip(layout.read(numbers), histories, strict=True)):
            choices.append(choice := self.choice(measures, names, history, forced[row] is not None))
            for stage, before, after in followers:
                _tell(stage, choice, before.whole()[row], after, row)
                stage.annotate(choice, chain[0].logits[row], history)
        return choices

    def choice(self, measures: Measures, names: Sequence[str], history: History, forced: bool) -> Choice:
        """`names` are the stages that the row went through. In a shared GPU step, some were on for other rows only."""
        raw, final, paths = measures.raw, measures.final, measures.paths
        if math.isnan(raw.entropy + final.entropy):
            raise PlaygroundError(NOT_NUMBERS)

        def seen(token: int) -> Candidate:
            return candidate(token, self.label(token), paths[token], raw, final, names)

        chosen, hit, *leading = measures.tokens
        leaders = [seen(token) for token in sorted(set(leading), key=lambda token: (-paths[token][0], token))]
        return Choice(
            token=seen(chosen),
            logprob=paths[chosen][0] - raw.best - math.log(raw.total) if paths[chosen][0] > -math.inf else None,
            rank=measures.rank,
            forced=forced,
            dart=dart(*history.dice),
            hit=seen(hit) if forced else None,
            hit_start=measures.hit_start,
            leaders=leaders,
            tail=_tail(raw, [paths[it.id][0] for it in leaders]),
            final_tail=_tail(final, [paths[it.id][-1] for it in leaders]),
            entropy=abs(raw.entropy),
            stop_p=math.fsum(raw.probability(paths[token][0]) for token in self.stop_ids),
            final_stop_p=math.fsum(final.probability(paths[token][-1]) for token in self.stop_ids),
            possible=int(raw.size),
            kept=int(final.size),
            funnel=self._funnel(measures, history),
        )

    def _funnel(self, measures: Measures, history: History) -> list[FunnelRow]:
        funnel, kept = [], int(measures.raw.size)
        for stage in self.stages:
            effect, skipped = Effect(kept, kept, 1.0, 0.0, 0.0), False
            if not stage.keeps_all:
                effect, skipped = _effect(measures.stages[stage.name]), measures.stages[stage.name].skipped
            reason = SKIPPED if skipped else stage.reason(effect, history)
            kept, cut = effect.kept, effect.least if stage.filters else None
            funnel.append(FunnelRow(stage.name, stage.label, kept, effect.mass, cut, reason, skipped))
        return funnel


def _effect(it: StageMeasures) -> Effect:
    before, left = it.before, it.survivors
    mass, least = 0.0, 0.0
    if left.size:
        mass = 1.0 if left.size == before.size else min(1.0, before.probability(left.best) * left.total)
        least = before.probability(left.least)
    return Effect(int(before.size), int(it.after.size), mass, 1 / before.total, least, abs(before.entropy), it.changed)


def _tell(stage: Stage, choice: Choice, before: Tensor, after: Candidates, row: int) -> None:
    token, leaders, logits = choice.token, [leader.id for leader in choice.leaders], after.whole()[row]
    p = Summary(*after.summary[row].tolist()).probability(float(logits[token.id])) or token.p
    outcome = Outcome(token.id, p, before, logits, leaders, row)
    if note := stage.note(outcome):
        choice.notes[stage.name] = note
    stage.accept(outcome)


def _tail(row: Summary, leaders: Sequence[float]) -> float:
    """The mass outside the leaders, from their logits. With no token outside them it is exactly 0."""
    if row.size == sum(logit > -math.inf for logit in leaders):
        return 0.0
    return max(0.0, 1 - sum(map(row.probability, leaders)))
