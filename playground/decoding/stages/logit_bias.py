"""A logit bias favours or bans chosen tokens."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from playground.decoding.stages.knob import knob
from playground.decoding.stages.stage import Effect, History, Stage
from playground.wording import count

if TYPE_CHECKING:
    from torch import Tensor


def add(logits: Tensor, amounts: Mapping[int, float]) -> Tensor:
    """The logits, with each named token's amount added."""
    changed = logits.clone()
    changed[list(amounts)] += logits.new_tensor(list(amounts.values()))
    return changed


@dataclass
class LogitBias(Stage):
    """Add a fixed amount to the logits of chosen tokens."""

    name, label, place = "logit_bias", "logit bias", 30
    logit_bias: dict[int, float] = knob(
        {}, "Logit bias", "An amount to add to the logits of chosen tokens, by token id.", max_length=1000
    )

    def __call__(self, logits: Tensor, history: History) -> Tensor:
        return add(logits, self.logit_bias)

    def reason(self, effect: Effect, history: History) -> str:
        return f"a fixed amount is added to the logit of {count(len(self.logit_bias), 'token')}"

    def spelling(self, library: str) -> dict[str, Any]:
        if library == "transformers":
            return {"sequence_bias": {(token,): amount for token, amount in self.logit_bias.items()}}
        return {"logit_bias": list(self.logit_bias.items()) if library == "llama.cpp" else self.logit_bias}
