"""The `prevent` kind: tries stricter cuts on a text, with the run's own sampler, and reports what each one removed."""

import math
from collections.abc import Iterator, Sequence
from functools import lru_cache, partial
from typing import Any

from torch import Tensor

from playground.decoding.explain.choice import StageResult
from playground.decoding.explain.prevention import KNOBS, Standing, threshold, weakest_setting
from playground.decoding.records.base import TokenProbability
from playground.decoding.records.prevention import CutKnob, Prevention, Threshold
from playground.decoding.records.sampling import Choice
from playground.decoding.stages.stage import History
from playground.decoding.text import CHUNK
from playground.errors import PlaygroundError
from playground.runs.kinds.prevent.records import TokenThresholds
from playground.runs.kinds.prevent.request import PreventRequest
from playground.runs.kinds.sample.job import SamplerJob
from playground.runs.service.caller import Caller
from playground.runs.service.models import Models, check_ids

KEPT_LOGITS = 2**24
"""How many are kept from one trial to the next. The model reads a longer text again."""


class PreventJob(SamplerJob):
    def __init__(self, request: PreventRequest, models: Models, caller: Caller) -> None:
        super().__init__(request, models, new_tokens=len(request.generated), recall=False)
        check_ids(self.model.vocab_size, generated=request.generated)
        self.uses_no_kernels()
        self.request, self._tokens, self.caller = request, request.generated, caller
        self._order = request.running_order()
        self._has_state = any(stage.has_state for stage in self.sampler.stages)
        self._chunk = lru_cache(max(1, KEPT_LOGITS // (CHUNK * self.model.vocab_size)))(self._read_chunk)
        self._choices: list[Choice] = []  # under the run's own knobs
        self._answers: list[Prevention] = []

    def steps(self) -> Iterator[Any]:
        try:
            proposals = []
            for step, token in enumerate(self._tokens):
                row = self._row(step)
                choice, results = self.sampler.step(row, self._history(step), token)
                self._choices.append(choice)
                proposals.append([] if _is_removed(choice) else list(self._thresholds(token, row, results)))
                yield TokenThresholds(TokenProbability(token, choice.token.text, choice.token.p), proposals[-1])
            step = self._asked_step()
            self._answers = [self._answer(step, proposal) for proposal in proposals[step]]
        finally:
            self._chunk.cache_clear()

    def outputs(self, steps: Sequence[Any]) -> list[Prevention]:
        if self._answers or not steps:
            return self._answers
        step = self._asked_step()
        return [Prevention(knob, step, None, [], _why_untried(self._choices[step])) for knob in KNOBS]

    def notices(self, steps: Sequence[Any]) -> list[str]:
        return super().notices([])

    def _asked_step(self) -> int:
        """The least likely token's, if the request names none, or the run was stopped before that one."""
        read, step = range(len(self._choices)), self.request.step
        return step if step is not None and step in read else min(read, key=lambda at: self._choices[at].token.p)

    def _thresholds(self, token: int, row: Tensor, results: Sequence[StageResult]) -> Iterator[Threshold]:
        """Each cut judges what the stages before it left, whether it was on or not."""
        for knob in KNOBS:
            earlier = self._order[: self._order.index(knob)]
            logits = next((it.after for it in reversed(results) if it.stage.name in earlier), row)
            probs, above = logits.double().softmax(-1), logits > logits[token]
            ratio = math.exp(logits[token] - logits.max())
            standing = Standing(int(above.sum()), float(probs[above].sum()), ratio, float(probs[token]))
            yield threshold(knob, standing, standing)

    def _answer(self, step: int, proposal: Threshold) -> Prevention:
        knob, rank = proposal.knob, self._choices[step].rank
        now = (self.request.top_k or self.model.vocab_size) if knob == "top_k" else getattr(self.request, knob)
        setting = weakest_setting(proposal, now, partial(self._removes, step, knob))
        if setting is None:
            place = "the model's favourite, and" if rank == 1 else f"the model's choice no. {rank:,}, but"
            return Prevention(knob, step, None, [], f"It was {place} with these knobs even the strictest cut keeps it.")
        try:
            tried = list(self._trial(knob, setting, range(len(self._tokens))))
        except PlaygroundError as error:
            return Prevention(knob, step, None, [], f"At {setting:g} this text ends in an error: {error}")
        also = [at for at, removed in enumerate(tried) if removed and at != step and not _is_removed(self._choices[at])]
        if self._stricter_removes_more(knob):
            return Prevention(knob, step, setting, also, "This is the weakest setting that removes it.")
        return Prevention(knob, step, setting, also, "This removes it, and the next weaker setting does not.")

    def _stricter_removes_more(self, knob: CutKnob) -> bool:
        """Before a stage such as XTC or mirostat, a stricter cut can bring a token back, so a weaker one might do."""
        later = {stage.name for stage in self.sampler.stages} & set(self._order[self._order.index(knob) :])
        return later <= {*KNOBS, "temperature"} and not self._has_state

    def _removes(self, step: int, knob: CutKnob, setting: float) -> bool:
        """A stage with state must first see the earlier steps under the same setting."""
        try:
            *_, removed = self._trial(knob, setting, range(0 if self._has_state else step, step + 1))
        except PlaygroundError:  # The cut left nothing that a later constraint allows.
            return True
        return removed

    def _trial(self, knob: CutKnob, setting: float, steps: range) -> Iterator[bool]:
        """Whether each of these tokens is removed, when the whole sampler runs with one knob changed."""
        sampler = self.sampler_of(self.request.model_copy(update={knob: setting}))
        for step in steps:
            self.caller.raise_if_cancelled()
            choice, _ = sampler.step(self._row(step), self._history(step), self._tokens[step])
            yield _is_removed(choice)

    def _history(self, step: int) -> History:
        prompt = self.input.ids
        return History([*prompt, *self._tokens[:step]], len(prompt), self.request.seed, self.request.sequence)

    def _row(self, step: int) -> Tensor:  # [vocab]
        return self._chunk(step - step % CHUNK)[step % CHUNK]

    def _read_chunk(self, start: int) -> Tensor:  # [steps, vocab]
        end = min(start + CHUNK, len(self._tokens))
        return self.model.logits([self._history(end - 1).ids], [end - start]).cpu()


def _is_removed(choice: Choice) -> bool:
    return bool(choice.token.removed_by) or choice.token.logit is None


def _why_untried(choice: Choice) -> str:
    if not _is_removed(choice):
        return "The run was stopped before the settings had been tried."
    labels = [row.label for row in choice.funnel if row.stage == choice.token.removed_by]
    return f"It is already removed, by {labels[0]}." if labels else "The model gives it no chance at all."
