"""The `distribution` kind: one row of logits, a model's or a typed one, explained in full."""

from abc import abstractmethod
from collections.abc import Iterator, Sequence
from functools import cached_property

import torch
from torch import Tensor

from playground.decoding.constraints.constraint import Constraint
from playground.decoding.constraints.matcher import Vocabulary
from playground.decoding.dice import dart
from playground.decoding.explain.inspection import Inspection, count_hits
from playground.decoding.records.base import Token
from playground.decoding.records.sampling import DistributionOutput, Lookup, SampleStep
from playground.decoding.sampler import Sampler
from playground.decoding.stages.registry import stages_of
from playground.decoding.stages.stage import History
from playground.decoding.text import rows_along
from playground.errors import PlaygroundError
from playground.runs.kinds.distribution.request import DistributionRequest
from playground.runs.kinds.sample.job import SamplerJob, skip_notices, with_own_knobs
from playground.runs.requests import Knobs, Request
from playground.runs.requests.dialects import dialects
from playground.runs.service.caller import Caller
from playground.runs.service.job import Job
from playground.runs.service.models import Models, check_ids, load_models

MAX_EXPLAINED = 100


class InspectionJob(Job[SampleStep]):
    """What a model's row and a typed one share."""

    request: DistributionRequest
    history: History
    watch: Sequence[int]
    _output: DistributionOutput

    @property
    @abstractmethod
    def row(self) -> Tensor: ...

    @abstractmethod
    def ready_sampler(self, knobs: Knobs) -> Sampler:
        """A sampler whose stages are in the state that they would have at this step."""

    @abstractmethod
    def encode(self, word: str) -> list[int]: ...

    def steps(self) -> Iterator[SampleStep]:
        it = self._inspection(self.request)
        choice, watched = it.choice, it.candidates(self.watch)
        shown = dict.fromkeys([*(leader.id for leader in choice.leaders), choice.token.id, *self.watch[:MAX_EXPLAINED]])
        self._output = DistributionOutput(
            kept=choice.kept,
            probs=[token.final for token in watched],
            removed_by=[token.removed_by for token in watched],
            explained=[it.explain(token) for token in shown],
            why_not=self._lookups(it),
            arithmetic=it.arithmetic(),
            curve=it.curve(),
            counts=self._counts(it) if self.request.draws else {},
            dialects=dialects(self.request, it.stages),
        )
        yield SampleStep(self.request.sequence, self.history.dice[2], choice)

    def _inspection(self, knobs: Knobs) -> Inspection:
        sampler = self.ready_sampler(knobs)
        return Inspection(self.row, self.history, *sampler.step(self.row, self.history), sampler.label)

    def _lookups(self, it: Inspection) -> list[Lookup]:
        """Each word as typed, and then its other spelling. Spellings that give the same tokens count once."""
        found: dict[tuple[int, ...], Lookup] = {}
        for word in self.request.why_not:
            for text in _spellings(word):
                ids = self.encode(text)
                tokens = [Token(token, it.label(token)) for token in ids]
                found.setdefault(tuple(ids), Lookup(text, tokens, it.explain(ids[0]) if ids else None))
        return list(found.values())

    def _counts(self, it: Inspection) -> dict[int, int]:
        """Where the darts land. Each is a step of its own, so XTC rolls its die anew for each."""
        request, dice, throws = self.request, self.history.dice, range(self.request.draws)
        sides: list[tuple[Inspection, Sequence[int]]] = [(it, throws)]
        if self._xtc_by_chance:
            fires = [dart(*dice, "draw", throw, "xtc") < request.xtc_probability for throw in throws]
            sides = []
            for side in (0, 1):
                certain = self._inspection(request.model_copy(update={"xtc_probability": side}))
                sides.append((certain, [throw for throw in throws if fires[throw] == side]))
        hits = torch.stack([count_hits(side.probs(-1), dice, numbers) for side, numbers in sides]).sum(0)
        return {leader.id: int(hits[leader.id]) for leader in it.choice.leaders}

    @property
    def _xtc_by_chance(self) -> bool:
        return bool(0 < self.request.xtc_probability < 1 and self.request.xtc_threshold <= 0.5)

    def draw_notices(self) -> list[str]:
        if not (self.request.draws and self._xtc_by_chance):
            return []
        return ["XTC rolls its die anew for each draw, so the counts mix steps with it and steps without it."]

    def outputs(self, steps: Sequence[SampleStep]) -> list[DistributionOutput]:
        return [self._output] if steps else []


