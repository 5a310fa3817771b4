"""The `distribution` request."""

from typing import Annotated, Literal, Self

from pydantic import Field, model_validator

from playground.errors import PlaygroundError
from playground.runs.kinds.sample.request import Sampling
from playground.runs.requests.fields import Index, Number, Text, Whole, option
from playground.runs.requests.limits import within
from playground.runs.requests.needs import ModelRole, Workload

MAX_WATCHED = 1000


class DistributionRequest(Sampling):
    """Explain one next-token distribution, before and after the knobs."""

    kind: Literal["distribution"] = "distribution"
    probs: list[Annotated[Number, Field(ge=0, le=1e6)]] | None = option(
        None, "Toy probabilities", "A distribution to use in place of a model's.", min_length=1, max_length=2**18
    )
    logits: list[Annotated[Number, Field(ge=-1e9, le=1e9)]] | None = option(
        None, "Toy logits", "Logits to use in place of a model's.", min_length=1, max_length=2**18
    )
    labels: list[Text] | None = option(None, "Toy words", "A name for each token of the toy.", max_length=2**18)
    history: list[Index] = option([], "Toy history", "The token ids that a toy has already seen.", max_length=2**13)
    generated: list[Index] = option(
        [], "Tokens so far", "Token ids written after the prompt: explain the step that follows them."
    )
    sequence: Index = option(0, "Sequence", "Which of a run's n texts the dart belongs to, from 0.")
    watch: list[Index] | None = option(
        None, "Watch", "Token ids to report on. Left out, all of a toy.", max_length=2**18
    )
    why_not: list[Annotated[Text, Field(max_length=200)]] = option(
        [], "Why not?", "Words to look up, each with and without a leading space.", max_length=16
    )
    mirostat_mu: Number | None = option(
        None, "Mirostat's mu", "Its state at this step. Left out, it is worked out from generated.", ge=-1e9, le=1e9
    )
    draws: Whole = option(0, "Draws", "Throw this many darts and count where they land.", ge=0, le=100_000)

    @property
    def toy(self) -> list[float] | None:
        return self.probs or self.logits

    @model_validator(mode="after")
    def _a_toy_or_a_model(self) -> Self:
        if self.probs and self.logits:
            raise ValueError("Give probs or logits, not both.")
        if not self.toy:
            if self.history or self.labels:
                raise ValueError("history and labels belong to a toy: give probs or logits, or use generated.")
            return self
        if self.model or self.generated or any(x is not None for x in (self.prompt, self.messages, self.table)):
            raise ValueError("A toy (probs or logits) takes no model, prompt, messages, table or generated.")
        if self.heal_tokens:
            raise ValueError("heal_tokens takes back a token of the prompt, and a toy (probs or logits) has no prompt.")
        if self.probs and not any(self.probs):
            raise ValueError("probs are all 0: give at least one token some probability.")
        if self.labels is not None and len(self.labels) != len(self.toy):
            raise ValueError(f"labels has {len(self.labels)} names for {len(self.toy)} tokens: give one for each.")
        return self

    def models(self) -> dict[str, ModelRole]:
        return {} if self.toy else super().models()

    def check_limits(self) -> None:
        within(len(self.generated), "The length of generated", "max_new_tokens")
        if len(self.watch or ()) > max(MAX_WATCHED, len(self.toy or ())):
            raise PlaygroundError(f"watch is too long: give at most {MAX_WATCHED:,} token ids.")

    def workload(self) -> Workload:
        replayed = len(self.generated) if self.stages or (self.mirostat and self.mirostat_mu is None) else 0
        return Workload(passes=2 + replayed if self.guided else 1, sampled_rows=replayed)
