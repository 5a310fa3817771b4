"""The `sample` kind, and what it shares with the other kinds that put a model's logits through the sampler."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import fields, replace
from typing import Any

from playground.decoding.constraints.constraint import Constraint
from playground.decoding.context import Prompt, SlidingWindow
from playground.decoding.gpu.sampler import on_device
from playground.decoding.logprobs import NotingModel, Speller, prompt_logprobs
from playground.decoding.records.logprobs import Logprobs, StepWithLogprobs
from playground.decoding.records.sampling import SampleOutput, SampleStep
from playground.decoding.repetition import find_loop
from playground.decoding.sample import SampleSettings, sample
from playground.decoding.sampler import Sampler
from playground.decoding.stages.own.stage import OwnStage
from playground.decoding.stages.registry import stages_of
from playground.decoding.stages.stage import Stage
from playground.decoding.text import perplexity
from playground.engines.devices import for_sampling
from playground.engines.tokenizer.two_sided import TwoSidedTokenizer
from playground.errors import PlaygroundError
from playground.runs.kinds.sample.completion_request import CompletionDetails, CompletionRequest, ContextExceeded
from playground.runs.kinds.sample.request import SampleRequest, Sampling
from playground.runs.requests import Knobs, Request
from playground.runs.service.caller import Caller
from playground.runs.service.constraints import constrained, healing_of
from playground.runs.service.job import Job, S
from playground.runs.service.models import LoadedModel, Models, check_ids
from playground.runs.service.prompts import joined, prompt_of, reasoning_block
from playground.runs.service.rows import CachedModel
from playground.wording import count


def skip_notice(label: str, steps: int) -> str:
    return f"The {label} would have removed every token, so it was skipped at {count(steps, 'step')}."


def skip_notices(steps: Sequence[SampleStep]) -> list[str]:
    skipped = Counter(row.label for step in steps for row in step.choice.funnel if row.skipped)
    return [skip_notice(label, times) for label, times in skipped.items()]


def with_own_knobs(request: Request, stages: Sequence[Stage]) -> Request:
    """With every knob of a user's stages written out, so that a trace holds their values even if the file changes."""
    assert isinstance(request, Knobs)
    values = {stage.name: stage.values for stage in stages if isinstance(stage, OwnStage)}
    return request.model_copy(update={"stages": {name: values[name] for name in request.stages}})


class StagedJob(Job[S]):
    """Sets up the prompt, the constraint and the stages."""

    def __init__(
        self, request: Sampling, models: Models, *, new_tokens: int, recall: bool, prompt: Prompt | None = None
    ) -> None:
        loaded = models["model"]
        prompt = prompt or prompt_of(loaded, request.context)
        check_ids(loaded.model.vocab_size, stop_token_ids=request.stop_token_ids, logit_bias=request.logit_bias)
        if loaded.source and request.guided and not request.amateur_model:
            raise PlaygroundError(
                f"guidance_scale and plausibility cannot use a negative prompt on {loaded.name}, an encoder-decoder "
                "model: name another such model as amateur_model, or switch them off."
            )
        self.stop_ids = loaded.stop_ids | set(request.stop_token_ids)
        prompt, self.constraint = constrained(request, loaded, prompt, self.stop_ids)
        self.loaded, self.input, self.prompt = loaded, prompt, loaded.tokens(prompt.ids)
        loaded.model.expected_tokens = len(prompt.ids) + new_tokens
        loaded.model.checks_numbers = False
        self.model = readable(loaded, prompt, recall)
        self.amateur = self.model if request.amateur_model else None
        if (other := models.get("amateur_model")) and other.name != loaded.name:
            other.model.expected_tokens = loaded.model.expected_tokens
            self.amateur = readable(other, prompt, recall)
        elif request.guided:  # The contrast is a second text in the same cache.
            loaded.model.expected_tokens += len(loaded.tokenizer.encode(request.negative_prompt or "")) + new_tokens
        self.sampler = self.sampler_of(request)

    def sampler_of(self, knobs: Knobs) -> Sampler:
        """A sampler whose stages are at their start."""
        tokenizer = self.loaded.tokenizer
        stages = stages_of(
            knobs,
            stop_ids=self.stop_ids,
            special_ids=tokenizer.reserved_ids,
            text_of=tokenizer.label,
            context_length=self.model.context_length,
            tokenizer=tokenizer,
            language_model=self.model,
            amateur=self.amateur,
            constraint=self.constraint,
        )
        sampler = Sampler(stages, tokenizer.label, self.stop_ids)
        if sampler.one_text_at_a_time:
            self.uses_no_kernels()
        return on_device(sampler, for_sampling(self.loaded.info.device))

    def uses_no_kernels(self) -> None:
        """The trace should say so if the stages run on the CPU, whatever the model's device."""
        self.loaded.info = replace(self.loaded.info, kernels="torch")

    def notices(self, steps: Sequence[S]) -> list[str]:
        return [*self.input.notices, *self.model.notices()]

    def repeatable(self, request: Request) -> Request:
        return with_own_knobs(request, self.sampler.stages)


