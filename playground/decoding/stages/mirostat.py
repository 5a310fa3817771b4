"""Mirostat steers a text towards a chosen level of surprise, as a thermostat steers a room (arXiv 2007.14966).

A token's surprise is -log2 of its probability, in bits. Both versions follow llama.cpp's.
"""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

from playground.decoding.records.sampling import Note
from playground.decoding.stages.knob import knob
from playground.decoding.stages.stage import SLACK, Effect, History, Outcome, Stage
from playground.decoding.stages.top_k import TopK
from playground.wording import percent

if TYPE_CHECKING:
    from torch import Tensor


@dataclass
class Mirostat(Stage):
    """Move the cut after each token, to keep the text at a steady level of surprise.

    It cuts the tokens more surprising than mu, and moves mu so that the surprise averages tau.
    """

    name, label, place, filters = "mirostat", "mirostat", 180, True
    one_text_at_a_time = True
    mirostat: int = knob(
        0,
        "Mirostat version",
        "Steers the text towards a steady surprise. 2 cuts at a level of surprise, 1 works out a top-k. 0 is off.",
        slider=(0, 2, 1),
        on=2,
        ge=0,
        le=2,
    )
    mirostat_tau: float = knob(
        5.0,
        "Target surprise (tau)",
        "The surprise to aim for, in bits a token.",
        slider=(0, 10, 0.1),
        on=2.0,  # a small model seldom averages 5 bits even with no cut, so there would be no steering to see
        ge=0,
        le=100,
    )
    mirostat_eta: float = knob(
        0.1, "Steering rate (eta)", "How hard each token's miss moves the cut.", slider=(0, 1, 0.01), ge=0, le=10
    )
    mirostat_mu: float | None = None  # given to explain one step of a run, with no need to replay those before it
    mu: float = field(init=False)

    def __post_init__(self) -> None:
        self.mu = 2 * self.mirostat_tau if self.mirostat_mu is None else self.mirostat_mu

    def __call__(self, logits: Tensor, histories: Sequence[History]) -> Tensor:
        if self.mirostat == 1:
            return TopK(self._k(logits[0]))(logits, histories)
        surprise = -logits.log_softmax(-1) / math.log(2)
        return logits.masked_fill((surprise > self.mu + SLACK) & (logits < logits.amax(-1, keepdim=True)), -math.inf)

    def _k(self, logits: Tensor) -> int:  # logits: [vocab]
        """Fit Zipf's law, p = c / rank^z, and find the k that would give a surprise of mu."""
        vocab, top = len(logits), logits.topk(min(100, len(logits))).values
        leaders = [logit for logit in top.tolist() if logit > -math.inf]
        t = [math.log((rank + 1) / rank) for rank in range(1, len(leaders))]
        b = [leaders[rank - 1] - leaders[rank] for rank in range(1, len(leaders))]  # ln(p_i / p_(i+1))
        if not any(b):  # one token, or all alike
            return vocab
        z = sum(x * y for x, y in zip(t, b, strict=True)) / sum(x * x for x in t)
        scale = 1 / math.log(vocab) if z == 1 else (z - 1) / -math.expm1((1 - z) * math.log(vocab))
        log_k = (math.log(scale) + self.mu * math.log(2)) / z  # in logarithms, since 2^mu can overflow
        return vocab if log_k >= math.log(vocab) else max(1, math.floor(math.exp(log_k)))

    @property
    def has_state(self) -> bool:
        return self.mirostat_mu is None

    def accept(self, outcome: Outcome) -> None:
        if self.has_state:
            self.mu -= self.mirostat_eta * (_surprise(outcome.p) - self.mirostat_tau)

    def note(self, outcome: Outcome) -> Note:
        return Note(
            state={"mirostat_mu": self.mu}, numbers={"surprise": _surprise(outcome.p), "tau": self.mirostat_tau}
        )

    def reason(self, effect: Effect, history: History) -> str:
        if self.mirostat == 1:
            return f"mu is {self.mu:.2f} bits, which for this distribution keeps the best {effect.kept:,}"
        if self.mu + SLACK < _surprise(effect.best):
            return f"mu is {self.mu:.2f} bits, and every token is more surprising than that, so only the best stays"
        return f"mu is {self.mu:.2f} bits of surprise, so a token needs {percent(max(2**-self.mu, 1e-300))}"


def _surprise(p: float) -> float:
    return max(0.0, -math.log2(max(p, 1e-300)))
