"""Count what the host asks of a card in one step, with and without the fast path. It needs Triton, and no card."""

import threading
from collections import Counter
from collections.abc import Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from typing import Any
from unittest.mock import patch

import torch
from torch import Tensor
from transformers import AutoConfig, AutoModelForCausalLM

from benchmarks.gpu.setup import QWEN3, knobs_of
from benchmarks.gpu.stand_in import DEVICE, StandInCard
from playground.decoding.gpu.sampler import GpuSampler
from playground.decoding.gpu.steps import Steps
from playground.decoding.sampler import Sampler
from playground.decoding.stages.stage import History
from playground.engines.engine import TextEngine
from playground.engines.running.causal import CausalEngine
from playground.engines.sharing.batcher import Batcher
from playground.protocols import Ids
from playground.runs.service.rows import CachedModel

COLUMNS = ("operations", "uploads", "waits", "sorts", "in graphs")


def count_step(visitors: int, *, fast: bool, family: str = "qwen3", sizes: Mapping[str, Any] = QWEN3) -> Counter[str]:
    """From the start of one pass over all the visitors' texts to the start of the next, through the real batcher."""
    card, shared, arrived = StandInCard(), Steps(DEVICE), threading.Barrier(visitors)
    with DEVICE:
        model = AutoModelForCausalLM.from_config(AutoConfig.for_model(family, **sizes), dtype=torch.bfloat16)

    def visit(visitor: int) -> None:
        alone = Sampler(knobs_of(visitor), str)
        sampler = GpuSampler(alone, shared) if fast else alone
        with card.watching(), batcher.admit(0, threading.Event()) as admitted:
            arrived.wait()
            for length in range(2, 7):
                history = History([visitor + 3] * length)
                sampler.choose_next(CachedModel(admitted, "stand-in", recall=False), [history], None)

    # The stand-in is slow, and the batcher must not give up waiting for a visitor.
    with card.running_graphs_and_kernels(), patch("playground.engines.sharing.batcher._PATIENCE_SECONDS", 60):
        batcher = _Watched(engine := _Noting(CausalEngine(model, fixed_steps=fast), card), card)
        with closing(batcher), ThreadPoolExecutor(visitors) as threads:
            list(threads.map(visit, range(visitors)))
    passes = zip(engine.passes, engine.passes[1:], strict=False)
    return [after - before for (rows, before), (next_rows, after) in passes if rows == next_rows == visitors][-1]


class _Noting(TextEngine):
    """Notes the counts at the start of each pass."""

    def __init__(self, engine: CausalEngine, card: StandInCard) -> None:
        self._engine, self._card = engine, card
        self.vocab_size, self.context_length = engine.vocab_size, engine.context_length
        self.passes: list[tuple[int, Counter[str]]] = []

    def logits(
        self, sequences: Sequence[Ids], last: Sequence[int] | None = None, visitors: Sequence[str] | None = None
    ) -> Tensor:
        self.passes.append((len(sequences), self._card.counts.copy()))
        return self._engine.logits(sequences, last, visitors)


class _Watched(Batcher):
    def __init__(self, engine: _Noting, card: StandInCard) -> None:
        self._card = card
        super().__init__(engine)

    def _serve(self) -> None:
        with self._card.watching():
            super()._serve()


def main() -> None:
    print(f"| A step of | Path | {' | '.join(map(str.capitalize, COLUMNS))} |\n|{'---|' * (2 + len(COLUMNS))}")
    for visitors in (1, 30):
        for path in ("plain", "fast"):
            counts = count_step(visitors, fast=path == "fast")
            print(f"| {visitors} | {path} | {' | '.join(f'{counts[column]:,}' for column in COLUMNS)} |", flush=True)


if __name__ == "__main__":
    main()
