"""A close look at one step: what became of any token, the softmax by hand, the whole tail, and many darts."""

import math
from collections.abc import Callable, Sequence

import numpy as np
import torch
from torch import Tensor

from playground.decoding.dice import dart
from playground.decoding.explain.choice import StageResult, candidate
from playground.decoding.explain.measure import LEADERS
from playground.decoding.records.sampling import Arithmetic, Candidate, Choice, Curve, Explanation, Working
from playground.decoding.stages.constraint import Constrain
from playground.decoding.stages.repeats import LooksBack
from playground.decoding.stages.stage import History
from playground.decoding.stages.temperature import Temperature
from playground.kernels import summarise
from playground.kernels.rows import Summary, count_above, largest
from playground.wording import percent

CURVE_POINTS = 120


class Inspection:
    """Follows any token through the stages. Row 0 is the model's, and row i is what stage i - 1 left."""

    def __init__(
        self,
        logits: Tensor,
        history: History,
        choice: Choice,
        results: Sequence[StageResult],
        label: Callable[[int], str],
    ) -> None:
        self.logits = [logits, *(result.after for result in results)]
        self.summaries = [Summary(*summarise(logits[None])[0].tolist()), *(result.summary for result in results)]
        self.history, self.choice, self.label = history, choice, label
        self.stages = [result.stage for result in results]

    def candidates(self, tokens: Sequence[int]) -> list[Candidate]:
        paths = zip(*(row[list(tokens)].tolist() for row in self.logits), strict=True)
        return list(map(self._candidate, tokens, paths))

    def _candidate(self, token: int, path: Sequence[float]) -> Candidate:
        names = [stage.name for stage in self.stages]
        return candidate(token, self.label(token), path, self.summaries[0], self.summaries[-1], names)

    def probs(self, place: int) -> Tensor:  # [vocab]
        return self.logits[place].double().softmax(-1)

    def explain(self, token: int) -> Explanation:
        logits = [float(row[token]) for row in self.logits]
        it = self._candidate(token, logits)
        places = {place for stage in self.stages for place in stage.occurrences(token, self.history)}
        path = [summary.probability(logit) for summary, logit in zip(self.summaries, logits, strict=True)]
        rank, why = int(count_above(self.logits[0][None], self.logits[0][None, [token]])) + 1, self._why(it, path)
        return Explanation(it.id, it.text, it.p, it.final, it.logit, it.removed_by, rank, path[1:], why, sorted(places))

    def _why(self, it: Candidate, path: Sequence[float]) -> str:
        if it.logit is None and not it.final:
            return "The model gives it no chance at all."
        for place, row in enumerate(self.choice.funnel):
            if row.stage == it.removed_by:
                return f"Removed by {row.label}, which it reached with {percent(path[place])}: {row.reason}."
        if not self.stages:
            return f"No knob is on, so it keeps the model's own {percent(it.p)}."
        return f"It survives every stage, and goes from the model's {percent(it.p)} to {percent(it.final)}."

    def arithmetic(self) -> Arithmetic:
        """The softmax at the temperature stage, or of the model's own logits if nothing divides them."""
        dividers = ((at, stage.temperature) for at, stage in enumerate(self.stages) if isinstance(stage, Temperature))
        place, temperature = next(dividers, (0, 1.0))
        logits = self.logits[place].double()
        scaled = logits / temperature
        exps = (scaled - scaled.max()).exp()
        total = float(exps.sum())
        rows = [
            Working(t, self.label(t), float(logits[t]), float(scaled[t]), float(exps[t]), float(exps[t]) / total)
            for t in largest(scaled[None], min(LEADERS, len(scaled)))[1][0].tolist()
            if scaled[t] > -math.inf
        ]
        return Arithmetic(self._label_before(place), temperature, total, rows)

    def curve(self) -> Curve:
        by_text = LooksBack, Constrain  # These pick tokens by what they say, and not by how likely they are.
        cutters = [at for at, stage in enumerate(self.stages) if stage.filters and not isinstance(stage, by_text)]
        place = cutters[0] if cutters else len(self.stages)
        alive = int(self.summaries[place].size)
        ranked = np.sort(self.probs(place).numpy())[::-1]  # numpy sorts a whole vocabulary ten times as fast as torch
        cuts = {}
        for at in cutters:
            row = self.choice.funnel[at]
            if row.kept < self.summaries[at].size and _keeps_a_run(self.logits[place], self.logits[at + 1]):
                cuts[row.stage] = row.kept
        ranks = sorted({round(alive ** (i / CURVE_POINTS)) for i in range(CURVE_POINTS + 1)} | set(cuts.values()))
        totals = ranked.cumsum()[np.array(ranks) - 1].clip(max=1)
        return Curve(self._label_before(place), ranks, totals.tolist(), cuts)

    def _label_before(self, place: int) -> str | None:
        return self.stages[place - 1].label if place else None


def _keeps_a_run(logits: Tensor, after: Tensor) -> bool:
    """Whether the tokens left in `after` are the likeliest of `logits`."""
    row, kept = logits.numpy(), np.isfinite(after.numpy())
    return bool(row[kept].min() >= row[~kept].max())


def count_hits(probs: Tensor, dice: Sequence[int | str], throws: Sequence[int]) -> Tensor:  # [vocab]
    """How many of these numbered darts hit each token."""
    widths, order = probs.sort(descending=True, stable=True)
    darts = torch.tensor([dart(*dice, "draw", throw) for throw in throws], dtype=torch.float64)
    ends = widths.cumsum(0)
    return order[torch.searchsorted(ends, darts * ends[-1], right=True)].bincount(minlength=len(order))
