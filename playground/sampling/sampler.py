"""Runs the chain on a batch of rows, throws a dart at each, and writes down how each token was chosen."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import torch
from torch import Tensor

from playground.errors import PlaygroundError
from playground.records.sampling import Candidate, Choice, FunnelRow
from playground.sampling.chain import Pool, logits_in, run_chain
from playground.sampling.draw import dart, draw
from playground.sampling.rows import count_above, softmax
from playground.sampling.stage import Effect, History, Stage

LEADERS = 10
NOT_NUMBERS = "The model's logits are not numbers. Set precision to fp32 or bf16 and try again."

Row = dict[str, list[float]]


@dataclass(frozen=True)
class Sampler:
    stages: Sequence[Stage]
    label: Callable[[int], str]
    stop_ids: frozenset[int] = frozenset()

    @torch.inference_mode()
    def choose(
        self, logits: Tensor, histories: Sequence[History], forced: Sequence[int | None] | None = None
    ) -> list[Choice]:
        """One choice for each row of `logits`. A forced token is taken in place of the one that the dart hit."""
        if logits.is_mps:  # The draw needs float64, which Apple's GPUs lack.
            logits = logits.cpu()
        return self.choose_from(run_chain(self.stages, logits, histories), histories, forced)

    def choose_from(
        self, pools: list[Pool], histories: Sequence[History], forced: Sequence[int | None] | None = None
    ) -> list[Choice]:
        """The same, for a caller who has run the chain already."""
        forced = forced or [None] * len(histories)
        darts = [dart(*history.dice) for history in histories]
        rows = _to_host(self._measure(pools, darts, forced))
        return [self._choice(*facts) for facts in zip(rows, histories, darts, forced, strict=True)]

    def _measure(self, pools: list[Pool], darts: list[float], forced: Sequence[int | None]) -> dict[str, Tensor]:
        """Every number that a record needs, as [batch, few] tensors."""
        raw, final = pools[0], pools[-1]
        device = raw.logits.device
        columns, hit_start = draw(softmax(final.logits), darts)
        hit = final.tokens_at(columns[:, None])
        wanted = torch.tensor([[-1 if token is None else token] for token in forced], device=device)
        chosen = torch.where(wanted < 0, hit, wanted)
        stops = torch.tensor(sorted(self.stop_ids), dtype=torch.long, device=device).expand(len(darts), -1)
        tokens = torch.cat([chosen, hit, _leaders(raw), _leaders(final)], -1)
        in_pools = logits_in(pools, tokens)  # [pools, batch, tokens]
        logits, entropy = in_pools[0], raw.entropy
        numbers = {
            "tokens": tokens,
            "logits": logits,
            "p": raw.probability(logits),
            "final": final.probability(in_pools[-1]),
            "survived": (in_pools > -math.inf).sum(0),
            "logprob": logits[:, :1] - raw.best - raw.total.log(),
            "rank": count_above(raw.logits, logits[:, :1]) + 1,
            "hit_start": hit_start[:, None],
            "entropy": entropy,
            "stop": raw.probability(raw.logits_of(stops)),
            "final_stop": final.probability(final.logits_of(stops)),
            "possible": raw.size,
        }
        for stage, before, after in zip(self.stages, pools, pools[1:], strict=False):
            if stage.filters:
                numbers[stage.name] = _filtering(before, after)
        return numbers

    def _choice(self, row: Row, history: History, u: float, forced: int | None) -> Choice:
        if math.isnan(row["entropy"][0]):
            raise PlaygroundError(NOT_NUMBERS)
        facts = zip(row["tokens"], row["logits"], row["p"], row["final"], row["survived"], strict=True)
        by_id = {int(token): rest for token, *rest in facts}
        candidates = {token: self.candidate(token, *rest) for token, rest in by_id.items()}
        chosen, hit = candidates[int(row["tokens"][0])], candidates[int(row["tokens"][1])]
        leaders = [candidates[token] for token in set(map(int, row["tokens"][2:])) if by_id[token][0] > -math.inf]
        leaders.sort(key=lambda leader: (-by_id[leader.id][0], leader.id))
        possible = int(row["possible"][0])
        funnel = self._funnel(row, possible, history)
        kept = funnel[-1].kept if funnel else possible
        all_shown = kept == sum(leader.removed_by is None for leader in leaders)
        return Choice(
            token=chosen,
            logprob=None if chosen.logit is None else row["logprob"][0],
            rank=int(row["rank"][0]),
            forced=forced is not None,
            dart=u,
            hit=None if forced is None else hit,
            hit_start=row["hit_start"][0],
            leaders=leaders,
            tail=0.0 if possible == len(leaders) else max(0.0, 1 - sum(leader.p for leader in leaders)),
            final_tail=0.0 if all_shown else max(0.0, 1 - sum(leader.final for leader in leaders)),
            entropy=row["entropy"][0],
            stop_p=math.fsum(row["stop"]),
            final_stop_p=math.fsum(row["final_stop"]),
            possible=possible,
            kept=kept,
            funnel=funnel,
        )

    def candidate(self, token: int, logit: float, p: float, final: float, survived: float) -> Candidate:
        """`survived` counts the pools, the model's first, in which the token was still in play."""
        removed_by = self.stages[int(survived) - 1].name if 0 < survived <= len(self.stages) else None
        return Candidate(token, self.label(token), p, final, logit if logit > -math.inf else None, removed_by)

    def _funnel(self, row: Row, reached: int, history: History) -> list[FunnelRow]:
        funnel = []
        for stage in self.stages:
            kept, mass, best, least, skipped = row.get(stage.name, (reached, 1.0, 0.0, 0.0, False))
            effect = Effect(reached, int(kept), 1.0 if kept == reached else min(mass, 1.0), best, least)
            reason = (
                "it would have removed every token, so it was skipped" if skipped else stage.reason(effect, history)
            )
            cut = least if stage.filters else None
            funnel.append(FunnelRow(stage.name, stage.label, effect.kept, effect.mass, cut, reason, bool(skipped)))
            reached = effect.kept
        return funnel


def _leaders(pool: Pool) -> Tensor:
    """The likeliest tokens. If fewer are in play, the best one fills the spare places."""
    values, columns = pool.largest(min(LEADERS, pool.logits.shape[-1]))
    return pool.tokens_at(torch.where(values > -math.inf, columns, columns[:, :1]))


def _filtering(before: Pool, after: Pool) -> Tensor:  # [batch, 5]: kept, mass, best, least, skipped
    mass = before.probability(after.best) * after.total
    least = before.probability(after.least)
    skipped = torch.zeros_like(mass) if after.skipped is None else after.skipped
    return torch.cat([after.size, mass, 1 / before.total, least, skipped], -1)


def _to_host(numbers: dict[str, Tensor]) -> list[Row]:
    """Bring all the numbers over in one copy, since each copy makes a GPU wait."""
    packed = torch.cat(list(numbers.values()), -1).tolist()
    spans, start = {}, 0
    for name, tensor in numbers.items():
        spans[name] = slice(start, start := start + tensor.shape[-1])
    return [{name: row[span] for name, span in spans.items()} for row in packed]
