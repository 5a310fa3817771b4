"""The `infill` and `continue` requests."""

import math
import re
from typing import Literal, Self

from pydantic import model_validator

from playground.decoding.stages.knob import MAX_TEMPERATURE
from playground.runs.requests.fields import Index, Number, Seeded, Text, Whole, WithModel, option
from playground.runs.requests.needs import ModelRole, Workload
from playground.wording import quoted

MAX_MASKS = 64
_GAP = re.compile(r"\[gap(?:[ :=]*(-?\d{1,9}))? *\]", re.IGNORECASE)
_LIKE_A_GAP = re.compile(r"[\[({<] *gaps?(?![a-z])[^\[\](){}<>\n]{0,20}[\])}>]|\[ *gaps?(?![a-z]) *\d*", re.IGNORECASE)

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

    def models(self) -> dict[str, ModelRole]:
        return {"model": ModelRole(self.model, "masked", precision=self.precision)}

    def check_limits(self) -> None:
        """The fields' own bounds keep a run small, so the host has no limit to set."""

    def workload(self) -> Workload:
        masks, block = self.length(), self.block_length()
        steps = math.ceil(masks / block) * min(self.steps, block)
        return Workload(passes=steps + (masks if self.check_clashes else 0), sampled_rows=steps * block)

    def block_length(self) -> int:
        """How many masks are denoised together."""
        return self.length()


def missed_gaps(given: list[str]) -> list[str]:
    """What looks like a gap in these texts, which the model reads as they are."""
    return list(dict.fromkeys(found.strip() for text in given for found in _LIKE_A_GAP.findall(text)))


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
            missed = "".join(f" {quoted(it)} is not one." for it in missed_gaps(parts)[:1])
            raise ValueError(f"text has no gap: write [gap 3] where three tokens are missing.{missed}")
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
        if self.window < (least := self.block_length() + 2):
            raise ValueError(f"window must be at least {least}, to hold a block and the start and end tokens.")
        return self

    def length(self) -> int:
        return self.max_new_tokens

    def block_length(self) -> int:
        return min(self.block_size, self.max_new_tokens)
