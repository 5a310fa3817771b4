"""The `unloop` kind: the loop of a `sample` run, again and again with one knob changed."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import fields, replace
from typing import Any

from playground.decoding.detokenize import Writer
from playground.decoding.records.sampling import SampleStep
from playground.decoding.sample import sample
from playground.decoding.unloop.records import LOOK_AHEAD, Grids, Rewrite, Setting
from playground.decoding.unloop.rows import SharedRows
from playground.decoding.unloop.search import Trial, search
from playground.runs.kinds.sample.job import SampleJob, output_of
from playground.runs.kinds.unloop.remedies import remedy
from playground.runs.kinds.unloop.request import UnloopRequest
from playground.runs.service.caller import Caller
from playground.runs.service.models import Models
from playground.settings import settings, variable
from playground.wording import count


class UnloopJob(SampleJob):
    def __init__(self, request: UnloopRequest, models: Models, caller: Caller) -> None:
        self.request, self.caller, self.grids = request, caller, request.grids()
        at_once = {"n": len(self.grids), "max_new_tokens": request.max_new_tokens + LOOK_AHEAD}  # for the model's cache
        super().__init__(request.model_copy(update=at_once), models, caller)
        self.settings = replace(self.settings, n=1, first=request.sequence)
        self._rows, self._budget, self._ran_out = SharedRows(self.model), settings().max_total_tokens, False

    def steps(self) -> Iterator[Any]:
        own: list[int] | None = None
        for written, trial in enumerate(search(self._rows, self.input.ids, self._decode, self.grids), 1):
            if written > self._budget:
                self._ran_out = True
                return
            self.caller.raise_if_cancelled()
            doing = "Trying stronger settings" if own else "Writing the text again"
            self.caller.progress(f"{doing}: {count(written, 'token')}", None)
            if trial.over:
                attempt = self._attempt(trial, own or [])
                own = own or attempt.token_ids
                yield attempt

    def outputs(self, steps: Sequence[Any]) -> list[Any]:
        return [remedy(knob, grid, steps, self.request.max_new_tokens) for knob, grid in self.grids.items() if steps]

    def details(self) -> Grids:
        return Grids(self.grids)

    def notices(self, steps: Sequence[Any]) -> list[str]:
        spent = (
            f"The search stopped at the limit of {count(self._budget, 'token')} in all. Lower the length limit, or "
            f"have the host raise {variable('max_total_tokens')}."
        )
        return [*super().notices([]), *[spent] * self._ran_out]

    def new_tokens(self, steps: Sequence[Any], outputs: Sequence[Any]) -> int:
        return sum(len(attempt.token_ids) for attempt in steps)

    def _decode(self, changes: Mapping[str, Setting]) -> Iterator[SampleStep]:
        sampler = self.sampler_of(self.request.model_copy(update=changes))
        limits = self.settings if changes else replace(self.settings, max_new_tokens=self.request.max_new_tokens)
        return sample(self._rows, self.loaded.tokenizer, self.input.ids, sampler, limits)

    def _within_limit(self, steps: Sequence[SampleStep]) -> Sequence[SampleStep]:
        """The steps as the run itself would write them. At its limit, it holds back no half of a stop string."""
        if len(steps) <= (limit := self.request.max_new_tokens):
            return steps
        prompt, (*earlier, last) = self.input, steps[:limit]
        writer = Writer(
            self.loaded.tokenizer, prompt.ids, self.settings.stop, self.settings.reasoning, prompt.taken_back
        )
        for step in earlier:
            writer.push(step.choice.token.id)
        text, reasoning = writer.push(last.choice.token.id, last=True)
        return [*earlier, replace(last, text=text, reasoning=reasoning, finish_reason="length")]

    def _attempt(self, trial: Trial, own: Sequence[int]) -> Rewrite:
        steps = trial.steps if trial.failed else self._within_limit(trial.steps)
        output, (knob, setting) = output_of(steps, self.constraint), trial.change or (None, None)
        changed = (step for step, (a, b) in enumerate(zip(own, output.token_ids, strict=False)) if a != b)
        return Rewrite(
            **{it.name: getattr(output, it.name) for it in fields(output)},
            knob=knob,
            setting=setting,
            tokens=[step.choice.token.text for step in steps],
            first_change=next(changed, None),
            error=trial.error,
        )
