"""Lists the likeliest tokens at each place of a text, from before any knob."""

import math
from collections import deque
from collections.abc import Iterator, Sequence

from torch import Tensor

from playground.decoding.detokenize import Detokenizer
from playground.decoding.records.logprobs import Logprobs
from playground.decoding.text import rows_along
from playground.protocols import Ids, LanguageModel, Tokenizer

Top = dict[int, float]
"""The log-probabilities of the likeliest tokens, best first."""


def likeliest(logprobs: Tensor, rivals: int) -> list[Top]:
    values, ids = logprobs.topk(min(rivals, logprobs.shape[-1]))  # [rows, rivals]
    rows = map(zip, ids.tolist(), values.tolist())
    return [{token: logprob for token, logprob in row if logprob > -math.inf} for row in rows]


class NotingModel:
    """A model that notes the likeliest tokens of each row that it gives, in order."""

    def __init__(self, model: LanguageModel, rivals: int) -> None:
        self._model, self._rivals = model, rivals
        self.vocab_size, self.context_length = model.vocab_size, model.context_length
        self.tops = deque[Top]()

    def logits(self, sequences: Sequence[Ids], last: Sequence[int] | None = None) -> Tensor:
        logits = self._model.logits(sequences, last)
        self.tops += likeliest(logits.log_softmax(-1), self._rivals)
        return logits


class Speller:
    """Spells the tokens of one text in turn, and finds where each begins. `offset` is where `prompt` ends."""

    def __init__(self, tokenizer: Tokenizer, prompt: Ids = (), offset: int = 0) -> None:
        self._label, self._detokenizer, self._end = tokenizer.label, Detokenizer(tokenizer, prompt), offset

    def __call__(self, token: int, logprob: float | None, top: Top) -> Logprobs:
        label, added, start = self._label(token), self._detokenizer.push(token), self._end
        self._end += len(added)
        if added.endswith(label):  # Broken bytes before it may have been held back until now.
            start = self._end - len(label)
        unseen = " " if label == f" {added}" else ""  # Some tokenizers drop the space before a text's first word.
        rivals = [(self._label(rival).removeprefix(unseen), value) for rival, value in top.items()]
        return Logprobs(label.removeprefix(unseen), top.get(token, logprob), rivals, start)


def prompt_logprobs(
    model: LanguageModel, tokenizer: Tokenizer, opening: Ids, tokens: Ids, rivals: int
) -> Iterator[Logprobs]:
    """One entry for each of `tokens`. The model reads `opening` first, but it is no part of the text."""
    if not tokens:
        return
    spell, (first, *rest) = Speller(tokenizer), tokens
    yield spell(first, None, {})
    for steps, logits in rows_along(model, [*opening, first], rest):
        logprobs, given = logits.log_softmax(-1), [rest[step] for step in steps]
        own = logprobs[range(len(given)), given].tolist()
        yield from map(spell, given, own, likeliest(logprobs, rivals))
