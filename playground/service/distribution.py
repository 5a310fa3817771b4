"""The `distribution` kind: one row of logits, a model's or a typed one, under the magnifying glass."""

from collections.abc import Callable, Iterator, Sequence

import torch

from playground.errors import PlaygroundError
from playground.records.base import Token
from playground.records.sampling import DistributionOutput, Lookup, SampleStep
from playground.requests import DistributionRequest
from playground.requests.dialects import dialects
from playground.requests.limits import MAX_EXPLAINED
from playground.sampling.chain import stages_of
from playground.sampling.inspection import Inspection
from playground.sampling.sampler import Sampler
from playground.sampling.stage import History
from playground.service.bench import Bench, check_ids
from playground.service.caller import Caller
from playground.service.job import Job
from playground.service.prompts import prompt_of
from playground.service.sampling import SamplerJob, skip_notices


class Inspecting(Job[SampleStep]):
    request: DistributionRequest
    context_length: int
    _output: DistributionOutput

    def inspect(self, it: Inspection, watch: Sequence[int], encode: Callable[[str], list[int]]) -> Iterator[SampleStep]:
        request, choice = self.request, it.choice
        watched = it.candidates(watch)
        shown = dict.fromkeys([*(leader.id for leader in choice.leaders), choice.token.id, *watch[:MAX_EXPLAINED]])
        spellings = {text: encode(text) for word in request.why_not for text in _spellings(word)}
        lookups = {
            tuple(ids): Lookup(word, [Token(t, it.sampler.label(t)) for t in ids], it.explain(ids[0]) if ids else None)
            for word, ids in reversed(spellings.items())  # spellings that give the same tokens count once
        }
        self._output = DistributionOutput(
            kept=choice.kept,
            probs=[token.final for token in watched],
            removed_by=[token.removed_by for token in watched],
            explained=[it.explain(token) for token in shown],
            why_not=sorted(lookups.values(), key=lambda lookup: list(spellings).index(lookup.word)),
            arithmetic=it.arithmetic(),
            curve=it.curve(),
            counts=it.throw(request.draws),
            dialects=dialects(request, {stage.name: stage.label for stage in it.stages}, self.context_length),
        )
        yield SampleStep(request.sequence, it.history.dice[2], choice)

    def outputs(self, steps: Sequence[SampleStep]) -> list[DistributionOutput]:
        return [self._output] if steps else []

    def new_tokens(self, steps: Sequence[SampleStep]) -> int:
        return 0


def _spellings(word: str) -> list[str]:
    """To a tokenizer, "Paris" and " Paris" are different words."""
    bare = word.lstrip(" ")
    return [word, bare if word != bare else " " + word] if bare else [word]


class DistributionJob(SamplerJob, Inspecting):
    def __init__(self, request: DistributionRequest, bench: Bench, caller: Caller) -> None:
        super().__init__(
            request, bench, prompt_of(bench, request.context), new_tokens=len(request.generated), recall=True
        )
        check_ids(bench.model.vocab_size, generated=request.generated, watch=request.watch or ())
        self.request, self.context_length = request, bench.model.context_length

    def steps(self) -> Iterator[SampleStep]:
        request, ids = self.request, [*self.input.ids, *self.request.generated]
        history = History(ids, len(self.input.ids), request.seed, request.sequence)
        inspection = Inspection(self.sampler, self.model.logits([ids])[0], history)
        yield from self.inspect(inspection, request.watch or [], self._encode)

    def _encode(self, word: str) -> list[int]:
        tokenizer = self.bench.tokenizer
        if stops := [token for token in self.sampler.stop_ids if tokenizer.label(token) == word.strip()]:
            return stops
        try:
            return tokenizer.encode(word)
        except PlaygroundError:  # a toy model lacks most words
            return []


class ToyJob(Inspecting):
    def __init__(self, request: DistributionRequest) -> None:
        self.request, self.context_length = request, max(1, len(request.history))
        numbers = torch.tensor(request.toy, dtype=torch.float64)
        self.logits = (numbers.log() if request.probs else numbers).float()
        self.labels = request.labels or [f"token {token}" for token in range(len(numbers))]
        ids = {"history": request.history, "stop_token_ids": request.stop_token_ids, "watch": request.watch or ()}
        check_ids(len(numbers), logit_bias=request.logit_bias, **ids)
        self.prompt = [Token(token, self.labels[token]) for token in request.history]

    def steps(self) -> Iterator[SampleStep]:
        request, stop_ids = self.request, frozenset(self.request.stop_token_ids)
        sampler = Sampler(stages_of(request, stop_ids), self.labels.__getitem__, stop_ids)
        inspection = Inspection(sampler, self.logits, History(request.history, 0, request.seed, request.sequence))
        watch = list(range(len(self.labels))) if request.watch is None else request.watch
        yield from self.inspect(inspection, watch, self._encode)

    def notices(self, steps: Sequence[SampleStep]) -> list[str]:
        total = sum(self.request.probs or [1])
        scaled = [f"The probabilities add up to {total:g}, so each was divided by that."] * (abs(total - 1) > 1e-4)
        return scaled + skip_notices(steps)

    def _encode(self, word: str) -> list[int]:
        return [token for token, label in enumerate(self.labels) if label.strip() == word.strip()][:1]
