"""The `infill` and `continue` requests."""

import math
import re
from collections import defaultdict
from dataclasses import fields
from typing import Annotated, Any, Literal, Self

from pydantic import Field, field_validator, model_validator

from playground.decoding.denoise.own_policy import policy_for
from playground.decoding.denoise.policies import POLICIES
from playground.decoding.denoise.state import DenoiseSettings
from playground.decoding.stages.knob import MAX_TEMPERATURE
from playground.decoding.stages.own.definition import Value
from playground.paths import ASSETS
from playground.runs.requests.fields import Chat, Conversation, Index, Number, Seeded, Text, Whole, WithModel, option
from playground.runs.requests.limits import within
from playground.runs.requests.needs import ModelRole, TrueTexts, Workload
from playground.runs.requests.refusals import shown
from playground.runs.requests.stops import Stopping
from playground.wording import count, quoted

MAX_MASKS = 64
MAX_ANCESTRAL_STEPS = 256
MAX_TEXTS = 10_000
_GAP = re.compile(r"\[gap(?:[ :=]*(-?\d{1,9}))? *\]", re.IGNORECASE)
_LIKE_A_GAP = re.compile(r"[\[({<] *gaps?(?![a-z])[^\[\](){}<>\n]{0,20}[\])}>]|\[ *gaps?(?![a-z]) *\d*", re.IGNORECASE)

PolicyName = Annotated[Text, Field(max_length=64)]
Weight = Annotated[Number, Field(gt=0, le=1e15)]


class Denoising(Seeded, WithModel):
    steps: Whole = option(
        16, "Steps", "With fewer steps than masks, several are filled at once.", slider=(1, 64, 1), ge=1
    )
    policy: PolicyName = option(
        "confidence", "Policy", f"The rule that picks which masks to fill: {', '.join(POLICIES)}, or one of your own."
    )
    schedule: Literal["cosine", "linear"] = option(
        "cosine", "Schedule", "How many masks each step fills. Cosine starts slowly, and linear keeps one pace."
    )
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
        "The threshold and adaptive policies fill every mask that is at least this confident.",
        slider=(0, 1, 0.01),
        ge=0,
        le=1,
    )
    entropy_bound: Number = option(
        0.1,
        "Entropy bound",
        "How much entropy, in nats, the masks that are filled together may have, not counting the least sure one.",
        slider=(0, 5, 0.05),
        ge=0,
        le=10_000,
    )
    remask: Number = option(
        0.0,
        "Remask",
        "The ancestral policy masks a filled position again with this chance at each step, and less near the end.",
        slider=(0, 1, 0.01),
        ge=0,
        le=1,
    )
    policy_knobs: dict[PolicyName, Value] = option(
        {}, "Policy's knobs", "The knobs of a policy of your own.", max_length=64
    )
    allow_eos: bool = option(False, "Allow the end token", "Let the model say that the text ends here.")
    pins: dict[Index, Index | Text] = option(
        {}, "Pins", "Position (from 0, among those to fill) to a token id, or a one-token word, fixed from the start."
    )
    add_spaces: bool = option(
        False,
        "Add spaces",
        "A word in pins gets the space that parts it from the word before, if it was typed with none.",
    )
    unpin_word: Index | None = option(
        None, "Mask this word again", "A position in pins. It is left out, with the pins that spell one word with it."
    )
    check_clashes: bool = option(
        False, "Check for clashes", "Ask again about tokens that were filled together. Costs a pass for each."
    )

    @model_validator(mode="after")
    def _pins_fit(self) -> Self:
        if self.pins and max(self.pins) >= self.length():
            last = self.length() - 1
            raise ValueError(f"pins names position {max(self.pins)}, but positions end at {last}: use a lower one.")
        if self.unpin_word is not None and self.unpin_word not in self.pins:
            raise ValueError(f"unpin_word names position {self.unpin_word}, which has no pin: name one that has.")
        return self

    @model_validator(mode="after")
    def _policy_fits(self) -> Self:
        if self.policy == "ancestral" and self.steps > MAX_ANCESTRAL_STEPS:
            raise ValueError(f"steps must be at most {MAX_ANCESTRAL_STEPS} with the ancestral policy: lower it.")
        if self.policy_knobs and self.policy in POLICIES:
            raise ValueError(f"policy_knobs is for a policy of your own, and {self.policy} is built in: leave it out.")
        return self

    def settings(self) -> DenoiseSettings:
        return DenoiseSettings(**{it.name: getattr(self, it.name) for it in fields(DenoiseSettings)})

    def models(self) -> dict[str, ModelRole]:
        return {"model": ModelRole(self.model, "masked", precision=self.precision)}

    def check_limits(self) -> None:
        """The fields' own bounds keep a run small, unless it may take more steps than it has masks."""
        policy_for(self.settings())
        if self.policy == "ancestral":
            within(self.most_steps(), "The number of steps over all blocks", "max_new_tokens")
            within(self.steps * self.length(), "steps times the number of masks", "max_total_tokens")

    def workload(self) -> Workload:
        steps, block = self.most_steps(), self.block_length()
        rechecks = steps * block if self.policy == "ancestral" and self.remask else self.length()
        return Workload(passes=steps + rechecks * self.check_clashes, sampled_rows=steps * block)

    def most_steps(self) -> int:
        block, scheduled = self.block_length(), self.policy in POLICIES and "schedule" in POLICIES[self.policy].knobs
        each = self.steps if self.policy == "ancestral" else min(self.steps, block) if scheduled else block
        return math.ceil(self.length() / block) * each

    def block_length(self) -> int:
        """How many masks are denoised together."""
        return self.length()


