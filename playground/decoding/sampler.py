"""From a model's logits to one token: run the stages in turn, and draw from what is left."""

import math
from collections.abc import Callable, Sequence
from dataclasses import replace

import torch
from torch import Tensor

from playground.decoding.dice import dart
from playground.decoding.draw import draw
from playground.decoding.explain.choice import Passage, record_choice
from playground.decoding.records.sampling import Choice
from playground.decoding.stages.stage import History, Stage
from playground.errors import NOT_NUMBERS, PlaygroundError
from playground.protocols import LanguageModel


def run_stages(stages: Sequence[Stage], logits: Tensor, history: History) -> list[Passage]:
    """Each stage judges what the one before it left. One that would remove every token is skipped."""
    passages = []
    for stage in stages:
        after = stage(logits, history)
        skipped = bool(after.max() == -math.inf)
        passages.append(Passage(stage, logits, logits if skipped else after, skipped))
        logits = passages[-1].after
    return passages


class Sampler:
    """For one run. `playground.decoding.fast` has samplers that give the same choices sooner."""

    def __init__(self, stages: Sequence[Stage], label: Callable[[int], str], stop_ids: frozenset[int] = frozenset()):
        self.stages, self.label, self.stop_ids = stages, label, stop_ids
        self._copies: dict[int, list[Stage]] = {}  # for each sequence, since a stage may have state

    def choose_next(self, model: LanguageModel, histories: Sequence[History], forced: int | None) -> list[Choice]:
        """Ask the model what follows each history, and choose a token."""
        logits = model.logits([history.ids for history in histories])  # [histories, vocab]
        return self.choose(logits, histories, [forced] * len(histories))

    def choose(
        self, logits: Tensor, histories: Sequence[History], forced: Sequence[int | None] | None = None
    ) -> list[Choice]:
        rows = zip(logits.cpu(), histories, forced or [None] * len(histories), strict=True)
        return [self.step(*row)[0] for row in rows]

    @torch.inference_mode()
    def step(self, logits: Tensor, history: History, forced: int | None = None) -> tuple[Choice, list[Passage]]:
        """One token for one text. A forced token is taken in place of the one that the dart hits."""
        if history.sequence not in self._copies:
            self._copies[history.sequence] = [replace(stage) for stage in self.stages]
        passages = run_stages(self._copies[history.sequence], _checked(logits), history)
        probs = _checked(passages[-1].after if passages else logits).softmax(-1)
        hit = draw(probs, dart(*history.dice))
        choice, outcomes = record_choice(logits, passages, history, *hit, forced, self.label, self.stop_ids)
        for passage, outcome in zip(passages, outcomes, strict=True):
            passage.stage.annotate(choice, logits, history)
            passage.stage.accept(outcome)
        return choice, passages


def _checked(logits: Tensor) -> Tensor:
    if not logits.max().isfinite():  # One NaN makes the maximum NaN.
        raise PlaygroundError(NOT_NUMBERS)
    return logits
