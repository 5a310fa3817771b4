"""The `choose` kind: gathers a pool of texts, then lets each rule pick one."""

import math
from collections.abc import Iterator, Sequence
from functools import cached_property
from typing import Any

from playground.decoding.choose import rules
from playground.decoding.choose.answers import answer_of
from playground.decoding.choose.records import ChooseOutput, Pool, Rule
from playground.decoding.records.sampling import SampleStep
from playground.errors import PlaygroundError
from playground.runs.kinds.choose.request import ChooseRequest
from playground.runs.kinds.sample.job import SampleJob
from playground.runs.kinds.score.request import ScoreRequest
from playground.runs.requests import Request
from playground.runs.service.caller import Caller
from playground.runs.service.models import LoadedModel, Models
from playground.runs.service.nested import NestedJob
from playground.runs.service.prompts import prompt_of
from playground.wording import count

Step = SampleStep | ChooseOutput


class ChooseJob(NestedJob[Step]):
    def __init__(self, request: ChooseRequest, models: Models, caller: Caller) -> None:
        super().__init__(caller)
        self.request = request
        self.drawing = None if request.texts else self.begin(request.sampling(), models)
        self.drawn: list[SampleStep] = self.drawing.steps if self.drawing else []
        self.reader = _reader(request, models)
        # The switch for thinking belongs to the request's own model, and a judge may have none.
        self.thinking = None if request.judge else request.thinking
        if self.drawing:
            job = self.drawing.job
            assert isinstance(job, SampleJob)
            self.prompt = job.prompt
            if job.constraint:  # Without its stop token, half a translation would outscore the whole.
                job.constraint.waits_for_stop = bool(job.loaded.source)
        if self.reader:
            try:
                read = prompt_of(self.reader, request.model_copy(update={"thinking": self.thinking}).context)
            except PlaygroundError as error:
                raise PlaygroundError(f"judge: {error}" if request.judge else str(error)) from None
            self.prompt_tokens = len(self.prompt or read.ids)

    def steps(self) -> Iterator[Step]:
        yield from self.drawing or ()
        texts = self.details().texts
        for rule in self.request.rules:
            scores, evidence = self._scores(rule, texts)
            best = rules.winner(scores)
            yield ChooseOutput(rule, list(scores), best, texts[best], **evidence)

    def _scores(self, rule: Rule, texts: list[str]) -> tuple[Sequence[float | None], dict[str, Any]]:
        """Each text's score, and the field of `ChooseOutput` that shows how the rule came to it."""
        if rule == "vote":
            cut_off = self._cut_off()
            answers = [answer_of(text, self.request.answer, at in cut_off) for at, text in enumerate(texts)]
            return rules.vote(answers), {"answers": answers}
        if rule == "mbr":
            rows = []
            for row in rules.agreement(texts):
                self._caller.raise_if_cancelled()
                rows.append(row)
            return rules.mbr(rows), {"agreement": rows}
        sums, lengths = self._logprobs
        return sums if rule == "likelihood" else rules.per_token(sums, lengths), {"tokens": lengths}

    def _cut_off(self) -> set[int]:
        """The texts that reached the length limit."""
        return {step.sequence for step in self.drawn if step.finish_reason == "length"}

    @cached_property
    def _logprobs(self) -> tuple[list[float], list[int]]:
        """Each text's summed log-probability, and its number of tokens."""
        pool = self.details()
        if self.reader is None:
            return [math.fsum(it.logprobs) for it in pool.samples], [len(it.logprobs) for it in pool.samples]
        sums, lengths = self._read(self.reader, list(dict.fromkeys(pool.texts)))
        return [sums[text] for text in pool.texts], [lengths[text] for text in pool.texts]

    def _read(self, reader: LoadedModel, texts: list[str]) -> tuple[dict[str, float], dict[str, int]]:
        """Score the texts as a `score` request does its candidates."""
        request = self.request
        context: dict[str, Any] = {"prompts": [request.prompt or ""]}
        if request.messages:
            context = {"conversations": [request.messages], "thinking": self.thinking}
        scoring = ScoreRequest(candidates=["-"], add_spaces=request.add_spaces and not self.drawing, **context)
        scoring = scoring.model_copy(update={"candidates": texts})  # past the check that none is empty
        self.announce("Reading the texts")
        try:
            [scored] = self.finished(scoring, {"model": reader}).outputs
        except PlaygroundError as error:
            field = "judge" if self.drawing else "texts"
            raise PlaygroundError(f"{field}: {str(error).removeprefix('candidates: ')}") from None
        return scored.own_logprobs, scored.own_tokens

    def outputs(self, steps: Sequence[Step]) -> list[ChooseOutput]:
        return [step for step in steps if isinstance(step, ChooseOutput)]

    def details(self) -> Pool:
        if self.drawing is None:
            return Pool(list(self.request.texts or []), [])
        samples = list(self.drawing.job.outputs(self.drawn))
        return Pool([sample.text for sample in samples], samples, self.drawing.job.details())

    def notices(self, steps: Sequence[Step]) -> list[str]:
        of_drawing = self.drawing.job.notices(self.drawn) if self.drawing else []
        if "vote" in self.request.rules and self.request.answer == "last_number" and (cut_off := self._cut_off()):
            of_drawing.append(
                f"The length limit cut off {count(len(cut_off), 'text')}. Such a text has not come to its last number, "
                "so it casts no vote. Raise the limit, or add a stop string."
            )
        return [*of_drawing, *super().notices(steps)]

    def new_tokens(self, steps: Sequence[Step], outputs: Sequence[ChooseOutput]) -> int:
        return len(self.drawn)

    def repeatable(self, request: Request) -> Request:
        return self.drawing.job.repeatable(request) if self.drawing else request


def _reader(request: ChooseRequest, models: Models) -> LoadedModel | None:
    """The model that has to score the texts. None if it also drew them, and so has given their log-probabilities."""
    if request.texts:
        return models.get("judge") or models.get("model")
    judge = models.get("judge")
    return judge if judge and judge.name != models["model"].name else None
