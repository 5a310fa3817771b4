"""A logit bias favours or bans chosen tokens."""

from __future__ import annotations

from dataclasses import dataclass

from playground.decoding.stages.by_token import ByToken
from playground.decoding.stages.knob import knob
from playground.decoding.stages.stage import Effect, History
from playground.wording import count


@dataclass
class LogitBias(ByToken):
    """Add a fixed amount to the logits of chosen tokens."""

    name, label, place, keeps_all = "logit_bias", "logit bias", 30, True
    logit_bias: dict[int, float] = knob(
        {}, "Logit bias", "An amount to add to the logits of chosen tokens, by token id.", max_length=1000
    )

    def amounts(self, history: History) -> dict[int, float]:
        return self.logit_bias

    def reason(self, effect: Effect, history: History) -> str:
        return f"a fixed amount is added to the logit of {count(len(self.logit_bias), 'token')}"
