"""A close look at one row of logits: any token's fate, the softmax by hand, the whole tail, and many darts."""

import math
from collections.abc import Sequence

import torch
from torch import Tensor

from playground.records.sampling import Arithmetic, Candidate, Curve, Explanation, Working
from playground.sampling.chain import Pool, run_chain
from playground.sampling.draw import dart
from playground.sampling.filters import Temperature
from playground.sampling.sampler import LEADERS, Sampler
from playground.sampling.stage import History
from playground.wording import percent

CURVE_POINTS = 120


class Inspection:
    def __init__(self, sampler: Sampler, logits: Tensor, history: History) -> None:  # logits: [vocab]
        self.sampler, self.stages, self.history = sampler, sampler.stages, history
        chain = run_chain(self.stages, logits[None].cpu(), [history])
        [self.choice] = sampler.choose_from(chain, [history])
        everyone = torch.arange(len(logits))[None]
        pools = [Pool(pool.logits_of(everyone).double()) for pool in chain]
        # Row 0 is the model's; row i is after stage i - 1.
        self.logits = torch.cat([pool.logits for pool in pools])  # [1 + stages, vocab]
        self.probs = torch.cat([pool.probability(pool.logits) for pool in pools])

    def candidates(self, tokens: Sequence[int]) -> list[Candidate]:
        logits, probs = self.logits[:, tokens], self.probs[:, tokens]
        facts = torch.stack([logits[0], probs[0], probs[-1], logits.isfinite().sum(0)], -1).tolist()
        return [self.sampler.candidate(token, *row) for token, row in zip(tokens, facts, strict=True)]

    def explain(self, token: int) -> Explanation:
        [it] = self.candidates([token])
        rank = int((self.logits[0] > self.logits[0, token]).sum()) + 1
        places = {place for stage in self.stages for place in stage.occurrences(token, self.history)}
        after = self.probs[1:, token].tolist()
        return Explanation(
            it.id, it.text, it.p, it.final, it.logit, it.removed_by, rank, after, self._why(it), sorted(places)
        )

    def _why(self, token: Candidate) -> str:
        if token.logit is None:
            return "The model gives it no chance at all."
        for place, row in enumerate(self.choice.funnel):
            if row.stage == token.removed_by:
                had = percent(float(self.probs[place, token.id]))
                return f"Removed by {row.label}, which it reached with {had}: {row.reason}."
        if not self.stages:
            return f"No knob is on, so it is drawn with the model's own {percent(token.p)}."
        return f"It survives every stage, and goes from the model's {percent(token.p)} to {percent(token.final)}."

    def arithmetic(self) -> Arithmetic:
        """The softmax at the temperature stage, or of the model's own logits if nothing divides them."""
        dividers = ((at, stage.temperature) for at, stage in enumerate(self.stages) if isinstance(stage, Temperature))
        place, temperature = next(dividers, (0, 1.0))
        scaled = self.logits[place] / temperature
        exps = (scaled - scaled.max()).exp()
        total = float(exps.sum())
        rows = [
            Working(
                t, self.sampler.label(t), float(self.logits[place, t]), float(scaled[t]), e := float(exps[t]), e / total
            )
            for t in scaled.topk(min(LEADERS, len(scaled))).indices.tolist()
            if scaled[t] > -math.inf
        ]
        return Arithmetic(self._label_before(place), temperature, total, rows)

    def curve(self) -> Curve:
        cutters = [at for at, stage in enumerate(self.stages) if stage.filters and not stage.by_id]
        place = cutters[0] if cutters else len(self.stages)
        alive = int(self.logits[place].isfinite().sum())
        order = self.logits[place].argsort(descending=True, stable=True)
        cuts = {}
        for at in cutters:
            row = self.choice.funnel[at]
            if row.kept < self.logits[at].isfinite().sum() and self.logits[at + 1, order[: row.kept]].isfinite().all():
                cuts[row.stage] = row.kept
        ranks = sorted({round(alive ** (i / CURVE_POINTS)) for i in range(CURVE_POINTS + 1)} | set(cuts.values()))
        totals = self.probs[place, order].cumsum(0)[torch.tensor(ranks) - 1].clamp(max=1)
        return Curve(self._label_before(place), ranks, totals.tolist(), cuts)

    def throw(self, draws: int) -> dict[int, int]:
        """How many of `draws` darts hit each leader."""
        if not draws:
            return {}
        probs, order = self.probs[-1].sort(descending=True, stable=True)
        darts = torch.tensor([dart(*self.history.dice, "draw", i) for i in range(draws)], dtype=torch.float64)
        totals = probs.cumsum(0)
        hits = order[torch.searchsorted(totals, darts * totals[-1], right=True)].bincount(minlength=len(order))
        return {leader.id: int(hits[leader.id]) for leader in self.choice.leaders}

    def _label_before(self, place: int) -> str | None:
        return self.stages[place - 1].label if place else None
