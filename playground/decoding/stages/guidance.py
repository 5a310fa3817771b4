"""Guidance exaggerates what sets the model's probabilities apart from a contrast.

The contrast is the same model after another prompt (arXiv 2306.17806), or a weaker model after the same one, which is
called contrastive decoding (arXiv 2210.15097).
"""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

from playground.decoding.records.sampling import Note
from playground.decoding.stages.knob import knob
from playground.decoding.stages.stage import SLACK, Effect, History, Outcome, Stage
from playground.errors import PlaygroundError
from playground.wording import percent

if TYPE_CHECKING:
    from torch import Tensor

    from playground.protocols import LanguageModel, Tokenizer

NO_CHANCE = -100.0
"""Stands for the log of 0, as a toy's contrast can give. To push away from that would give an infinite logit."""


@dataclass
class Guidance(Stage):
    """Steer away from what another prompt, or a weaker model, would say.

    With c and u as the log-probabilities of the model and the contrast, the logits become u + g (c - u).
    """

    name, label, place = "guidance", "guidance", 20
    guidance_scale: float = knob(
        1.0,
        "Guidance scale",
        "Above 1, favours what the model likes more than the contrast does. 1 is off.",
        slider=(0, 5, 0.05),
        on=2.0,
        ge=-100,
        le=100,
    )
    negative_prompt: str | None = knob(
        None, "Negative prompt", "The contrast: a prompt to steer away from. Left out, the prompt's last token alone."
    )
    amateur_model: str | None = knob(
        None,
        "Amateur model",
        "In place of a negative prompt, a weaker model with the same vocabulary, reading the same text.",
        max_length=1000,
    )
    plausibility: float = knob(
        0.0,
        "Plausibility",
        "Guidance removes tokens less than this share as likely as the model's best. 0 is off.",
        slider=(0, 1, 0.01),
        ge=0,
        le=1,
    )
    language_model: LanguageModel | None = None
    amateur: LanguageModel | None = None
    tokenizer: Tokenizer | None = None
    contrast: Tensor = field(init=False, repr=False, compare=False)  # u, at the latest step

    @property
    def is_on(self) -> bool:
        return self.guidance_scale != 1 or self.plausibility > 0

    def __call__(self, logits: Tensor, histories: Sequence[History]) -> Tensor:
        c = logits.log_softmax(-1)
        u = self.contrast = self._contrast_logits(histories).to(c.device).log_softmax(-1)
        u = u.nan_to_num(neginf=NO_CHANCE, nan=math.nan)
        removed = c.isinf()
        if self.plausibility:
            removed |= c < c.amax(-1, keepdim=True) + math.log(self.plausibility) - SLACK
        return (u + self.guidance_scale * (c - u)).masked_fill(removed, -math.inf)

    def _contrast_logits(self, histories: Sequence[History]) -> Tensor:
        if self.amateur:
            return self.amateur.logits([history.ids for history in histories])
        if not (self.language_model and self.tokenizer):
            raise PlaygroundError(
                "guidance_scale and plausibility need a model to ask for the contrast, not toy probabilities."
            )
        if self.negative_prompt:
            opening = self.tokenizer.encode_prompt(self.negative_prompt)
            return self.language_model.logits([[*opening, *it.ids[it.output_start :]] for it in histories])
        return self.language_model.logits([it.ids[max(it.output_start - 1, 0) :] for it in histories])

    def note(self, outcome: Outcome) -> Note:
        rows = {"model": outcome.before, "contrast": self.contrast[outcome.row], "result": outcome.after}
        return Note(leaders={name: row.softmax(-1)[list(outcome.leaders)].tolist() for name, row in rows.items()})

    def reason(self, effect: Effect, history: History) -> str:
        contrast = "the negative prompt" if self.negative_prompt else "the model without its prompt"
        moved = f"each token's lead over {self.amateur_model or contrast} is multiplied by {self.guidance_scale:g}"
        if not self.plausibility:
            return moved
        return f"a token needs {percent(self.plausibility * effect.best)} to be plausible, and then {moved}"
