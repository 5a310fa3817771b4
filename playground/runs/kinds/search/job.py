"""The `search` kind: the exact search or a user's decoder, and then greedy and a beam search to set beside it."""

from collections.abc import Iterator, Sequence
from typing import Any

from playground.decoding.beam.scoring import BeamRules
from playground.decoding.beam.stops import StopStrings
from playground.decoding.search import rivals
from playground.decoding.search.best_first import BestFirst
from playground.decoding.search.own_decoder import OwnDecoder
from playground.decoding.search.record import Recorder
from playground.decoding.search.records import Rival, SearchDetails, SearchStep, WholeText
from playground.decoding.search.tempering import COLDEST, TokenTemperature
from playground.decoding.search.tree import Prefix, TextTree
from playground.decoding.stages import own
from playground.decoding.stages.own.definition import DECODER
from playground.decoding.stages.stage import Stage
from playground.decoding.stages.xtc import Xtc
from playground.errors import PlaygroundError
from playground.runs.kinds.sample.job import StagedJob, skip_notice
from playground.runs.kinds.search import verdicts
from playground.runs.kinds.search.request import SearchRequest
from playground.runs.requests import Request
from playground.runs.service.caller import Caller
from playground.runs.service.models import Models
from playground.runs.service.prompts import reasoning_block


class SearchJob(StagedJob[SearchStep]):
    def __init__(self, request: SearchRequest, models: Models, caller: Caller) -> None:
        super().__init__(request, models, new_tokens=request.rows(), recall=caller.recall)
        self.request, self.progress = request, caller.progress
        _require_fixed(self.sampler.stages)
        self.uses_no_kernels()
        loaded, prompt, constraint = self.loaded, self.input, self.constraint
        loaded.model.checks_numbers = True
        reasoning = None if constraint and constraint.rule else reasoning_block(loaded, request.context)
        strings = StopStrings(request.stop, loaded.tokenizer, prompt.ids, prompt.taken_back, reasoning)
        rules = BeamRules(
            1,
            request.max_new_tokens,
            self.stop_ids,
            constraint=constraint,
            stop_strings=strings if request.stop else None,
        )
        self.tree = TextTree(self.model, prompt.ids, self.sampler.stages, rules, caller.raise_if_cancelled)
        self.recorder = Recorder(self.tree, loaded.tokenizer, request.stop, reasoning)
        temperature = request.text_temperature and max(request.text_temperature, COLDEST)
        self.search = BestFirst(self.tree, 1 if request.decoder else request.n, request.budget, temperature)
        self.on_tokens = TokenTemperature(temperature) if temperature else None
        if self.on_tokens:
            self.tree.watchers.append(self.on_tokens.watch)
        self.landings: dict[Any, rivals.Landing] = {}

    @classmethod
    def start(cls, request: SearchRequest, models: Models, caller: Caller) -> "SearchJob":
        return (DecoderJob if request.decoder else cls)(request, models, caller)

    def steps(self) -> Iterator[SearchStep]:
        for fork in self.search.forks():
            yield self.recorder.step(fork.prefix, fork)
        self.landings = self.conclude()

    def conclude(self) -> dict[Any, rivals.Landing]:
        self.progress("Following the beam", None)
        beam = rivals.beam(self.tree, self.request.beam_width)
        self.progress("Finishing greedily", None)
        landings = {"greedy": self.search.finish(), "beam": beam}
        if not self.search.finished.texts and not self.search.frontier and (rule := self.tree.rules.constraint):
            raise PlaygroundError(f"{rule.field}: no text that is allowed has any chance. Loosen it.")
        return landings

    def outputs(self, steps: Sequence[SearchStep]) -> list[WholeText]:
        return self.written(self.search.finished.texts)

    def written(self, prefixes: Sequence[Prefix]) -> list[WholeText]:
        texts = list(map(self.recorder.text, prefixes))
        if self.on_tokens and texts:
            on_texts = self.search.on_texts()
            for text, prefix in zip(texts, prefixes, strict=True):
                low, high = text.tempered_bounds = list(on_texts.bounds(prefix))
                text.tempered = (low + high) / 2 if on_texts.exact else None
                text.token_tempered = self.on_tokens.probability(prefix)
        return texts

    def rivals(self) -> list[Rival]:
        return [
            Rival(name, self.written([text])[0], calls, proved=name == "exact" and self.search.proved)
            for name, (text, calls) in self.landings.items()
            if text
        ]

    def details(self) -> SearchDetails:
        search = self.search
        details = SearchDetails(search.proved, search.unsearched, search.calls, rivals=self.rivals())
        if self.landings:
            details.verdict = verdicts.of_search(self.request, self.outputs([]), details)
        return details

    def notices(self, steps: Sequence[SearchStep]) -> list[str]:
        notices = super().notices(steps)
        notices += [skip_notice(label, len(prefixes)) for label, prefixes in self.tree.skipped.items()]
        if self.tree.dead_ends and not self.request.decoder:
            notices.append(
                "After some prefixes, nothing that is allowed has any chance. "
                "The sampler fails there, so the texts add up to less than 100%."
            )
        return notices


class DecoderJob(SearchJob):
    """The steps are the decoder's calls, and the exact search is one of its rivals."""

    def __init__(self, request: SearchRequest, models: Models, caller: Caller) -> None:
        super().__init__(request, models, caller)
        [(self.name, knobs)] = request.decoder.items()
        self.decoder = OwnDecoder(own.definition_of(self.name, DECODER), knobs, self.tree, request.budget)
        self.texts: list[Prefix] = []
        self.calls = 0

    def steps(self) -> Iterator[SearchStep]:
        for ids, fork in self.decoder.calls():
            step = self.recorder.step(self.tree.follow(ids), fork)
            self.calls += 1
            yield step
        texts = [self.tree.follow(ids) for ids in (self.decoder.texts or [])[: self.request.n]]
        for _ in self.search.forks():
            self.progress("Finding the exact answer", self.search.calls / self.request.budget)
        landings = self.conclude()
        exact = rivals.Landing(next(iter(self.search.finished.texts), None), self.search.calls)
        self.texts, self.landings = texts, landings | {"exact": exact}

    def outputs(self, steps: Sequence[SearchStep]) -> list[WholeText]:
        return self.written(self.texts)

    def details(self) -> SearchDetails:
        details = SearchDetails(calls=self.calls, rivals=self.rivals())
        if self.landings:
            details.verdict = verdicts.of_decoder(self.outputs([]), details)
        return details

    def notices(self, steps: Sequence[SearchStep]) -> list[str]:
        notices = super().notices(steps)
        if self.landings and self.decoder.texts is None:
            notices.append(
                f"{self.name} was stopped, since it had used up its budget of {self.request.budget:,}. "
                "Look for a loop that never ends, or raise the budget."
            )
        if any(text.ids != ids for text, ids in zip(self.texts, self.decoder.texts or [], strict=False)):
            notices.append(f"{self.name} returned a text that goes on after its end. The extra tokens are left out.")
        return notices

    def repeatable(self, request: Request) -> Request:
        return super().repeatable(request).model_copy(update={"decoder": {self.name: self.decoder.values}})


def _require_fixed(stages: Sequence[Stage]) -> None:
    """A prefix must have one row of probabilities, whichever way the search came to it."""
    for stage in stages:
        if stage.has_state:
            raise PlaygroundError(
                f"{stage.name} keeps a state from token to token, so it cannot be searched: turn it off."
            )
        if isinstance(stage, Xtc) and stage.xtc_probability < 1:
            raise PlaygroundError("xtc_probability rolls dice of its own, so it cannot be searched: set it to 0 or 1.")
