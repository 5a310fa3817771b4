"""The `speculate` kind: the rounds, then the draws at one position, then plain decoding against the clock."""

import time
from collections.abc import Iterator, Sequence
from dataclasses import replace
from statistics import fmean

from playground.decoding.detokenize import Writer
from playground.decoding.repetition import find_loop
from playground.decoding.sample import SampleSettings, sample
from playground.decoding.speculate.drafters import LookupDrafter, ModelDrafter
from playground.decoding.speculate.draws import count_draws
from playground.decoding.speculate.loop import Drafter, Guess, speculate
from playground.decoding.speculate.record import record
from playground.decoding.speculate.records import Cost, Draws, Round, SpeculateOutput
from playground.decoding.speculate.sampling import Sampling
from playground.decoding.stages.guidance import Guidance
from playground.decoding.stages.stage import History
from playground.decoding.text import perplexity
from playground.engines.running.table import TableModel
from playground.errors import PlaygroundError
from playground.protocols import LanguageModel
from playground.runs.kinds.sample.job import SampleJob, readable, skip_notice
from playground.runs.kinds.speculate.cost import Clock, cost_of
from playground.runs.kinds.speculate.request import LOOKUP, SpeculateRequest
from playground.runs.requests import Request
from playground.runs.service.caller import Caller
from playground.runs.service.job import Job
from playground.runs.service.models import Models, check_ids


