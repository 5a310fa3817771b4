"""The plain sampler's choices and records, for a whole batch of rows at once and with one copy back from a GPU."""

import math
from collections.abc import Sequence

import torch
from torch import Tensor

from playground.decoding.dice import dart
from playground.decoding.explain.choice import funnel_row, tails
from playground.decoding.fast.chain import run_chain
from playground.decoding.fast.measures import Measures, filtering, measure, packed, unpacked
from playground.decoding.fast.twins import UNCHANGED
from playground.decoding.records.sampling import Candidate, Choice, FunnelRow
from playground.decoding.sampler import Sampler
from playground.decoding.stages.stage import Effect, History
from playground.errors import NOT_NUMBERS, PlaygroundError
from playground.kernels.transfers import upload


class FastSampler(Sampler):
    """Every one of its stages must have a twin, or be among those that need none."""

    @torch.inference_mode()
    def choose(
        self, logits: Tensor, histories: Sequence[History], forced: Sequence[int | None] | None = None
    ) -> list[Choice]:
        if logits.is_mps:  # The draw needs float64, which Apple's GPUs lack.
            logits = logits.cpu()
        chain, forced = run_chain(self.stages, logits, histories), forced or [None] * len(histories)
        darts = [dart(*history.dice) for history in histories]
        wanted = upload(torch.tensor([[-1 if token is None else token] for token in forced]), logits.device)
        stops = upload(torch.tensor(sorted(self.stop_ids), dtype=torch.long), logits.device).expand(len(darts), -1)
        numbers = measure(chain, torch.tensor(darts, dtype=torch.float64), wanted, stops)
        for stage, before, after in zip(self.stages, chain, chain[1:], strict=False):
            if stage.filters:
                numbers[stage.name] = filtering(before, after)
        rows = unpacked(*packed(numbers), [stage.name for stage in self.stages])
        choices = [self.record(*facts) for facts in zip(rows, histories, darts, forced, strict=True)]
        for stage in self.stages:
            if isinstance(stage, UNCHANGED):
                for choice, row, history in zip(choices, logits, histories, strict=True):
                    stage.annotate(choice, row, history)
        return choices

    def record(self, measures: Measures, history: History, u: float, forced: int | None) -> Choice:
        """Write down one row's numbers. `u` is its dart."""
        row, stages = measures
        if math.isnan(row["entropy"][0]):
            raise PlaygroundError(NOT_NUMBERS)
        facts = zip(row["tokens"], row["logits"], row["p"], row["final"], row["survived"], strict=True)
        by_id = {int(token): rest for token, *rest in facts}
        candidates = {token: self.candidate(token, stages, *rest) for token, rest in by_id.items()}
        chosen, hit = candidates[int(row["tokens"][0])], candidates[int(row["tokens"][1])]
        leaders = [candidates[token] for token in set(map(int, row["tokens"][2:])) if by_id[token][0] > -math.inf]
        leaders.sort(key=lambda leader: (-by_id[leader.id][0], leader.id))
        possible = int(row["possible"][0])
        funnel = self._funnel(row, possible, history)
        kept = funnel[-1].kept if funnel else possible
        tail, final_tail = tails(leaders, possible, kept)
        return Choice(
            token=chosen,
            logprob=None if chosen.logit is None else row["logprob"][0],
            rank=int(row["rank"][0]),
            forced=forced is not None,
            dart=u,
            hit=None if forced is None else hit,
            hit_start=row["hit_start"][0],
            leaders=leaders,
            tail=tail,
            final_tail=final_tail,
            entropy=row["entropy"][0],
            stop_p=math.fsum(row["stop"][: len(self.stop_ids)]),
            final_stop_p=math.fsum(row["final_stop"][: len(self.stop_ids)]),
            possible=possible,
            kept=kept,
            funnel=funnel,
        )

    def candidate(
        self, token: int, stages: Sequence[str], logit: float, p: float, final: float, survived: float
    ) -> Candidate:
        """`survived` counts the points of the chain, the model's own first, at which the token was still in play."""
        removed_by = stages[int(survived) - 1] if 0 < survived <= len(stages) else None
        return Candidate(token, self.label(token), p, final, logit if logit > -math.inf else None, removed_by)

    def _funnel(self, row: dict[str, list[float]], reached: int, history: History) -> list[FunnelRow]:
        funnel = []
        for stage in self.stages:
            kept, mass, best, least, skipped = row.get(stage.name, (reached, 1.0, 0.0, 0.0, False))
            effect = Effect(reached, int(kept), 1.0 if kept == reached else min(mass, 1.0), best, least)
            funnel.append(funnel_row(stage, effect, history, bool(skipped)))
            reached = effect.kept
        return funnel
