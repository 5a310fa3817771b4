"""The `text` kind: walks a given text through the sampler."""

from collections.abc import Iterator, Sequence
from dataclasses import fields
from itertools import takewhile
from typing import Any

from playground.decoding.divergence import ModelPair, divergence
from playground.decoding.records.sampling import SampleStep, TextOutput, TextStep
from playground.decoding.sampler import Sampler
from playground.decoding.spacing import spaced_after
from playground.decoding.text import perplexity, read
from playground.errors import PlaygroundError
from playground.protocols import LanguageModel
from playground.runs.kinds.sample.job import SamplerJob, output_of, readable
from playground.runs.kinds.text.request import TextRequest
from playground.runs.kinds.text.verdict import verdict
from playground.runs.requests.limits import within
from playground.runs.service.caller import Caller
from playground.runs.service.constraints import after_healed
from playground.runs.service.models import LoadedModel, Models, unknown_notices
from playground.runs.service.prompts import continuation, prompt_of
from playground.wording import quoted


class TextJob(SamplerJob):
    def __init__(self, request: TextRequest, models: Models, caller: Caller) -> None:
        loaded, self.other = models["model"], models.get("other_model")
        if self.other:  # If one sees less of a long text, so must the other.
            context_length = min(loaded.model.context_length, self.other.model.context_length)
            loaded.model.context_length = self.other.model.context_length = context_length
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
        self._pair = ModelPair(self.model, self._reader(self.other)) if self.other else None

    def steps(self) -> Iterator[TextStep]:
        # A stage with state remembers how XTC's earlier coins fell, so from there on no removal is sure.
        sure = {stage.name for stage in takewhile(lambda stage: not stage.has_state, self.sampler.stages)}
        for chance in (0, 1) if self._by_chance else ():
            certain = self._read(
                self.model, self.sampler_of(self.request.model_copy(update={"xtc_probability": chance}))
            )
            self._spared |= {step.step for step in certain if step.choice.token.removed_by not in sure}
        pair, label = self._pair, self.loaded.tokenizer.label
        for step in self._read(pair or self.model, self.sampler):
            compared = divergence(*pair.rows.popleft(), step.choice.token.id, label) if pair else None
            yield TextStep(**_fields_of(step), divergence=compared)

    def outputs(self, steps: Sequence[Any]) -> list[TextOutput]:
        removed_by = [None if step.step in self._spared else step.choice.token.removed_by for step in steps]
        output = TextOutput(**_fields_of(output_of(steps, self.constraint)), removed_by=removed_by)
        if self.constraint and self.constraint.judge and output.finish_reason == "length":
            # A given text was not cut off: it ends there.
            output.valid, output.why_invalid = self.constraint.judge.verdict(output.text)
        if self.other:
            compared = [step.divergence for step in steps]
            output.other_model, output.verdict = self.other.info, verdict(compared)
            output.other_perplexity = perplexity([it.other_logprob for it in compared])
            output.kl, output.flips = [it.kl for it in compared], [at for at, it in enumerate(compared) if it.flip]
        return [output]

    def notices(self, steps: Sequence[SampleStep]) -> list[str]:
        notices = [*super().notices(steps), *unknown_notices(self.loaded.tokenizer, "your text", [self.request.text])]
        if self._by_chance:
            notices.append(
                "XTC acts by chance, and the steps show what it did with this seed. "
                "A token counts as impossible only if it is removed whether or not XTC acts."
            )
        if self.other and _is_same(self.other, self.loaded):
            notices.append("A and B are the same model in the same precision. Change one of them to see a difference.")
        if self.other and self.other.info.vocab_size != self.loaded.info.vocab_size:
            notices.append(
                "One model gives spare logits that the other lacks. The comparison leaves those out, and scales "
                "the other probabilities to add up to 100%."
            )
        return notices

    def _reader(self, other: LoadedModel) -> LanguageModel:
        if _is_same(other, self.loaded):
            return self.model
        if (highest := max([*self.input.ids, *self.tokens])) >= other.model.vocab_size:
            token = quoted(self.loaded.tokenizer.label(highest))
            raise PlaygroundError(f"other_model has no token {token}, which the input holds. Use a plain prompt.")
        other.model.expected_tokens = len(self.input.ids) + len(self.tokens)
        return readable(other, self.input, recall=False)

    def _read(self, model: LanguageModel, sampler: Sampler) -> Iterator[SampleStep]:
        prompt, seed = self.input, self.request.seed
        return read(model, self.loaded.tokenizer, prompt.ids, self.tokens, sampler, seed, prompt.taken_back)


def _is_same(one: LoadedModel, other: LoadedModel) -> bool:
    return (one.name, one.info.precision) == (other.name, other.info.precision)


def _fields_of(record: Any) -> dict[str, Any]:
    return {it.name: getattr(record, it.name) for it in fields(record)}
