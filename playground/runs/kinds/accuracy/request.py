"""The `accuracy` request."""

from decimal import Decimal
from typing import Annotated, Any, Literal, Self

from pydantic import Field, ValidationInfo, field_validator, model_validator

from playground.decoding.choose.records import AnswerPart
from playground.decoding.dice import dart
from playground.runs.kinds.accuracy.checks import expected_number
from playground.runs.kinds.accuracy.records import Check
from playground.runs.kinds.beam.request import BeamRequest
from playground.runs.kinds.sample.request import SampleRequest
from playground.runs.requests.comparing import Comparing, Label
from playground.runs.requests.fields import Fields, Message, Request, Seed, Text, Whole, option, thinking_option
from playground.runs.requests.limits import within
from playground.runs.requests.needs import Workload
from playground.runs.requests.refusals import shown
from playground.runs.requests.stops import StopString

Decoder = SampleRequest | BeamRequest

USUAL_RUNS = {
    "greedy": {"kind": "sample", "preset": "greedy"},
    "chat": {"kind": "sample", "preset": "chat"},
    "vote of 5": {"kind": "sample", "preset": "chat", "n": 5},
}
SHARED = ("model", "max_new_tokens", "stop", "seed")


class Question(Fields):
    question: Text
    answer: Annotated[str, Field(max_length=10_000)] = ""

    @field_validator("answer", mode="before")
    @classmethod
    def _as_text(cls, answer: object) -> object:
        if isinstance(answer, bool):
            return str(answer).lower()
        return f"{Decimal(str(answer)):f}" if isinstance(answer, int | float) else answer


class AccuracyRequest(Comparing):
    """Put the same questions to several decoders, mark each reply, and test their differences against noise."""

    kind: Literal["accuracy"] = "accuracy"
    questions: list[Question] = option(..., "Questions", "Each has a question and its expected answer.", min_length=1)
    check: Check = option("contains", "Check", "What makes a reply right.")
    vote_on: AnswerPart | None = option(
        None, "Vote on", "The part of a text that counts as its vote. Left out, what the check reads."
    )
    as_chat: bool = option(True, "Ask as chat messages", "Switched off, each question is a prompt to continue.")
    system: str = option("", "System prompt", "Standing instructions that the model reads before each question.")
    thinking: bool | None = thinking_option()
    model: Text | None = option(None, "Model", "If given, it replaces every decoder's own.")
    max_new_tokens: Whole | None = option(None, "Length limit", "If given, it replaces every decoder's own.", ge=1)
    stop: list[StopString] | None = option(
        None, "Stop strings", "If given, they replace every decoder's own.", max_length=64
    )
    seed: Seed | None = option(None, "Seed", "If given, it replaces every decoder's own.")
    runs: dict[Label, Annotated[Decoder, Field(discriminator="kind")]] = option(
        USUAL_RUNS,
        "Decoders",
        "A label, and a sample or beam request with no prompt, for each decoder. With n above 1, the samples vote.",
        min_length=1,
        max_length=8,
        validate_default=True,
    )

    @field_validator("runs", mode="before")
    @classmethod
    def _each_samples_or_searches(cls, runs: object) -> object:
        for label, run in runs.items() if isinstance(runs, dict) else ():
            if isinstance(run, dict) and run.get("kind") not in ("sample", "beam"):
                raise ValueError(f"{shown(label)} needs a kind: sample or beam.")
        return runs

    @field_validator("runs")
    @classmethod
    def _with_what_they_share(cls, runs: dict[str, Decoder], info: ValidationInfo) -> dict[str, Decoder]:
        shared = {name: info.data[name] for name in SHARED if info.data.get(name) is not None}
        for label, run in runs.items():
            if given := [name for name in ("prompt", "messages", "force", "why_not") if getattr(run, name, None)]:
                raise ValueError(f"{shown(label)} has {given[0]}, but the questions are its input: leave that out.")
            if run.table is not None and (info.data.get("as_chat") or "model" in shared):
                raise ValueError(f"{shown(label)} is a toy table: switch as_chat off, and leave out model.")
        return {label: run.model_copy(update=shared) for label, run in runs.items()}

    @model_validator(mode="after")
    def _only_a_chat_has_instructions(self) -> Self:
        if not self.as_chat and (self.system.strip() or self.thinking is not None):
            name = "system" if self.system.strip() else "thinking"
            raise ValueError(f"{name} belongs to a chat: leave it out, or switch as_chat on.")
        return self

    @model_validator(mode="after")
    def _answers_suit_the_check(self) -> Self:
        for index, it in enumerate(self.questions):
            if self.check != "json" and not it.answer.strip():
                raise ValueError(
                    f"questions.{index} has no expected answer: give {shown(it.question)} one, under the name answer."
                )
            if self.check == "last_number" and expected_number(it.answer) is None:
                raise ValueError(
                    f"questions.{index} expects {shown(it.answer)}, which is not one number: "
                    "write it like 1200.5, or choose another check."
                )
        return self

    def check_limits(self) -> None:
        within(len(self.questions), "The number of questions", "max_contexts")
        characters = len(self.system) + sum(len(it.question) + len(it.answer) for it in self.questions)
        within(characters, "The number of characters in the questions", "max_input_chars")
        super().check_limits()
        tokens = len(self.questions) * sum(run.sequences() * run.length() for run in self.runs.values())
        within(tokens, "Questions times texts for each times max_new_tokens", "max_accuracy_tokens")

    def inner_requests(self) -> list[Request]:
        return [self.asking(index, label) for index in range(len(self.questions)) for label in self.runs]

    def workload(self) -> Workload:
        return Workload()

    def asking(self, index: int, label: str) -> Decoder:
        """The request with which one decoder answers one question."""
        run, question = self.runs[label], self.questions[index].question
        changes: dict[str, Any] = {"prompt": question}
        if self.as_chat:
            system = [Message(role="system", content=self.system)] if self.system.strip() else []
            messages = [*system, Message(role="user", content=question)]
            changes = {"prompt": None, "messages": messages, "thinking": self.thinking}
        # With one seed, every question would get the same darts, and one unlucky dart would spoil them all together.
        changes["seed"] = int(dart(run.seed or 0, "question", index) * 10**9)
        if isinstance(run, BeamRequest):
            changes |= {"greedy": False} if run.stochastic else {"greedy": False, "seed": None}
        return run.model_copy(update=changes)
