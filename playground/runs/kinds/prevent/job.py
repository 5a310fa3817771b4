"""The `prevent` kind: walks a text through the sampler, and notes how each token stood on reaching each cut."""

import math
from collections.abc import Iterator, Sequence
from typing import Any

from torch import Tensor

from playground.decoding.explain.choice import StageResult
from playground.decoding.explain.prevention import KNOBS, Standing, preventions, threshold
from playground.decoding.records.base import Odds
from playground.decoding.records.prevention import Prevention, Threshold
from playground.decoding.stages.stage import History
from playground.decoding.text import rows_along
from playground.runs.kinds.prevent.records import TokenThresholds
from playground.runs.kinds.prevent.request import PreventRequest
from playground.runs.kinds.sample.job import SamplerJob
from playground.runs.service.caller import Caller
from playground.runs.service.models import Models, check_ids
from playground.runs.service.prompts import prompt_of


class PreventJob(SamplerJob):
    def __init__(self, request: PreventRequest, models: Models, caller: Caller) -> None:
        prompt = prompt_of(models["model"], request.context)
        super().__init__(request, models, prompt, new_tokens=len(request.generated), recall=False)
        check_ids(self.model.vocab_size, generated=request.generated)
        self.uses_no_kernels()
        self.request, self._order = request, request.running_order()

    def steps(self) -> Iterator[Any]:
        prompt, tokens = self.input.ids, self.request.generated
        for steps, logits in rows_along(self.model, prompt, tokens):
            for step, row in zip(steps, logits.cpu(), strict=True):
                history = History([*prompt, *tokens[:step]], len(prompt), self.request.seed, self.request.sequence)
                choice, passages = self.sampler.step(row, history, tokens[step])
                token = Odds(choice.token.id, choice.token.text, choice.token.p)
                yield TokenThresholds(token, list(self._thresholds(token.id, row, passages)))

    def _thresholds(self, token: int, row: Tensor, passages: Sequence[StageResult]) -> Iterator[Threshold]:
        """Each cut judges what the stages before it left, whether it was on or not."""
        for knob in KNOBS:
            earlier = self._order[: self._order.index(knob)]
            logits = next((it.after for it in reversed(passages) if it.stage.name in earlier), row)
            if logits[token] > -math.inf:
                yield threshold(knob, *[_standing(logits, token)] * 2)

    def outputs(self, steps: Sequence[Any]) -> list[Prevention]:
        """A run that was stopped answers for the tokens that it has read."""
        if not steps:
            return []
        step = self.request.step
        if step is None or step >= len(steps):
            step = min(range(len(steps)), key=lambda at: steps[at].token.p)
        text = [it.thresholds for it in steps]
        found = {it.knob: it for it in preventions(text, step)}
        return [found.get(knob, Prevention(knob, step, None, [])) for knob in KNOBS]

    def notices(self, steps: Sequence[Any]) -> list[str]:
        return super().notices([])

    def new_tokens(self, steps: Sequence[Any]) -> int:
        return 0


def _standing(logits: Tensor, token: int) -> Standing:
    probs, above = logits.double().softmax(-1), logits > logits[token]
    ratio = math.exp(logits[token] - logits.max())
    return Standing(int(above.sum()), float(probs[above].sum()), ratio, float(probs[token]))
