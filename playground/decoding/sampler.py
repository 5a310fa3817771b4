"""From a model's logits to one token: run the stages in turn, and draw from what is left."""

from collections.abc import Callable, Sequence
from dataclasses import replace

import torch
from torch import Tensor

from playground.decoding.candidates import Candidates
from playground.decoding.dice import dart
from playground.decoding.draw import draw
from playground.decoding.explain.choice import Recorder, StageResult, stage_results
from playground.decoding.records.sampling import Choice
from playground.decoding.stages.stage import History, Stage
from playground.errors import NOT_NUMBERS, PlaygroundError
from playground.protocols import LanguageModel


def run_stages(stages: Sequence[Stage], logits: Tensor, histories: Sequence[History]) -> list[Candidates]:
    """The model's candidates, and then those after each stage. One that would remove every token is skipped."""
    chain = [Candidates(logits, logits.shape[-1])]  # logits: [batch, vocab]
    for place, stage in enumerate(stages):
        before = chain[-1]
        if stage.most_kept and all(it.ignores_ids for it in stages[place:]):
            before = before.narrowed(stage.most_kept)  # for speed alone
        after = before.replaced(stage(before.logits, histories))
        chain.append(after if stage.keeps_all else after.unless_empty(before))
    return chain


class Sampler:
    """For one run. A forced token is taken in place of the one that the dart hits."""

    def __init__(self, stages: Sequence[Stage], label: Callable[[int], str], stop_ids: frozenset[int] = frozenset()):
        self.stages, self.label, self.stop_ids = stages, label, stop_ids
        self.one_text_at_a_time = any(stage.one_text_at_a_time for stage in stages)
        self._copies: dict[int, list[Stage]] = {}  # for each text, since a stage may have state

    def choose_next(self, model: LanguageModel, histories: Sequence[History], forced: int | None) -> list[Choice]:
        """Ask the model what follows each history, and choose a token."""
        logits = model.logits([history.ids for history in histories])  # [histories, vocab]
        return self.choose(logits, histories, [forced] * len(histories))

    def choose(
        self, logits: Tensor, histories: Sequence[History], forced: Sequence[int | None] | None = None
    ) -> list[Choice]:
        forced = forced or [None] * len(histories)
        if self.one_text_at_a_time:
            return [self.step(*row)[0] for row in zip(logits.cpu(), histories, forced, strict=True)]
        return self._sample(self.stages, logits, histories, forced)[0]

    def step(self, logits: Tensor, history: History, forced: int | None = None) -> tuple[Choice, list[StageResult]]:
        """One token for one text, and the whole row of logits before and after each stage."""
        if not logits.max().isfinite():  # before a user's stage gets the blame. One NaN makes the maximum NaN.
            raise PlaygroundError(NOT_NUMBERS)
        if history.sequence not in self._copies:
            self._copies[history.sequence] = [replace(stage) for stage in self.stages]
        stages = self._copies[history.sequence]
        [choice], chain = self._sample(stages, logits[None], [history], [forced])
        return choice, stage_results(stages, chain)

    @torch.inference_mode()
    def _sample(
        self, stages: Sequence[Stage], logits: Tensor, histories: Sequence[History], forced: Sequence[int | None]
    ) -> tuple[list[Choice], list[Candidates]]:
        chain = run_stages(stages, logits, histories)
        hits = draw(chain[-1], [dart(*history.dice) for history in histories])
        return Recorder(stages, self.label, self.stop_ids).choices(chain, hits, histories, forced), chain
