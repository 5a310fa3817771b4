"""The `score` request."""

from typing import Literal, Self

from pydantic import model_validator

from playground.decoding.stages.knob import MAX_TEMPERATURE
from playground.runs.requests.fields import Chat, Conversation, Number, Text, Whole, WithModel, option, thinking_option
from playground.runs.requests.limits import within
from playground.runs.requests.needs import Workload


class ScoreRequest(WithModel):
    """Share out probability among candidate answers."""

    kind: Literal["score"] = "score"
    prompts: list[str] | None = option(None, "Prompts", "The texts that the candidates continue.", min_length=1)
    conversations: list[Conversation] | None = option(
        None, "Conversations", "The conversations that the candidates answer, in place of prompts.", min_length=1
    )
    thinking: bool | None = thinking_option()
    candidates: list[Text] = option(..., "Candidate answers", "The answers to rank.", min_length=1)
    temperature: Number = option(
        1.0,
        "Temperature",
        "Below 1 sharpens the shares. 0 gives all to the best.",
        slider=(0, 5, 0.05),
        ge=0,
        le=MAX_TEMPERATURE,
    )
    temperature_on: Literal["total", "token"] = option(
        "total", "Temperature acts on", "Each candidate's total log-probability, or the logits of each token."
    )
    add_spaces: bool = option(
        False,
        "Add spaces",
        "Put one space between a prompt's last word and a candidate's first, however they were typed.",
    )
    block_size: Whole = option(4, "Batch size", "How many contexts go through the model together.", ge=1)

    @property
    def contexts(self) -> list[str] | list[Conversation]:
        if self.conversations and self.thinking is not None:
            return list[Conversation](Chat(messages, self.thinking) for messages in self.conversations)
        return self.prompts or self.conversations or []

    @model_validator(mode="after")
    def _one_question(self) -> Self:
        if (self.prompts is None) == (self.conversations is None):
            raise ValueError("Give either prompts or conversations.")
        if self.thinking is not None and self.conversations is None:
            raise ValueError("thinking is a switch of the chat template: give conversations, or leave thinking out.")
        seen = set()
        for candidate in self.candidates:
            if candidate in seen:
                raise ValueError(f"candidates holds {candidate[:40]!r} twice: give each candidate once.")
            seen.add(candidate)
        return self

    def source(self) -> str | None:
        return self.prompts[0] if self.prompts and len(self.prompts) == 1 else None

    def check_limits(self) -> None:
        within(len(self.candidates), "The number of candidates", "max_candidates")
        name = "prompts" if self.prompts else "conversations"
        within(len(self.contexts), f"The number of {name}", "max_contexts")

    def workload(self) -> Workload:
        rows = len("".join(self.candidates).encode())  # a text never has more tokens than bytes
        # A pass each for the context, for the candidates, and for the tokens that they all begin with.
        return Workload(passes=3 * len(self.contexts), scored_rows=rows * len(self.contexts))
