"""The `text` kind: walks a given text through the sampler."""

from collections.abc import Iterator, Sequence
from dataclasses import fields
from itertools import takewhile

from playground.decoding.records.sampling import SampleStep, TextOutput
from playground.decoding.sampler import Sampler
from playground.decoding.spacing import spaced_after
from playground.decoding.text import read
from playground.runs.kinds.sample.job import SamplerJob, output_of
from playground.runs.kinds.text.request import TextRequest
from playground.runs.requests.limits import within
from playground.runs.service.caller import Caller
from playground.runs.service.constraints import after_healed
from playground.runs.service.models import Models, unknown_notices
from playground.runs.service.prompts import continuation, prompt_of


class TextJob(SamplerJob):
    def __init__(self, request: TextRequest, models: Models, caller: Caller) -> None:
        loaded = models["model"]
        before = loaded.continued(request.prompt or "")
        text = spaced_after(before, request.text) if request.add_spaces else request.text
        prompt, self.tokens = continuation(loaded, request.context, text, "text")
        if request.heal_tokens:  # The whole prompt is healed, and not what is left after a token that straddles.
            context, prompt = prompt.ids, prompt_of(loaded, request.context)
        within(len(self.tokens), "The number of tokens in text", "max_new_tokens")
        super().__init__(request, models, new_tokens=len(self.tokens), recall=False, prompt=prompt)
        if request.heal_tokens:
            self.tokens = after_healed(loaded.tokenizer, self.input, context, self.tokens, text)
        self.request, self._by_chance = request, 0 < request.xtc_probability < 1
        self._spared: set[int] = set()  # the steps whose token survives on one side of XTC's coin

    def steps(self) -> Iterator[SampleStep]:
        # A stage with state remembers how XTC's earlier coins fell, so from there on no removal is sure.
        sure = {stage.name for stage in takewhile(lambda stage: not stage.has_state, self.sampler.stages)}
        for chance in (0, 1) if self._by_chance else ():
            certain = self._read(self.sampler_of(self.request.model_copy(update={"xtc_probability": chance})))
            self._spared |= {step.step for step in certain if step.choice.token.removed_by not in sure}
        yield from self._read(self.sampler)

    def outputs(self, steps: Sequence[SampleStep]) -> list[TextOutput]:
        removed_by = [None if step.step in self._spared else step.choice.token.removed_by for step in steps]
        read_whole = output_of(steps, self.constraint)
        output = TextOutput(
            **{it.name: getattr(read_whole, it.name) for it in fields(read_whole)}, removed_by=removed_by
        )
        if self.constraint and output.finish_reason == "length":  # A given text was not cut off: it ends there.
            output.valid = self.constraint.is_valid(output.text, "stop")
        return [output]

    def notices(self, steps: Sequence[SampleStep]) -> list[str]:
        notices = [*super().notices(steps), *unknown_notices(self.loaded.tokenizer, "your text", [self.request.text])]
        if self._by_chance:
            notices.append(
                "XTC acts by chance, and the steps show what it did with this seed. "
                "A token counts as impossible only if it is removed whether or not XTC acts."
            )
        return notices

    def _read(self, sampler: Sampler) -> Iterator[SampleStep]:
        prompt, seed = self.input, self.request.seed
        return read(self.model, self.loaded.tokenizer, prompt.ids, self.tokens, sampler, seed, prompt.taken_back)
