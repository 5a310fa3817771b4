"""The `weigh` kind. A list of choices is worked out split by split, and any other constraint is sampled."""

import math
from collections import defaultdict
from collections.abc import Iterator, Sequence

from playground.decoding.conditioning import BATCH, Progress, Split, effective_size, log_sum, shares, splits
from playground.decoding.context import SlidingWindow
from playground.decoding.detokenize import text_after
from playground.decoding.records.sampling import SampleStep
from playground.errors import PlaygroundError
from playground.runs.kinds.sample.job import SampleJob, output_of
from playground.runs.kinds.weigh.records import TextProbability, Weighed, Weighing
from playground.runs.kinds.weigh.request import MAX_PASSES, WeighRequest
from playground.runs.service.caller import Caller
from playground.runs.service.constraints import constrained
from playground.runs.service.job import Job
from playground.runs.service.models import Models
from playground.runs.service.nested import NestedJob
from playground.runs.service.prompts import prompt_of
from playground.wording import count


class WeighJob(NestedJob[Weighed]):
    """Each step is a sample."""

    @classmethod
    def start(cls, request: WeighRequest, models: Models, caller: Caller) -> Job[Weighed]:
        return (ChoicesJob if request.choices else cls)(request, models, caller)

    def __init__(self, request: WeighRequest, models: Models, caller: Caller) -> None:
        super().__init__(caller)
        self._sampling, self._n = self.begin(request.sampling(), models), request.n
        job = self._sampling.job
        assert isinstance(job, SampleJob)
        assert job.constraint, "the request has one"
        job.constraint.waits_for_stop = bool(job.loaded.source)  # or half a translation would outweigh the whole
        self.prompt, self._constraint, self._log_weights = job.prompt, job.constraint, list[float]()

    def steps(self) -> Iterator[Weighed]:
        """In the order of their dice, and not as they end: a run that is stopped must not favour short texts."""
        texts: list[list[SampleStep]] = [[] for _ in range(self._n)]
        for step in self._sampling:
            texts[step.sequence].append(step)
            done = len(self._log_weights)
            self.announce(f"Token {step.step + 1} of {count(self._n, 'sample')}", done / self._n)
            for text in texts[done:]:
                if not (text and text[-1].finish_reason):
                    break
                it = output_of(text, self._constraint)
                sample = Weighed(it.text, it.token_ids, math.fsum(it.logprobs), it.log_weight or 0.0, bool(it.valid))
                self._log_weights.append(sample.log_weight if sample.valid else -math.inf)
                yield sample

    def outputs(self, steps: Sequence[Weighed]) -> list[TextProbability]:
        chances: dict[tuple[str, bool], TextProbability] = {}
        for sample, share in zip(steps, shares(self._log_weights), strict=True):
            it = chances.setdefault((sample.text, sample.valid), TextProbability(sample.text, 0, 0, sample.valid))
            it.masked, it.conditioned = min(1, it.masked + 1 / len(steps)), min(1, it.conditioned + share)
        return sorted(chances.values(), key=lambda it: (-it.masked, -it.conditioned))

    def details(self) -> Weighing:
        return Weighing(effective_size(self._log_weights))

    def notices(self, steps: Sequence[Weighed]) -> list[str]:
        return self._sampling.job.notices([])

    def new_tokens(self, steps: Sequence[Weighed], outputs: Sequence[TextProbability]) -> int:
        return sum(len(step.token_ids) for step in steps)


class ChoicesJob(Job[Weighed]):
    """Each step is one way to split a choice into tokens."""

    def __init__(self, request: WeighRequest, models: Models, caller: Caller) -> None:
        loaded = self._loaded = models["model"]
        self._input, constraint = constrained(request, loaded, prompt_of(loaded, request.context), loaded.stop_ids)
        assert constraint, "the request has choices"
        constraint.waits_for_stop = bool(loaded.source)
        self._constraint, self._choices, self._caller = constraint, request.choices or [], caller
        self.prompt, self._model = loaded.tokens(self._input.ids), SlidingWindow(loaded.model, self._input.head)
        loaded.model.expected_tokens = len(self._input.ids) + BATCH * max(map(len, self._choices))
        self._found: list[Weighed] = []
        self._left = Progress([], [Split()], 0.0)

    def steps(self) -> Iterator[Weighed]:
        for progress in splits(self._model, self._input.ids, self._constraint, self._loaded.stop_ids, MAX_PASSES):
            self._caller.progress(f"Following the ways to split each choice: {len(self._found):,} so far", None)
            finished = list(map(self._weighed, progress.finished))
            self._left, self._found = progress, self._found + finished
            yield from finished
        if self._left.open and not self._found:
            raise PlaygroundError("choices can be split into tokens in too many ways to follow: use shorter ones.")
        if not self._found:
            raise PlaygroundError("choices: the model gives none of them any chance. Check their words and spaces.")

    def _weighed(self, split: Split) -> Weighed:
        written = [token for token in split.ids if token not in self._loaded.stop_ids]
        text = text_after(self._loaded.tokenizer, self._input.ids, written, self._input.taken_back)
        return Weighed(text, list(split.ids), split.logprob, split.logprob - math.log(max(split.masked, 1e-300)), True)

    def outputs(self, steps: Sequence[Weighed]) -> list[TextProbability]:
        ways: dict[str, list[Weighed]] = defaultdict(list, {choice: [] for choice in self._choices})
        for split in self._found:
            ways[split.text].append(split)
        conditioned = shares([log_sum([split.logprob for split in each]) for each in ways.values()])
        masked = [min(1, math.fsum(math.exp(it.logprob - it.log_weight) for it in each)) for each in ways.values()]
        texts = [TextProbability(*chances, True) for chances in zip(ways, masked, conditioned, strict=True)]
        return texts if steps else []

    def details(self) -> Weighing:
        open_ = self._left.open
        unsettled, _ = shares([log_sum([it.logprob for it in group]) for group in (open_, self._found)])
        return Weighing(None, min(1, math.fsum(split.masked for split in open_)), unsettled, min(1, self._left.stuck))

    def notices(self, steps: Sequence[Weighed]) -> list[str]:
        return [*self._input.notices, *self._model.notices()]
