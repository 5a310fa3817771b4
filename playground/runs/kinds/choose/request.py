"""The `choose` request."""

from dataclasses import replace
from typing import Literal, Self, get_args

from pydantic import model_validator

from playground.decoding.choose.records import AnswerPart, Rule
from playground.decoding.constraints.rule import NOUNS
from playground.runs.kinds.sample.request import SampleRequest
from playground.runs.requests.fields import Text, Whole, option
from playground.runs.requests.limits import within
from playground.runs.requests.needs import ModelRole, Workload


class ChooseRequest(SampleRequest):
    """Draw several texts, or take given ones, and pick one by each rule."""

    kind: Literal["choose"] = "choose"  # type: ignore[assignment]
    n: Whole = option(8, "Samples", "How many texts to draw, each with its own dice.", slider=(2, 32, 1), ge=1)
    texts: list[str] | None = option(
        None, "Texts", "The texts to choose among. Nothing is then drawn, so the knobs do nothing.", min_length=1
    )
    rules: list[Rule] = option(list(get_args(Rule)), "Rules", "Each picks its own winner.", min_length=1)
    answer: AnswerPart = option("whole", "Vote on", "The part of a text that counts as its answer.")
    judge: Text | None = option(
        None, "Judge", "The model that says how likely each text is. Left out, the request's own."
    )
    add_spaces: bool = option(
        False,
        "Add spaces",
        "Put one space between the prompt's last word and a given text's first, however they were typed.",
    )

    @model_validator(mode="after")
    def _each_rule_once(self) -> Self:
        for rule in get_args(Rule):
            if self.rules.count(rule) > 1:
                raise ValueError(f"rules names {rule} twice: name each rule at most once.")
        return self

    @model_validator(mode="after")
    def _constraints_need_a_draw(self) -> Self:
        if self.texts and (acting := [name for name in (*NOUNS, "heal_tokens") if getattr(self, name)]):
            raise ValueError(f"{acting[0]} acts only on texts that are drawn: leave it out, or leave out texts.")
        return self

    @property
    def needs_logprobs(self) -> bool:
        return "likelihood" in self.rules or "per_token" in self.rules

    def models(self) -> dict[str, ModelRole]:
        judge = {"judge": ModelRole(self.judge)} if self.judge and self.needs_logprobs else {}
        if self.texts is None:
            return super().models() | judge
        return judge or ({"model": super().models()["model"]} if self.needs_logprobs else {})

    def sampling(self) -> SampleRequest:
        """The request that draws the pool."""
        fields = {name: getattr(self, name) for name in SampleRequest.model_fields}
        return SampleRequest.model_validate(fields | {"kind": "sample"})

    def sequences(self) -> int:
        return len(self.texts) if self.texts else self.n

    def check_limits(self) -> None:
        if self.texts is None:
            super().check_limits()
        else:
            within(len(self.texts), "The number of texts", "max_candidates")

    def workload(self) -> Workload:
        if self.texts is None:
            drawing = super().workload()
            return replace(drawing, scored_rows=self.n * self.max_new_tokens if self.judge else 0)
        if not self.needs_logprobs:
            return Workload()
        return Workload(passes=3, scored_rows=len("".join(self.texts).encode()))  # no more tokens than bytes
