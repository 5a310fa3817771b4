"""The `sample` and `text` kinds, which both walk a sequence through the sampler."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from playground.decoding.context import Prompt, Sliding
from playground.decoding.sample import SampleSettings, sample
from playground.decoding.text import find_loop, perplexity, read
from playground.records.sampling import SampleOutput, SampleStep, TextOutput
from playground.requests import SampleRequest, TextRequest
from playground.requests.kinds import Sampling
from playground.requests.limits import within
from playground.sampling.chain import stages_of
from playground.sampling.sampler import Sampler
from playground.service.bench import Bench, check_ids
from playground.service.caller import Caller
from playground.service.job import Job
from playground.service.prompts import continuation, prompt_of
from playground.service.rows import Remembering
from playground.wording import count


def skip_notices(steps: Sequence[SampleStep]) -> list[str]:
    skipped = [row.label for step in steps for row in step.choice.funnel if row.skipped]
    return [
        f"The {label} would have removed every token, so it was skipped at {count(skipped.count(label), 'step')}."
        for label in dict.fromkeys(skipped)
    ]


class SamplerJob(Job[SampleStep]):
    def __init__(self, request: Sampling, bench: Bench, prompt: Prompt, *, new_tokens: int, recall: bool) -> None:
        check_ids(bench.model.vocab_size, stop_token_ids=request.stop_token_ids, logit_bias=request.logit_bias)
        self.bench, self.input, self.prompt = bench, prompt, bench.tokens(prompt.ids)
        stop_ids = bench.stop_ids | set(request.stop_token_ids)
        self.sampler = Sampler(stages_of(request, stop_ids), bench.tokenizer.label, stop_ids)
        bench.model.tokens = len(prompt.ids) + new_tokens
        bench.model.on_host = False  # the sampler works on the device, and copies and checks only its record
        name = (bench.name, bench.info.id, bench.info.revision, bench.info.engine, bench.info.precision)
        self.model = Sliding(Remembering(bench.model, name, recall=recall) if bench.name else bench.model, prompt.head)

    def notices(self, steps: Sequence[SampleStep]) -> list[str]:
        return [*self.input.notices, *self.model.notices(), *skip_notices(steps)]


class SampleJob(SamplerJob):
    def __init__(self, request: SampleRequest, bench: Bench, caller: Caller) -> None:
        prompt = prompt_of(bench, request.context)
        super().__init__(request, bench, prompt, new_tokens=request.n * request.max_new_tokens, recall=caller.recall)
        check_ids(bench.model.vocab_size, force=request.force.values())
        reasoning = bench.reasoning if request.messages else None
        self.settings = SampleSettings(
            request.max_new_tokens, request.n, request.seed, request.stop, request.force, reasoning
        )

    def steps(self) -> Iterator[SampleStep]:
        return sample(self.model, self.bench.tokenizer, self.input.ids, self.sampler, self.settings)

    def outputs(self, steps: Sequence[SampleStep]) -> list[SampleOutput]:
        return [_output([step for step in steps if step.sequence == index]) for index in range(self.settings.n)]


class TextJob(SamplerJob):
    def __init__(self, request: TextRequest, bench: Bench, caller: Caller) -> None:
        prompt, self.tokens = continuation(bench, request.context, request.text, "text")
        within(len(self.tokens), "The number of tokens in text", "max_new_tokens")
        super().__init__(request, bench, prompt, new_tokens=len(self.tokens), recall=False)
        self.request, self._by_chance = request, 0 < request.xtc_probability < 1
        self._spared: set[int] = set()  # the steps whose token survives on one side of XTC's coin

    def steps(self) -> Iterator[SampleStep]:
        for chance in (0, 1) if self._by_chance else ():
            stages = stages_of(self.request.model_copy(update={"xtc_probability": chance}), self.sampler.stop_ids)
            certain = self._read(replace(self.sampler, stages=stages))
            self._spared |= {step.step for step in certain if not step.choice.token.removed_by}
        yield from self._read(self.sampler)

    def outputs(self, steps: Sequence[SampleStep]) -> list[TextOutput]:
        removed_by = [None if step.step in self._spared else step.choice.token.removed_by for step in steps]
        return [TextOutput(**vars(_output(steps)), removed_by=removed_by)]

    def notices(self, steps: Sequence[SampleStep]) -> list[str]:
        by_chance = "XTC acts by chance. The steps show this seed's rolls, but impossible means so on any roll."
        return super().notices(steps) + [by_chance] * self._by_chance

    def _read(self, sampler: Sampler) -> Iterator[SampleStep]:
        return read(self.model, self.bench.tokenizer, self.input.ids, self.tokens, sampler, self.request.seed)


def _output(steps: Sequence[SampleStep]) -> SampleOutput:
    ids = [step.choice.token.id for step in steps]
    logprobs = [step.choice.logprob for step in steps if step.choice.logprob is not None]
    return SampleOutput(
        text="".join(step.text for step in steps),
        token_ids=ids,
        logprobs=logprobs,
        finish_reason=(steps[-1].finish_reason if steps else None) or "cancelled",
        reasoning="".join(step.reasoning for step in steps),
        perplexity=perplexity(logprobs),
        loop=find_loop(ids),
    )
