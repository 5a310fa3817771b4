"""The run behind one prompt of the endpoint."""

from collections.abc import Iterator
from dataclasses import fields

from playground.decoding.context import Prompt
from playground.decoding.logprobs import NotingModel, Speller, prompt_logprobs
from playground.decoding.records.logprobs import Logprobs, StepWithLogprobs
from playground.decoding.records.sampling import SampleStep
from playground.decoding.sample import sample
from playground.engines.tokenizer.two_sided import TwoSidedTokenizer
from playground.errors import PlaygroundError
from playground.runs.kinds.sample.completion_request import CompletionDetails, CompletionRequest, ContextExceeded
from playground.runs.kinds.sample.job import SampleJob
from playground.runs.kinds.sample.request import SampleRequest
from playground.runs.requests import Request
from playground.runs.service.caller import Caller
from playground.runs.service.constraints import healing_of
from playground.runs.service.models import Models, check_ids
from playground.runs.service.prompts import joined


class CompletionJob(SampleJob):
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
