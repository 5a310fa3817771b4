"""Writes down each round: the text that it adds, and p beside q at each of its positions."""

import math
from collections.abc import Callable, Iterable, Iterator, Sequence

import torch
from torch import Tensor

from playground.decoding.detokenize import Writer
from playground.decoding.records.base import FinishReason, Token, TokenProbability
from playground.decoding.speculate.loop import Decision, Guess, residual
from playground.decoding.speculate.records import Bar, Origin, Position, Round, Shares, Test
from playground.errors import PlaygroundError
from playground.wording import quoted

LEADERS = 8

Label = Callable[[int], str]


def record(
    rounds: Iterable[tuple[list[Guess], list[Decision]]],
    writer: Writer,
    label: Label,
    stop_ids: frozenset[int],
    max_new_tokens: int,
) -> Iterator[Round]:
    """A stop string ends the run in the middle of a round. The guesses after it count as never tested."""
    step = 0
    for draft, decisions in rounds:
        positions: list[Position] = []
        finish: FinishReason | None = None
        for decision in decisions:
            stops, at_limit = decision.token in stop_ids, step == max_new_tokens - 1
            position = _position(decision, step, _origin(decision, draft), label)
            position.text, position.reasoning = writer.push(None if stops else decision.token, last=stops or at_limit)
            positions.append(position)
            step += 1
            if finish := "stop" if stops or writer.stopped else "length" if at_limit else None:
                break
        text, reasoning = "".join(it.text for it in positions), "".join(it.reasoning for it in positions)
        yield Round([Token(guess.token, label(guess.token)) for guess in draft], positions, text, reasoning, finish)
        if finish:
            return


def _origin(decision: Decision, draft: Sequence[Guess]) -> Origin:
    if decision.guess:
        return "kept" if decision.kept else "replacement"
    return "bonus" if draft else "undrafted"


def _position(decision: Decision, step: int, origin: Origin, label: Label) -> Position:
    token, p, guess = decision.token, decision.p, decision.guess
    logprob = float(decision.logits.log_softmax(-1)[token])
    if logprob == -math.inf:
        raise PlaygroundError(
            f"force, stages: the model gives {quoted(label(token))} no chance at all at step {step}. Use another token."
        )
    q = guess.q if guess else torch.zeros_like(p)
    shown = leaders(p, q, [token, guess.token] if guess else [token])
    rows = torch.stack([p, q, p.minimum(q), residual(p, q)])  # in the order of the fields of `Shares`
    bars = list(map(Bar, *rows[:, shown].tolist(), shown, map(label, shown)))
    rows[:, shown] = 0
    others = Shares(*rows.sum(-1).tolist())
    test = None
    if guess:
        overlap = min(others.overlap + sum(bar.overlap for bar in bars), 1.0)
        test = Test(guess.token, float(p[guess.token]), float(q[guess.token]), decision.test_dart, overlap)
    return Position(step, origin, TokenProbability(token, label(token), math.exp(logprob)), logprob, test, bars, others)


def leaders(p: Tensor, q: Tensor, also: Sequence[int] = ()) -> list[int]:
    """The tokens that either side likes best, and `also`, in the target's order."""
    best = p.maximum(q)
    candidates = (best > best.max() / 1000).nonzero()[:, 0]  # A smaller bar could not be seen, and topk is slow.
    found = candidates[best[candidates].topk(min(LEADERS, len(candidates))).indices].tolist()
    tokens = sorted({*found, *also})
    ranked = zip((-p[tokens]).tolist(), (-q[tokens]).tolist(), tokens, strict=True)
    return [token for *_, token in sorted(ranked)]
