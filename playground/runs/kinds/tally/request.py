"""The `tally` request."""

import math
from contextlib import nullcontext
from typing import Any, Literal, NamedTuple, Self

from pydantic import model_validator

from playground.decoding.denoise.policies import POLICIES
from playground.errors import PlaygroundError, within
from playground.runs.kinds.denoise.request import Gapped, InfillRequest, PolicyName
from playground.runs.requests.fields import Whole, option
from playground.runs.requests.needs import Workload

MAX_PROBABILITIES = 10**9
"""Over all runs and steps. A mask counts as at least `LEAST_WORDS`, for the work that any mask costs."""
LEAST_WORDS = 200
SWEEPS = {"threshold": [0.2, 0.3, 0.5, 0.7, 0.9], "entropy_bound": [0.1, 1.0, 2.0, 4.0, 8.0]}


class Plan(NamedTuple):
    changes: dict[str, int | float]
    request: InfillRequest


class TallyRequest(Gapped):
    """Denoise many times, with `texts` or with a trained model, and hold the results against the true texts."""

    kind: Literal["tally"] = "tally"
    times: Whole = option(1000, "Runs", "Each run takes the next seed.", ge=1, le=10_000)
    policies: list[PolicyName] = option(
        [], "Policies", "In place of policy: run each of these at several speeds, to compare them.", max_length=16
    )

    @model_validator(mode="after")
    def _seeds_fit(self) -> Self:
        if self.seed + self.times > 2**63:
            raise ValueError("seed plus times is over the largest seed, 2^63 - 1: lower seed.")
        return self

    def plans(self) -> list[Plan]:
        if not self.policies:
            return [Plan({}, self._one(self.policy, {}))]
        swept = ((policy, changes) for policy in dict.fromkeys(self.policies) for changes in self._sweep(policy))
        return [Plan(changes, self._one(policy, changes)) for policy, changes in swept]

    def _sweep(self, policy: str) -> list[dict[str, int | float]]:
        """From one pass to one for each mask, by whichever knob sets this policy's speed."""
        if policy in SWEEPS:
            return [{policy: value} for value in SWEEPS[policy]]
        masks = max(1, self.length() - len(self.pins))
        steps = sorted({math.ceil(masks / 2**halvings) for halvings in range(7)})
        return [{"steps": it} for it in (*steps, *[2 * masks] * (policy == "ancestral"))]

    def _one(self, policy: str, changes: dict[str, int | float]) -> InfillRequest:
        shared = {name: getattr(self, name) for name in Gapped.model_fields if name != "kind"}
        knobs = self.policy_knobs if policy == self.policy and policy not in POLICIES else {}
        own: dict[str, Any] = {"policy": policy, "policy_knobs": knobs, "check_clashes": False}
        own |= changes
        return InfillRequest.model_construct(**shared | own)

    def check_limits(self) -> None:
        for plan in self.plans():
            with within("policies") if self.policies else nullcontext():
                plan.request.check_limits()
        words = len({word for text in self.texts or () for word in text.split()})
        each = max(LEAST_WORDS, words, len(self.texts or ()) // 8) * self.workload().sampled_rows // self.times
        if each * self.times > MAX_PROBABILITIES:
            most = MAX_PROBABILITIES // each
            fix = f"lower times to {most:,}, or use fewer steps" if most else "use fewer steps, or fewer policies"
            raise PlaygroundError(f"times is {self.times:,}, which is too much work for texts of this size: {fix}.")

    def workload(self) -> Workload:
        steps = self.times * sum(plan.request.most_steps() for plan in self.plans())
        return Workload(passes=steps, sampled_rows=steps * self.length())
