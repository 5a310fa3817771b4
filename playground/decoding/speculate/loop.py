"""Speculative sampling (arXiv 2211.17192): a cheap draft guesses ahead, and the target checks every guess in one pass.

p is the target's distribution and q the draft's, both after the knobs. The text follows p exactly, whatever q is.
"""

from collections.abc import Callable, Iterator
from itertools import zip_longest
from typing import Any, NamedTuple

from torch import Tensor

from playground.decoding.dice import dart
from playground.decoding.speculate.sampling import Sampling
from playground.decoding.stages.stage import History
from playground.protocols import LanguageModel


class Guess(NamedTuple):
    token: int
    q: Tensor  # [vocab], the distribution that it was drawn from


Drafter = Callable[[History, int], list[Guess]]
"""Guesses at most that many tokens after the text so far."""


class Decision(NamedTuple):
    """How one position of the text was filled."""

    token: int
    logits: Tensor  # the target's own
    p: Tensor
    guess: Guess | None  # None after the end of the draft
    test_dart: float
    kept: bool


def keeps(u: Any, p: Any, q: Any) -> Any:
    """The test of a guess, or of a tensor of guesses. It always passes where the target is at least as keen."""
    return u < p / q


def residual(p: Tensor, q: Tensor) -> Tensor:  # [vocab]
    """Where the target wants more than the draft offered. If rounding leaves nothing, p and q are the same."""
    missing = (p - q).clamp(min=0)
    total = float(missing.sum())
    return missing / total if total else p


def speculate(
    target: LanguageModel, drafter: Drafter, sampling: Sampling, text: History, max_new_tokens: int, draft_tokens: int
) -> Iterator[tuple[list[Guess], list[Decision]]]:
    """Each round's draft, and what was written. The dice of a position do not depend on the round that reaches it."""
    end = len(text.ids) + max_new_tokens
    while len(text.ids) < end:
        draft = drafter(text, min(draft_tokens, end - len(text.ids) - 1))
        rows = target.logits([[*text.ids, *(guess.token for guess in draft)]], [len(draft) + 1]).cpu()
        decisions = []
        for logits, guess in zip_longest(rows, draft):
            p, u = sampling.probs(logits, text), dart(*text.dice, "test")
            kept = guess is not None and keeps(u, float(p[guess.token]), float(guess.q[guess.token]))
            token = guess.token if kept else sampling.draw(residual(p, guess.q) if guess else p, dart(*text.dice))
            decisions.append(Decision(token, logits, p, guess, u, kept))
            text = text._replace(ids=[*text.ids, token])
            if not kept or token in sampling.stop_ids:
                break
        yield draft, decisions
        if text.ids[-1] in sampling.stop_ids:
            return