class SamplerJob(StagedJob[SampleStep]):
    def details(self) -> Any:
        return healing_of(self.loaded, self.input)

    def notices(self, steps: Sequence[SampleStep]) -> list[str]:
        return [*super().notices(steps), *skip_notices(steps)]


def readable(loaded: LoadedModel, prompt: Prompt, recall: bool, *, every_row: bool = False) -> SlidingWindow:
    name = (loaded.name, loaded.version, loaded.info.revision, loaded.info.engine, loaded.info.precision, loaded.source)
    cached = CachedModel(loaded.model, name, recall=recall, every_row=every_row, visitor=loaded.model.visitor)
    return SlidingWindow(cached if loaded.name else loaded.model, prompt.head)


class SampleJob(SamplerJob):
    def __init__(self, request: SampleRequest, models: Models, caller: Caller, prompt: Prompt | None = None) -> None:
        new_tokens = request.n * request.max_new_tokens
        super().__init__(request, models, new_tokens=new_tokens, recall=caller.recall, prompt=prompt)
        check_ids(self.model.vocab_size, force=request.force.values())
        reasoning = reasoning_block(self.loaded, request.context)
        if reasoning and self.constraint and self.constraint.rule:
            reasoning = None
            if request.thinking is not False:
                self.input.notices.append("A constraint covers all of the new text, so the model cannot think first.")
        self.settings = SampleSettings(
            request.max_new_tokens, request.n, request.seed, request.stop, request.force, reasoning, self.constraint
        )

    @classmethod
    def start(cls, request: SampleRequest, models: Models, caller: Caller) -> "SampleJob":
        if isinstance(request, CompletionRequest):
            return CompletionJob(request, models, caller)
        return cls(request, models, caller)

    def steps(self) -> Iterator[SampleStep]:
        return sample(self.model, self.loaded.tokenizer, self.input.ids, self.sampler, self.settings)

    def outputs(self, steps: Sequence[SampleStep]) -> list[SampleOutput]:
        texts = ([step for step in steps if step.sequence == index] for index in range(self.settings.n))
        return [output_of(text, self.constraint) for text in texts]


def output_of(steps: Sequence[SampleStep], constraint: Constraint | None = None) -> SampleOutput:
    ids = [step.choice.token.id for step in steps]
    logprobs = [step.choice.logprob for step in steps if step.choice.logprob is not None]
    output = SampleOutput(
        text="".join(step.text for step in steps),
        token_ids=ids,
        logprobs=logprobs,
        finish_reason=(steps[-1].finish_reason if steps else None) or "cancelled",
        reasoning="".join(step.reasoning for step in steps),
        perplexity=perplexity(logprobs),
        loop=find_loop([step.choice.token.text for step in steps]),
    )
    masses = [step.choice.allowance.mass for step in steps if step.choice.allowance]
    return constraint.judged(output, masses) if constraint else output


