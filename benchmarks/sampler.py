"""One sampling step over 32 rows of Qwen3's vocabulary: the page's own path, recorded, against transformers."""

from typing import Any

import torch
from transformers import (
    LogitsProcessor,
    LogitsProcessorList,
    MinPLogitsWarper,
    TemperatureLogitsWarper,
    TopKLogitsWarper,
    TopPLogitsWarper,
)

from benchmarks.contest import Contest
from playground.decoding.sampler import Sampler
from playground.decoding.stages.min_p import MinP
from playground.decoding.stages.stage import History, Stage
from playground.decoding.stages.temperature import Temperature
from playground.decoding.stages.top_k import TopK
from playground.decoding.stages.top_p import TopP
from playground.engines.sharing.cores import use_threads

BATCH, VOCAB = 32, 151_936


def top_k() -> Contest:
    processors = [TemperatureLogitsWarper(0.8), TopKLogitsWarper(40), MinPLogitsWarper(0.05), TopPLogitsWarper(0.9)]
    return _contest([Temperature(0.8), TopK(40), MinP(0.05), TopP(0.9)], processors)


def top_p() -> Contest:
    return _contest([TopP(0.9)], [TopPLogitsWarper(0.9)])


def _contest(stages: list[Stage], processors: list[LogitsProcessor]) -> Contest:
    # From peaked rows, whose nucleus is a few tokens, to flat ones, where it is most of the vocabulary.
    spreads = torch.linspace(6, 1, BATCH)[:, None]
    logits: Any = torch.randn(BATCH, VOCAB, generator=torch.Generator().manual_seed(0)) * spreads
    sampler = Sampler(stages, str, frozenset({2}))
    chain = LogitsProcessorList(processors)
    histories = [History([1], 1, sequence=sequence) for sequence in range(BATCH)]
    ids: Any = torch.ones(BATCH, 1, dtype=torch.long)

    def ours() -> object:
        threads = use_threads(1)  # A run samples on one core, and leaves the others to the model.
        try:
            return sampler.choose(logits, histories)
        finally:
            use_threads(threads)

    return Contest(ours, lambda: torch.multinomial(chain(ids, logits).softmax(-1), 1))