def missed_gaps(given: list[str]) -> list[str]:
    """What looks like a gap in these texts, which the model reads as they are."""
    return list(dict.fromkeys(found.strip() for text in given for found in _LIKE_A_GAP.findall(text)))


class Gapped(Denoising):
    prefix: str = option("", "Text before the gap", "The model reads this and never changes it.")
    suffix: str = option("", "Text after the gap", "The model reads this too, unlike a left-to-right model.")
    missing_tokens: Whole = option(
        3, "Gap size", "How many tokens are missing.", slider=(1, MAX_MASKS, 1), ge=1, le=MAX_MASKS
    )
    text: str | None = option(
        None, "Text with gaps", "In place of prefix and suffix: write [gap 2] wherever two tokens are missing."
    )
    texts: dict[str, Weight] | None = option(
        None,
        "True texts",
        "In place of a model, a perfect denoiser: texts with the same number of words, and the weight of each. "
        'Or the name of a list that we ship: "sudoku" or "sums".',
        min_length=1,
        max_length=MAX_TEXTS,
    )

    @model_validator(mode="before")
    @classmethod
    def _shipped(cls, given: Any) -> Any:
        if not isinstance(given, dict) or not isinstance(name := given.get("texts"), str):
            return given
        files = {file.stem: file for file in sorted((ASSETS / "texts").glob("*.txt"))}
        if name not in files:
            raise ValueError(f'texts must be an object, such as {{"New York": 0.7}}, or one of {", ".join(files)}.')
        return given | {"texts": dict.fromkeys(files[name].read_text(encoding="utf-8").splitlines(), 1.0)}

    @classmethod
    def _implied(cls, stated: dict[str, Any]) -> dict[str, Any]:
        """With texts and nothing else, every word is masked."""
        texts = stated.get("texts")
        if not texts or not isinstance(texts, dict) or stated.keys() & {"prefix", "suffix", "missing_tokens"}:
            return {}
        return {"text": f"[gap {len(str(next(iter(texts))).split())}]"}

    @field_validator("texts")
    @classmethod
    def _alike(cls, texts: dict[str, float]) -> dict[str, float]:
        """With single spaces. Texts that are then the same share one weight."""
        tidied = defaultdict[str, float](float)
        first = next(iter(texts)).split()
        for text, weight in texts.items():
            if not (words := text.split()):
                raise ValueError("one of them is empty. Give each some words.")
            if len(words) != len(first):
                raise ValueError(
                    f"{shown(text)} has {count(len(words), 'word')}, and {shown(' '.join(first))} has "
                    f"{len(first):,}. Give every text the same number."
                )
            tidied[" ".join(words)] += weight
        return dict(tidied)

    def models(self) -> dict[str, ModelRole]:
        if self.texts is None:
            return super().models()
        return {"model": ModelRole(None, "masked", table=TrueTexts(self.texts, self.layout()[0]))}

    def layout(self) -> tuple[list[str], list[int]]:
        """The given texts, and the sizes of the gaps between them."""
        if self.text is None:
            return [self.prefix, self.suffix], [self.missing_tokens]
        parts = _GAP.split(self.text)
        sizes = [int(size or self.missing_tokens) for size in parts[1::2]]
        if not sizes:
            missed = "".join(f" {quoted(it)} is not one." for it in missed_gaps(parts)[:1])
            raise ValueError(f"text has no gap: write [gap 3] where three tokens are missing.{missed}")
        if min(sizes) < 1 or sum(sizes) > MAX_MASKS:
            raise ValueError(f"The gaps in text must each hold at least 1 token, and at most {MAX_MASKS} in all.")
        return parts[::2], sizes

    @model_validator(mode="after")
    def _one_layout(self) -> Self:
        if self.text is not None and (self.prefix or self.suffix):
            raise ValueError("Give text with gaps, or prefix and suffix, not both.")
        given, gaps = self.layout()
        if self.texts is not None and self.model is not None:
            raise ValueError("texts is a model of its own: leave out model.")
        size = sum(len(text.split()) for text in given) + sum(gaps)
        if self.texts is not None and size != (words := len(next(iter(self.texts)).split())):
            where = "text has" if self.text is not None else "prefix, missing_tokens and suffix make"
            raise ValueError(
                f"{where} {size:,} words and masks in all, and each true text has {count(words, 'word')}: "
                "make them the same."
            )
        return self

    def length(self) -> int:
        return sum(self.layout()[1])


class InfillRequest(Gapped):
    """Fill gaps in a text by unmasking them a few tokens at a time."""

    kind: Literal["infill"] = "infill"


class ContinueRequest(Stopping, Denoising):
    """Continue a text by denoising one block of masks after another."""

    kind: Literal["continue"] = "continue"
    prompt: str = option("", "Prompt", "The text that the model continues.")
    messages: Conversation | None = option(
        None, "Messages", "A conversation to answer, in place of a prompt: a list of role and content."
    )
    layout: Literal["window", "canvas"] | None = option(
        None,
        "Layout",
        "A window shows the model one block of masks, and a canvas all of them. Left out, the model's own way.",
    )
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
        if self.prompt and self.messages is not None:
            raise ValueError("Give prompt or messages, not both.")
        if self.layout != "canvas" and self.window < (least := self.block_length() + 2):
            raise ValueError(f"window must be at least {least}, to hold a block and the start and end tokens.")
        return self

    @property
    def context(self) -> str | Chat:
        return Chat(self.messages, None) if self.messages else self.prompt

    def length(self) -> int:
        return self.max_new_tokens

    def block_length(self) -> int:
        return min(self.block_size, self.max_new_tokens)
