"""The `choose` kind: gathers a pool of texts, then lets each rule pick one."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cached_property
from typing import Any

from playground.decoding.choose import rules
from playground.decoding.choose.answers import answer_of
from playground.decoding.choose.records import ChooseOutput, Pool, Rule
from playground.decoding.records.sampling import SampleStep
from playground.errors import Cancelled, PlaygroundError
from playground.runs.kinds.choose.request import ChooseRequest
from playground.runs.kinds.sample.job import SampleJob
from playground.runs.kinds.score.job import ScoreJob
from playground.runs.kinds.score.request import ScoreRequest
from playground.runs.requests import Request
from playground.runs.service.caller import Caller
from playground.runs.service.job import Job
from playground.runs.service.models import LoadedModel, Models
from playground.runs.service.prompts import prompt_of

Step = SampleStep | ChooseOutput

EMPTY = "An empty text has no tokens: its log-probability is 0, the highest there is, and it has no mean."


class ChooseJob(Job[Step]):
    def __init__(self, request: ChooseRequest, models: Models, caller: Caller) -> None:
        self.request, self.caller = request, caller
        self.drawing = None if request.texts else SampleJob(request, models, caller)
        self.drawn: list[SampleStep] = []
        self.reader = _reader(request, models)
        # The switch for thinking belongs to the request's own model, and a judge may have none.
        self.thinking = None if request.judge else request.thinking
        self._notices: list[str] = []
        if self.drawing:
            self.prompt = self.drawing.prompt
        if self.reader:
            try:
                read = prompt_of(self.reader, request.model_copy(update={"thinking": self.thinking}).context)
            except PlaygroundError as error:
                raise PlaygroundError(f"judge: {error}" if request.judge else str(error)) from None
            self.prompt_tokens = len(self.prompt or read.ids)

    def steps(self) -> Iterator[Step]:
        for step in self.drawing.steps() if self.drawing else ():
            self.drawn.append(step)
            yield step
        texts = self.details().texts
        for rule in self.request.rules:
            scores, evidence = self._scores(rule, texts)
            best = rules.winner(scores)
            yield ChooseOutput(rule, list(scores), best, texts[best], **evidence)

    def _scores(self, rule: Rule, texts: list[str]) -> tuple[Sequence[float | None], dict[str, Any]]:
        """With the field of the output that shows where they come from."""
        if rule == "vote":
            answers = [answer_of(text, self.request.answer) for text in texts]
            return rules.vote(answers), {"answers": answers}
        if rule == "mbr":
            rows = []
            for row in rules.agreement(texts):
                if self.caller.cancelled.is_set():
                    raise Cancelled
                rows.append(row)
            return rules.mbr(rows), {"agreement": rows}
        sums, lengths = self._logprobs
        return sums if rule == "likelihood" else rules.per_token(sums, lengths), {"tokens": lengths}

    @cached_property
    def _logprobs(self) -> tuple[list[float], list[int]]:
        """Each text's summed log-probability, and its number of tokens."""
        pool = self.details()
        if self.reader is None:
            return [math.fsum(it.logprobs) for it in pool.samples], [len(it.logprobs) for it in pool.samples]
        sums, lengths = self._read(self.reader, [text for text in dict.fromkeys(pool.texts) if text])
        if not all(lengths.get(text) for text in pool.texts):
            self._notices.append(EMPTY)
        return [sums.get(text, 0.0) for text in pool.texts], [lengths.get(text, 0) for text in pool.texts]

    def _read(self, reader: LoadedModel, texts: list[str]) -> tuple[dict[str, float], dict[str, int]]:
        """Score the texts as a `score` request does its candidates."""
        if not texts:
            return {}, {}
        request = self.request
        context: dict[str, Any] = {"prompts": [request.prompt or ""]}
        if request.messages:
            context = {"conversations": [request.messages], "thinking": self.thinking}
        scoring = ScoreRequest(candidates=texts, add_spaces=request.add_spaces and not self.drawing, **context)
        caller = replace(self.caller, progress=lambda _, share: self.caller.progress("Reading the texts", share))
        try:
            job = ScoreJob(scoring, {"model": reader}, caller)
            [scored] = job.steps()
        except PlaygroundError as error:
            field = "judge" if self.drawing else "texts"
            raise PlaygroundError(f"{field}: {str(error).removeprefix('candidates: ')}") from None
        self._notices += job.notices([scored])
        return scored.own_logprobs, scored.own_tokens

    def outputs(self, steps: Sequence[Step]) -> list[ChooseOutput]:
        return [step for step in steps if isinstance(step, ChooseOutput)]

    def details(self) -> Pool:
        if self.drawing is None:
            return Pool(list(self.request.texts or []), [])
        samples = self.drawing.outputs(self.drawn)
        return Pool([sample.text for sample in samples], samples, self.drawing.details())

    def notices(self, steps: Sequence[Step]) -> list[str]:
        return [*(self.drawing.notices(self.drawn) if self.drawing else []), *self._notices]

    def new_tokens(self, steps: Sequence[Step]) -> int:
        return len(self.drawn)

    def repeatable(self, request: Request) -> Request:
        return self.drawing.repeatable(request) if self.drawing else request


def _reader(request: ChooseRequest, models: Models) -> LoadedModel | None:
    """The model that has to read the texts. The one that drew them knows their log-probabilities already."""
    if request.texts:
        return models.get("judge") or models.get("model")
    judge = models.get("judge")
    return judge if judge and judge.name != models["model"].name else None
