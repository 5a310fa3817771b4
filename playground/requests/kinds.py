"""The kinds of request that run one algorithm once."""

import re
from typing import Annotated, Any, Literal, Self

from pydantic import Field, field_validator, model_validator

from playground.requests.fields import (
    MAX_TEMPERATURE,
    Conversation,
    Index,
    Number,
    Seeded,
    Text,
    Whole,
    WithModel,
    WithPrompt,
    option,
)
from playground.requests.knobs import Knobs, Repeats

MAX_MASKS = 64
_GAP = re.compile(r"\[gap(?:[ :=]*(-?\d{1,9}))? *\]", re.IGNORECASE)


class Sampling(Seeded, Knobs, WithPrompt):
    stop_token_ids: list[Index] = option(
        [], "Stop tokens", "Token ids that end the text, besides the model's own.", max_length=256
    )


class SampleRequest(Sampling):
    """Write text one drawn token at a time."""

    kind: Literal["sample"] = "sample"
    max_new_tokens: Whole = option(50, "Length limit", "The most tokens to write.", slider=(1, 2048, 1), ge=1)
    n: Whole = option(1, "Replies at once", "How many texts to write, each with its own dice.", slider=(1, 32, 1), ge=1)
    stop: list[Annotated[Text, Field(max_length=1000)]] = option(
        [], "Stop strings", "The text ends just before the first of these.", max_length=64
    )
    force: dict[Index, Index] = option(
        {}, "Forced tokens", "Step (from 0) to the token id to take in place of the draw."
    )

    @classmethod
    def _implied(cls, stated: dict[str, Any]) -> dict[str, Any]:
        return super()._implied(stated) | ({"max_new_tokens": 512} if "messages" in stated else {})

    @field_validator("stop", mode="before")
    @classmethod
    def _one_or_many(cls, stop: object) -> object:
        return [stop] if isinstance(stop, str) else stop

    @model_validator(mode="after")
    def _forced_steps_happen(self) -> Self:
        if self.force and max(self.force) >= self.max_new_tokens:
            raise ValueError(f"force names step {max(self.force)}, which is never reached: raise max_new_tokens.")
        return self

    def sequences(self) -> int:
        return self.n

    def length(self) -> int:
        return self.max_new_tokens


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
        if self.probs and not any(self.probs):
            raise ValueError("probs are all 0: give at least one token some probability.")
        if self.labels is not None and len(self.labels) != len(self.toy):
            raise ValueError(f"labels has {len(self.labels)} names for {len(self.toy)} tokens: give one for each.")
        return self


class TextRequest(Sampling):
    """Measure how surprising a given text is, and which of its tokens the knobs would have removed."""

    kind: Literal["text"] = "text"
    text: Text = option(..., "Your text", "Any text, read as the continuation of the prompt.")

    def length(self) -> int:
        return len(self.text) // 4 + 1  # an estimate: only the tokenizer can tell


class BeamRequest(Repeats, WithPrompt):
    """Search for the likeliest text, keeping several candidates alive."""

    kind: Literal["beam"] = "beam"
    beam_width: Whole = option(4, "Beam width", "How many texts stay alive at each step.", slider=(1, 16, 1), ge=1)
    max_new_tokens: Whole = option(
        50, "Length limit", "The most tokens to add: one for each step.", slider=(1, 256, 1), ge=1
    )
    length_penalty: Number = option(
        1.0, "Length penalty", "A higher length penalty favours longer text.", slider=(-1, 3, 0.01), ge=-10, le=10
    )
    early_stopping: bool = option(
        True, "Stop early", "End when as many texts have finished as there are beams, even if a better one may follow."
    )
    num_return_sequences: Whole = option(1, "Results", "How many of the best texts to return.", ge=1)
    scoring: Literal["gnmt", "transformers"] = option(
        "gnmt", "Score formula", "gnmt divides by ((5 + length) / 6) ^ penalty, transformers by length ^ penalty."
    )
    greedy: bool = option(True, "Follow greedy", "Also follow the greedy path, to see where the beam lost it.")
    why_not: Text | None = option(
        None, "Why not this text?", "A continuation to score, with the step at which the search lost it."
    )

    @model_validator(mode="after")
    def _enough_beams(self) -> Self:
        if self.num_return_sequences > self.beam_width:
            raise ValueError(f"num_return_sequences must be at most beam_width, which is {self.beam_width}.")
        return self

    def sequences(self) -> int:
        return self.beam_width

    def length(self) -> int:
        return self.max_new_tokens


Policy = Literal["confidence", "left_to_right", "adaptive", "margin", "entropy", "random"]