class SpeculateJob(Job[Round]):
    def __init__(self, request: SpeculateRequest, models: Models, caller: Caller) -> None:
        self.request, self.models, self.progress = request, models, caller.progress
        # The same request with no draft. It builds the prompt and the stages, and is what the clock compares with.
        plain = self.plain = SampleJob(request, models, replace(caller, recall=False))
        self.loaded, self.input, self.prompt, self.stop_ids = plain.loaded, plain.input, plain.prompt, plain.stop_ids
        check_ids(plain.model.vocab_size, draws_after=request.draws_after)
        if stateful := [stage.name for stage in plain.sampler.stages if stage.has_state]:
            raise PlaygroundError(f"{stateful[0]} keeps state, which a refused guess would spoil: turn it off.")
        plain.uses_no_kernels()
        self.loaded.model.checks_numbers = True
        self.loaded.model.expected_tokens += len(request.draws_after) + request.draft_tokens
        if "draft" in models:
            models["draft"].model.expected_tokens = self.loaded.model.expected_tokens
        self.model = readable(self.loaded, self.input, recall=False, every_row=True)
        self.sampling = Sampling(plain.sampler.stages, self.stop_ids, request.force)
        self.drafter = self._drafter(recall=False)
        self.start_text = History(self.input.ids, len(self.input.ids), request.seed)
        self.rounds: list[Round] = []
        self.draws: Draws | None = None
        self.clock = Clock()

    def _drafter(self, *, recall: bool) -> Drafter:
        model: LanguageModel
        if self.request.draft == LOOKUP:
            return LookupDrafter(self.model.vocab_size, self.stop_ids)
        if isinstance(toy := self.loaded.tokenizer, TableModel):
            model = TableModel(self.request.draft_table or "", "draft_table", like=toy)
        else:
            model = readable(self.models["draft"], self.input, recall=recall)
        # Under guidance, the draft is its own contrast. To ask the target for one would cost a pass for each guess.
        stages = [replace(it, language_model=model) if isinstance(it, Guidance) else it for it in self.sampling.stages]
        return ModelDrafter(model, replace(self.sampling, stages=stages, skipped={}))

    def steps(self) -> Iterator[Round]:
        timed = self.request.time_plain and self.request.max_new_tokens > 0
        if timed:
            self._warm_up()
        yield from self._rounds()
        if self.request.draws:
            self.draws = self._draws()
        if timed:
            self._time_plain([position.token.id for it in self.rounds for position in it.positions])

    def _rounds(self) -> Iterator[Round]:
        """The clock stands still while the caller has a round in hand."""
        request, tokenizer = self.request, self.loaded.tokenizer
        limit = request.max_new_tokens
        writer = Writer(tokenizer, self.input.ids, request.stop, self.plain.settings.reasoning)
        rounds = speculate(self.model, self._timed_draft, self.sampling, self.start_text, limit, request.draft_tokens)
        started = time.perf_counter()
        for it in record(rounds, writer, tokenizer.label, self.stop_ids, limit):
            self.clock.speculative += time.perf_counter() - started
            self.rounds.append(it)
            yield it
            started = time.perf_counter()

    def _timed_draft(self, text: History, length: int) -> list[Guess]:
        started = time.perf_counter()
        draft = self.drafter(text, length)
        self.clock.drafting += time.perf_counter() - started
        return draft

    def _draws(self) -> Draws:
        """The rows come from the cache if a run has left them there."""
        text = self.start_text._replace(ids=[*self.input.ids, *self.request.draws_after])
        logits = readable(self.loaded, self.input, recall=True).logits([text.ids])[0].cpu()
        draft = self._drafter(recall=True)(text, 1)
        p, q = self.sampling.probs(logits, text), draft[0].q if draft else None
        return count_draws(p, q, text, self.request.draws, self.loaded.tokenizer.label)

    def _warm_up(self) -> None:
        """Both models read the prompt, and both samplers load their code, before either clock starts."""
        next(speculate(self.model, self.drafter, self.sampling, self.start_text, 2, 1))
        self.plain.sampler.choose_next(self.model, [self.start_text], None)

    def _time_plain(self, tokens: Sequence[int]) -> None:
        """The Sampler's own loop, made to write the same tokens. The cache keeps no logits, so each costs a pass."""
        settings = SampleSettings(len(tokens), seed=self.request.seed, force=dict(enumerate(tokens)))
        started = time.perf_counter()
        for step in sample(self.model, self.loaded.tokenizer, self.input.ids, self.plain.sampler, settings):
            self.progress("Timing plain decoding", (step.step + 1) / len(tokens))
        self.clock.plain = time.perf_counter() - started
        self.progress("", None)

    def outputs(self, steps: Sequence[Round]) -> list[SpeculateOutput]:
        positions = [position for it in steps for position in it.positions]
        ids, logprobs = [it.token.id for it in positions], [it.logprob for it in positions]
        overlaps = [it.test.overlap for it in positions if it.test]
        ending = steps[-1].finish_reason if steps else None if self.request.max_new_tokens else "length"
        output = SpeculateOutput(
            text="".join(it.text for it in steps),
            token_ids=ids,
            logprobs=logprobs,
            finish_reason=ending or "cancelled",
            reasoning="".join(it.reasoning for it in steps),
            perplexity=perplexity(logprobs),
            loop=find_loop([it.token.text for it in positions]),
            kept=[sum(position.origin == "kept" for position in it.positions) for it in steps],
            tested=len(overlaps),
            drafted=sum(len(it.draft) for it in steps),
            acceptance=fmean(overlaps) if overlaps else None,
            draws=self.draws,
        )
        return [output]

    def details(self) -> Cost | None:
        if not self.rounds:
            return None
        share = fmean(bool(it.draft) for it in self.rounds) if self.request.draft == LOOKUP else 1.0
        return cost_of(self.outputs(self.rounds)[0], self.clock, self.request.draft_tokens, share)

    def notices(self, steps: Sequence[Round]) -> list[str]:
        notices = [*self.input.notices, *self.model.notices()]
        notices += [skip_notice(label, len(positions)) for label, positions in self.sampling.skipped.items()]
        if self.request.table and (stages := ", ".join(stage.label for stage in self.plain.sampler.stages)):
            notices.append(
                f"p and q are the typed probabilities after these stages: {stages}. The raw preset has none."
            )
        if self.request.guided:
            notices.append("Guidance needs a pass for its contrast at every position, on top of each round's check.")
        return notices

    def work(self, steps: Sequence[Round]) -> tuple[int, int]:
        """A toy draft is not one of the loaded models, which count their own passes."""
        guesses = 0 if self.request.draft_table is None else sum(len(it.draft) for it in steps)
        return guesses, guesses

    def repeatable(self, request: Request) -> Request:
        return self.plain.repeatable(request)
