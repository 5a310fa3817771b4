"""A watermark favours a secret list of "green" tokens, which a detector counts (arXiv 2301.10226)."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

from playground.decoding.records.sampling import Note
from playground.decoding.stages.knob import knob
from playground.decoding.stages.stage import Effect, History, Outcome, Stage
from playground.wording import count

if TYPE_CHECKING:
    from torch import Tensor


def green_tokens(previous: int, vocab_size: int, fraction: float, key: int) -> Tensor:
    """The green ids after a token: transformers' `lefthash` list. It is drawn on the CPU, so all machines agree."""
    import torch

    dice = torch.Generator().manual_seed(key * previous % (2**64 - 1))
    return torch.randperm(vocab_size, generator=dice, device="cpu")[: int(vocab_size * fraction)]


@dataclass
class Watermark(Stage):
    """Favour a secret list of “green” tokens, so that a detector can recognise the text.

    Which are green depends on the key and the previous token.
    """

    name, label, place = "watermark", "watermark", 40
    watermark_bias: float = knob(
        0.0,
        "Watermark strength",
        "Added to the logits of a secret list of “green” tokens, which a detector can count. 0 is off.",
        slider=(0, 8, 0.1),
        on=2.0,
        ge=-100,
        le=100,
    )
    watermark_fraction: float = knob(
        0.25,
        "Green share",
        "The share of all tokens that is green at each step.",
        slider=(0.05, 0.95, 0.05),
        gt=0,
        lt=1,
    )
    watermark_key: int = knob(
        15485863, "Watermark key", "The secret that picks the green tokens. A detector needs it.", ge=0, le=2**53 - 1
    )

    def __call__(self, logits: Tensor, histories: Sequence[History]) -> Tensor:
        changed = logits.clone()
        for row, history in zip(changed, histories, strict=True):
            if history.ids:
                green = green_tokens(history.ids[-1], len(row), self.watermark_fraction, self.watermark_key)
                row[green] += self.watermark_bias
        return changed

    def note(self, outcome: Outcome) -> Note:
        green = (outcome.after != outcome.before).float()
        return Note(
            numbers={"green": float(green[outcome.token])}, leaders={"green": green[list(outcome.leaders)].tolist()}
        )

    def reason(self, effect: Effect, history: History) -> str:
        if not history.ids:
            return "there is no previous token to pick the green list"
        green = count(effect.changed, "green token")
        return f"{self.watermark_bias:g} is added to the logits of {green}, picked by the key and the previous token"