class Denoising(Seeded, WithModel):
    steps: Whole = option(
        16, "Steps", "With fewer steps than masks, several are filled at once.", slider=(1, 64, 1), ge=1
    )
    policy: Policy = option("confidence", "Policy", "The rule that picks which masks to fill first.")
    temperature: Number = option(
        0.7,
        "Temperature",
        "How freely each mask's candidate is drawn. 0 takes the best.",
        slider=(0, 3, 0.05),
        ge=0,
        le=MAX_TEMPERATURE,
    )
    top_k: Whole = option(
        40, "Top-k", "A candidate is one of the k likeliest tokens. 0 is off.", slider=(0, 200, 1), ge=0, lt=2**31
    )
    threshold: Number = option(
        0.85,
        "Threshold",
        "The adaptive policy fills every mask that is at least this confident.",
        slider=(0, 1, 0.01),
        ge=0,
        le=1,
    )
    allow_eos: bool = option(False, "Allow the end token", "Let the model say that the text ends here.")
    pins: dict[Index, Index | Text] = option(
        {}, "Pins", "Position (from 0, among those to fill) to a token id, or a one-token word, fixed from the start."
    )
    check_clashes: bool = option(
        False, "Check for clashes", "Ask again about tokens that were filled together. Costs a pass for each."
    )

    @model_validator(mode="after")
    def _pins_fit(self) -> Self:
        if self.pins and max(self.pins) >= self.length():
            last = self.length() - 1
            raise ValueError(f"pins names position {max(self.pins)}, but positions end at {last}: use a lower one.")
        return self


class InfillRequest(Denoising):
    """Fill gaps in a text by unmasking them a few tokens at a time."""

    kind: Literal["infill"] = "infill"
    prefix: str = option("", "Text before the gap", "The model reads this and never changes it.")
    suffix: str = option("", "Text after the gap", "The model reads this too, unlike a left-to-right model.")
    missing_tokens: Whole = option(
        3, "Gap size", "How many tokens are missing.", slider=(1, MAX_MASKS, 1), ge=1, le=MAX_MASKS
    )
    text: str | None = option(
        None, "Text with gaps", "In place of prefix and suffix: write [gap 2] wherever two tokens are missing."
    )

    def layout(self) -> tuple[list[str], list[int]]:
        """The given texts, and the sizes of the gaps between them."""
        if self.text is None:
            return [self.prefix, self.suffix], [self.missing_tokens]
        parts = _GAP.split(self.text)
        sizes = [int(size or self.missing_tokens) for size in parts[1::2]]
        if not sizes:
            raise ValueError("text has no gap: write [gap 3] where three tokens are missing.")
        if min(sizes) < 1 or sum(sizes) > MAX_MASKS:
            raise ValueError(f"The gaps in text must each hold at least 1 token, and at most {MAX_MASKS} in all.")
        return parts[::2], sizes

    @model_validator(mode="after")
    def _one_layout(self) -> Self:
        if self.text is not None and (self.prefix or self.suffix):
            raise ValueError("Give text with gaps, or prefix and suffix, not both.")
        self.layout()
        return self

    def length(self) -> int:
        return sum(self.layout()[1])


class ContinueRequest(Denoising):
    """Continue a text by denoising one block of masks after another."""

    kind: Literal["continue"] = "continue"
    prompt: str = option("", "Prompt", "The text that the model continues.")
    max_new_tokens: Whole = option(64, "Length limit", "The most tokens to write.", slider=(1, 256, 1), ge=1, le=256)
    block_size: Whole = option(
        16, "Block size", "How many masks are denoised together.", slider=(1, MAX_MASKS, 1), ge=1, le=MAX_MASKS
    )
    window: Whole = option(
        128,
        "Window",
        "How many tokens the model sees, the block and the start and end tokens included.",
        slider=(8, 512, 1),
        ge=3,
        lt=2**31,
    )
    allow_eos: bool = option(True, "Allow the end token", "Let the model say that the text ends here.")

    @model_validator(mode="after")
    def _block_fits(self) -> Self:
        if self.window < (least := min(self.block_size, self.max_new_tokens) + 2):
            raise ValueError(f"window must be at least {least}, to hold a block and the start and end tokens.")
        return self

    def length(self) -> int:
        return self.max_new_tokens


class ScoreRequest(WithModel):
    """Share out probability among candidate answers."""

    kind: Literal["score"] = "score"
    prompts: list[str] | None = option(None, "Prompts", "The texts that the candidates continue.", min_length=1)
    conversations: list[Conversation] | None = option(
        None, "Conversations", "The conversations that the candidates answer, in place of prompts.", min_length=1
    )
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
    block_size: Whole = option(4, "Batch size", "How many contexts go through the model together.", ge=1)

    @property
    def contexts(self) -> list[str] | list[Conversation]:
        return self.prompts or self.conversations or []

    @model_validator(mode="after")
    def _one_question(self) -> Self:
        if (self.prompts is None) == (self.conversations is None):
            raise ValueError("Give either prompts or conversations.")
        seen = set()
        for candidate in self.candidates:
            if candidate in seen:
                raise ValueError(f"candidates holds {candidate[:40]!r} twice: give each candidate once.")
            seen.add(candidate)
        return self
