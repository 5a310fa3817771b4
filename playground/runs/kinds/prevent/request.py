"""The `prevent` request."""

from typing import Literal, Self

from pydantic import model_validator

from playground.runs.kinds.sample.request import Sampling
from playground.runs.requests.fields import Index, option
from playground.runs.requests.limits import within
from playground.runs.requests.needs import Workload


class PreventRequest(Sampling):
    """The settings that would have removed a token of a sampled text, with the run's other knobs as they were."""

    kind: Literal["prevent"] = "prevent"
    generated: list[Index] = option(..., "The text's tokens", "The run's `token_ids`.", min_length=1)
    step: Index | None = option(None, "Step", "Which of them, from 0. Left out, the least likely.")
    sequence: Index = option(0, "Sequence", "Which of a run's n texts it is, from 0.")

    @model_validator(mode="after")
    def _the_step_exists(self) -> Self:
        if (self.step or 0) >= len(self.generated):
            raise ValueError(f"step must be under {len(self.generated)}, which is the length of generated.")
        return self

    def length(self) -> int:
        return len(self.generated)

    def check_limits(self) -> None:
        within(len(self.generated), "The length of generated", "max_new_tokens")

    def workload(self) -> Workload:
        trials = 12 if self.mirostat or self.stages else 4  # A stage with state needs the whole text for every trial.
        rows = trials * self.length()
        return Workload(passes=4 + rows if self.guided else 4, sampled_rows=rows)
