"""Sampling onwards from many beginnings at once. When one text ends, the next takes its place in the batch."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field

from playground.decoding.detokenize import Writer
from playground.decoding.records.base import FinishReason
from playground.decoding.sample import SampleSettings, require_allowed, require_possible
from playground.decoding.sampler import Sampler
from playground.decoding.stages.stage import History
from playground.protocols import Ids, LanguageModel, Tokenizer


@dataclass
class Continued:
    given: Ids
    sequence: int  # which dice it throws
    writer: Writer
    ids: list[int] = field(default_factory=list)  # without the prompt, and with the given tokens
    text: str = ""
    finish_reason: FinishReason | None = None


@dataclass
class Continuer:
    """Each text is the one that `sample` writes on the same dice, if its beginning is forced."""

    model: LanguageModel
    tokenizer: Tokenizer
    prompt: Ids
    sampler: Sampler
    settings: SampleSettings  # `n` is the size of the batch
    is_enough: Callable[[str], bool]  # whether a text may be left where it is
    begun: int = 0

    def continued(self, beginnings: Iterable[Ids]) -> Iterator[Continued]:
        """In the order of `beginnings`. In the order of ending, a run that is stopped would favour the short texts."""
        waiting, under_way = deque(beginnings), deque[Continued]()
        while waiting or under_way:
            live = [it for it in under_way if not it.finish_reason]
            while waiting and len(live) < self.settings.n:
                under_way.append(text := self._begin(waiting.popleft()))
                if not text.finish_reason:
                    live.append(text)
            if live:
                self._step(live)
            while under_way and under_way[0].finish_reason:
                yield under_way.popleft()

    def _begin(self, given: Ids) -> Continued:
        settings = self.settings
        taken_back = settings.constraint.taken_back if settings.constraint else ()
        writer = Writer(self.tokenizer, self.prompt, settings.stop, settings.reasoning, taken_back)
        text = Continued(given, self.begun, writer)
        self.begun += 1
        # A stage with state, such as mirostat, has to see the given tokens go by. `_step` then forces them.
        if not any(stage.has_state for stage in self.sampler.stages):
            for token in given:
                self._append(text, token, may_close=len(text.ids) == len(given) - 1)
        return text

    def _step(self, live: list[Continued]) -> None:
        seed, constraint = self.settings.seed, self.settings.constraint
        histories = [History([*self.prompt, *it.ids], len(self.prompt), seed, it.sequence) for it in live]
        forced = [it.given[len(it.ids)] if len(it.ids) < len(it.given) else None for it in live]
        if all(token is None for token in forced):
            choices = self.sampler.choose_next(self.model, histories, None)
        else:
            choices = self.sampler.choose(self.model.logits([it.ids for it in histories]), histories, forced)
        for text, history, choice in zip(live, histories, choices, strict=True):
            if constraint:
                require_allowed(choice, constraint, history.ids)
            self._append(text, require_possible(choice, "generated", len(text.ids)))

    def _append(self, text: Continued, token: int, may_close: bool = True) -> None:
        """Asking a constraint whether it is complete takes a whole mask, so the middle of a beginning does not ask."""
        text.ids.append(token)
        constraint = self.settings.constraint if may_close else None
        stops, at_limit = token in self.sampler.stop_ids, len(text.ids) == self.settings.max_new_tokens
        ends = stops or (constraint is not None and constraint.after(text.ids).closed)
        text.text += text.writer.push(None if stops else token, last=ends or at_limit).text
        if ends or text.writer.stopped or self.is_enough(text.text):
            text.finish_reason = "stop"
        elif at_limit:
            text.finish_reason = "length"
