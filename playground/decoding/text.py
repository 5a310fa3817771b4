"""Reading a given text: the model's view of each of its tokens, and measures of the whole."""

import math
from collections.abc import Iterator, Sequence

from torch import Tensor

from playground.decoding.detokenize import Detokenizer
from playground.decoding.records.sampling import SampleStep
from playground.decoding.sample import require_possible
from playground.decoding.sampler import Sampler
from playground.decoding.stages.stage import History
from playground.protocols import Ids, LanguageModel, Tokenizer

CHUNK = 32


def rows_along(model: LanguageModel, prompt: Ids, tokens: Ids) -> Iterator[tuple[range, Tensor]]:
    """The logits that each of `tokens` was chosen from, a chunk of steps at a time: [steps, vocab]."""
    for start in range(0, len(tokens), CHUNK):
        steps = range(start, min(start + CHUNK, len(tokens)))
        yield steps, model.logits([[*prompt, *tokens[: steps[-1]]]], [len(steps)])


def read(
    model: LanguageModel,
    tokenizer: Tokenizer,
    prompt: Ids,
    tokens: Ids,
    sampler: Sampler,
    seed: int,
    taken_back: Ids = (),
) -> Iterator[SampleStep]:
    """Sampling with every token forced."""
    detokenizer = Detokenizer(tokenizer, prompt, taken_back)
    for steps, logits in rows_along(model, prompt, tokens):
        histories = [History([*prompt, *tokens[:step]], len(prompt), seed) for step in steps]
        for step, choice in zip(steps, sampler.choose(logits, histories, [tokens[s] for s in steps]), strict=True):
            last = step == len(tokens) - 1
            text = detokenizer.push(require_possible(choice, "text", step), whole=last)
            yield SampleStep(0, step, choice, text, "", "length" if last else None)


def perplexity(logprobs: Sequence[float]) -> float | None:
    """As unsure, on average, as a fair choice among this many tokens."""
    return math.exp(min(-math.fsum(logprobs) / len(logprobs), 700)) if logprobs else None


def distinct(ids: Ids, n: int) -> float | None:
    """The share of the text's n-grams that are not repeats."""
    grams = [tuple(ids[start : start + n]) for start in range(len(ids) - n + 1)]
    return len(set(grams)) / len(grams) if grams else None