def _spellings(word: str) -> list[str]:
    """To a tokenizer, "Paris" and " Paris" are different words."""
    bare = word.lstrip(" ")
    return [word, bare if word != bare else " " + word] if bare else [word]


def _check_unbroken(constraint: Constraint | None, history: History, field: str) -> None:
    if constraint and constraint.at(history.ids).broken:
        raise PlaygroundError(f"{field} holds a token that the {constraint.noun} forbids, so nothing can follow it.")


class DistributionJob(SamplerJob, InspectionJob):
    @classmethod
    def start(cls, request: DistributionRequest, models: Models, caller: Caller) -> InspectionJob:
        return ToyJob(request) if request.toy else cls(request, models, caller)

    def __init__(self, request: DistributionRequest, models: Models, caller: Caller) -> None:
        super().__init__(request, models, new_tokens=len(request.generated), recall=True)
        check_ids(self.model.vocab_size, generated=request.generated, watch=request.watch or ())
        self.uses_no_kernels()
        self.request, self.watch = request, request.watch or []
        ids = self.input.ids
        self.history = History([*ids, *request.generated], len(ids), request.seed, request.sequence)
        _check_unbroken(self.constraint, self.history, "generated")

    @cached_property
    def row(self) -> Tensor:
        return self.model.logits([self.history.ids])[0].cpu()

    def ready_sampler(self, knobs: Knobs) -> Sampler:
        """Stages with state go through the earlier steps again, with each token forced."""
        sampler, generated = self.sampler_of(knobs), self.request.generated
        if any(stage.has_state for stage in sampler.stages):
            for steps, logits in rows_along(self.model, self.input.ids, generated):
                earlier = [self.history._replace(ids=[*self.input.ids, *generated[:step]]) for step in steps]
                sampler.choose(logits, earlier, [generated[step] for step in steps])
        return sampler

    def encode(self, word: str) -> list[int]:
        tokenizer = self.loaded.tokenizer
        if stops := [token for token in self.stop_ids if tokenizer.label(token) == word.strip()]:
            return stops
        try:
            return tokenizer.encode(word)
        except PlaygroundError:  # a toy model lacks most words
            return []

    def notices(self, steps: Sequence[SampleStep]) -> list[str]:
        return [*super().notices(steps), *self.draw_notices()]


class ToyJob(InspectionJob):
    def __init__(self, request: DistributionRequest) -> None:
        size = len(request.toy or ())
        ids = {"history": request.history, "stop_token_ids": request.stop_token_ids, "watch": request.watch or ()}
        check_ids(size, logit_bias=request.logit_bias, **ids)
        self.request, self.watch = request, range(size) if request.watch is None else request.watch
        self.labels = request.labels or [f"token {token}" for token in range(size)]
        self.prompt = [Token(token, self.labels[token]) for token in request.history]
        self.history = History(request.history, 0, request.seed, request.sequence)
        self.label, self.stop_ids = self.labels.__getitem__, frozenset(request.stop_token_ids)
        self.constraint = None
        if rule := request.rule():
            vocabulary = Vocabulary([label.encode() for label in self.labels])
            self.constraint = Constraint(rule, vocabulary, self.label, self.stop_ids, 0)
        _check_unbroken(self.constraint, self.history, "history")
        self._stages = self.ready_sampler(request).stages

    @cached_property
    def row(self) -> Tensor:
        numbers = torch.tensor(self.request.toy, dtype=torch.float64)
        return (numbers.log() if self.request.probs else numbers).float()

    def ready_sampler(self, knobs: Knobs) -> Sampler:
        """A toy has no earlier probabilities, so a stage with state is at its start."""
        stop_ids, label = self.stop_ids, self.label
        length = max(1, len(self.history.ids))
        stages = stages_of(knobs, stop_ids=stop_ids, text_of=label, context_length=length, constraint=self.constraint)
        return Sampler(stages, label, stop_ids)

    def encode(self, word: str) -> list[int]:
        return [token for token, label in enumerate(self.labels) if label.strip() == word.strip()][:1]

    def notices(self, steps: Sequence[SampleStep]) -> list[str]:
        notices = [*skip_notices(steps), *self.draw_notices()]
        if abs((total := sum(self.request.probs or [1])) - 1) > 1e-4:
            return [f"The probabilities add up to {total:g}, so each was divided by that.", *notices]
        return notices

    def repeatable(self, request: Request) -> Request:
        return with_own_knobs(request, self._stages)


def raw_logits(request: DistributionRequest, caller: Caller) -> Tensor:
    with load_models(request, caller) as models:
        return DistributionJob.start(request, models, caller).row.clone()
