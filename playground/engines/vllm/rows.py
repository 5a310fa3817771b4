"""Two ways to get the logits that follow each prompt out of vLLM's `LLM`.

Both ask it for one token, and give float32, [prompts, vocabulary].
"""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from playground.engines.vllm import tap


class Prompt(NamedTuple):
    ids: tuple[int, ...]
    cache_salt: str
    """vLLM's prefix cache shares work only between prompts with the same salt."""


def through_tap(llm: Any, prompts: Sequence[Prompt]) -> np.ndarray | None:
    """The fast way: the rows stay arrays throughout. None if the tap did not catch them all."""
    llm.collective_rpc(tap.keep_rows)
    tickets = [output.outputs[0].token_ids[0] for output in one_token_each(llm, prompts)]
    return next((rows for rows in llm.collective_rpc(tap.take_rows, args=(tickets,)) if rows is not None), None)


def through_logprobs(llm: Any, prompts: Sequence[Prompt]) -> np.ndarray:
    """The plain way: vLLM sorts each row, and turns it into Python lists."""
    outputs = one_token_each(llm, prompts, logprobs=-1, flat_logprobs=True)
    logits = np.full((len(prompts), llm.model_config.get_vocab_size()), -np.inf, dtype=np.float32)
    for row, output in zip(logits, outputs, strict=True):
        flat = output.outputs[0].logprobs  # The sampled token, then every token by rank.
        row[np.asarray(flat.token_ids[:])] = flat.logprobs[:]
    return logits


def one_token_each(llm: Any, prompts: Sequence[Prompt], **wanted: Any) -> list[Any]:
    from vllm import SamplingParams

    greedy = SamplingParams(max_tokens=1, temperature=0, detokenize=False, **wanted)
    requests = [{"prompt_token_ids": list(ids), "cache_salt": salt} for ids, salt in prompts]
    return llm.generate(requests, greedy, use_tqdm=False)
