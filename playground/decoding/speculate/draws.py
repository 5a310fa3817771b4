"""Speculates one position many times over, with the loop's own test and residual, and counts what is written."""

import torch
from torch import Tensor

from playground.decoding.dice import dart
from playground.decoding.explain.inspection import count_hits
from playground.decoding.speculate.loop import keeps, residual
from playground.decoding.speculate.record import Label, leaders
from playground.decoding.speculate.records import Counts, Draws, TokenCounts
from playground.decoding.stages.stage import History


def count_draws(p: Tensor, q: Tensor | None, text: History, draws: int, label: Label) -> Draws:
    """With no q there is no guess to test, and every token is drawn from p."""
    p = p.double()
    guessed = kept = torch.zeros(len(p), dtype=torch.long)
    if q is None:
        q = torch.zeros_like(p)
    else:
        q = q.double()
        guessed = count_hits(q, (*text.dice, "draft"), range(draws))
        guesses = torch.repeat_interleave(guessed)  # each token, as many times as it was guessed
        darts = torch.tensor([dart(*text.dice, "test", "draw", throw) for throw in range(draws)], dtype=torch.float64)
        kept = guesses[keeps(darts, p[guesses], q[guesses])].bincount(minlength=len(p))
    redrawn = count_hits(residual(p, q), text.dice, range(draws - int(kept.sum())))

    shown, rows = leaders(p, q), torch.stack([p, guessed, kept, redrawn])
    tokens = [TokenCounts(*_counts(rows[:, token]), token, label(token)) for token in shown]
    rows[:, shown] = 0
    return Draws(text.dice[2], tokens, Counts(*_counts(rows.sum(-1))))


def _counts(column: Tensor) -> tuple[float, int, int, int]:
    p, guessed, kept, redrawn = column.tolist()
    return p, int(guessed), int(kept), int(redrawn)