class CompletionJob(SampleJob):
    """The run behind one prompt of the endpoint."""

    def __init__(self, request: CompletionRequest, models: Models, caller: Caller) -> None:
        loaded, ids = models["model"], request.prompt_ids
        check_ids(loaded.model.vocab_size, prompt=ids or ())
        self.request = request = request.model_copy(update={"max_new_tokens": _length(request, models)})
        super().__init__(request, models, caller, Prompt(ids) if ids else None)
        self.text = loaded.tokenizer.decode(ids) if ids else request.prompt or ""
        repeatable = request.max_new_tokens > 0 and (not ids or loaded.tokenizer.encode_prompt(self.text) == ids)
        self._details = CompletionDetails(self.text if request.echo else "", self._echo_logprobs(), repeatable)

    def steps(self) -> Iterator[SampleStep]:
        return super().steps() if self.request.rivals is None else self._steps_with_logprobs(self.request.rivals)

    def details(self) -> CompletionDetails:
        return self._details

    def repeatable(self, request: Request) -> Request:
        values = {name: getattr(request, name) for name in SampleRequest.model_fields}
        values |= {"max_new_tokens": self.request.max_new_tokens, "prompt": None if values["messages"] else self.text}
        return super().repeatable(SampleRequest.model_construct(**values))

    def _steps_with_logprobs(self, rivals: int) -> Iterator[SampleStep]:
        tokenizer, model = self.loaded.tokenizer, NotingModel(self.model, rivals)
        healing = healing_of(self.loaded, self.input)  # The first new token then begins inside the prompt.
        offset = max(0, len(self.text) - len(healing.text if healing else ""))
        spellers = [Speller(tokenizer, self.input.ids, offset) for _ in range(self.settings.n)]
        for step in sample(model, tokenizer, self.input.ids, self.sampler, self.settings):
            logprobs = spellers[step.sequence](step.choice.token.id, step.choice.logprob, model.tops.popleft())
            yield StepWithLogprobs(**{it.name: getattr(step, it.name) for it in fields(step)}, logprobs=logprobs)

    def _echo_logprobs(self) -> list[Logprobs]:
        request, loaded, ids = self.request, self.loaded, self.input.ids
        if not request.echo or request.rivals is None:
            return []
        if loaded.source or request.heal_tokens:
            why = f"{loaded.name} reads it as a source" if loaded.source else "heal_tokens takes a part of it back"
            raise PlaygroundError(f"echo cannot give logprobs for the prompt, since {why}: leave echo out.")
        opening = loaded.tokenizer.opening_ids if self.text else ids
        if request.prompt_ids or self.text.startswith(loaded.tokenizer.decode(opening)):
            opening = []  # The client wrote these tokens itself.
        loaded.model.checks_numbers = True  # No sampler sees these rows.
        listed = list(prompt_logprobs(self.model, loaded.tokenizer, opening, ids[len(opening) :], request.rivals))
        loaded.model.checks_numbers = False
        return listed


def _length(request: CompletionRequest, models: Models) -> int:
    """How many tokens to write, if they and the whole input fit the context."""
    loaded, limit = models["model"], min(it.model.context_length for it in models.values())
    if isinstance(loaded.tokenizer, TwoSidedTokenizer):  # The source and the output each have a context.
        source, lost = loaded.tokenizer.encode_source(request.prompt or "", limit)
        if lost:
            raise ContextExceeded(limit, "prompt", len(source) + lost, 0)
    field = "messages" if request.messages else "prompt"
    sizes = {field: len(request.prompt_ids or joined(loaded, request.context, [""])[0])}
    if request.guided and request.negative_prompt:
        sizes["negative_prompt"] = len(loaded.tokenizer.encode_prompt(request.negative_prompt))
    field, given = max(sizes.items(), key=lambda size: size[1])
    new = request.max_new_tokens if request.length_given else max(1, min(request.max_new_tokens, limit - given))
    if given + new > limit:
        raise ContextExceeded(limit, field, given, new)
    return new
