"""A GGUF file as a `LanguageModel`. llama.cpp gives whole rows of logits, and everything after them stays ours."""

from collections.abc import Sequence
from itertools import accumulate
from pathlib import Path

import numpy as np
import torch
from torch import Tensor

from playground.engines import devices
from playground.engines.engine import TextEngine
from playground.engines.gguf.library import BATCH_TOKENS, Context, Failure, Model, Token, api
from playground.engines.gguf.sequences import Ask, Reading, Sequences, Text
from playground.engines.gguf.trial import Findings
from playground.engines.running.inputs import checked_rows
from playground.engines.sharing.cores import borrow_cores, forward_pass, share_cores
from playground.engines.sharing.pieces import tokens_per_cpu_pass
from playground.errors import PlaygroundError
from playground.protocols import Ids
from playground.settings import settings
from playground.visitors import LOCAL

_CPU = torch.device("cpu")
_MOST_SEQUENCES, _FEWEST_SEQUENCES = 256, 8  # the first is llama.cpp's own limit
_CACHE_STEP = 256  # llama.cpp rounds a cache up to a multiple of this many tokens


class LlamaEngine(TextEngine):
    def __init__(self, file: Path, found: Findings) -> None:
        model = Model(file, gpu=found.gpu)
        self.vocab_size, self.precision = model.vocab_size, model.precision
        # Nothing says how much room llama.cpp's GPU has, so the cache is no larger there.
        budget = devices.cache_budget("cpu")
        self._count = min(max(budget // 2 // max(found.state_bytes, 1), _FEWEST_SEQUENCES), _MOST_SEQUENCES)
        states = self._count * found.state_bytes
        tokens = devices.cache_tokens(max(budget - states, budget // 2), max(found.token_bytes, 1))
        self.token_capacity: int = max(tokens - tokens % _CACHE_STEP, _CACHE_STEP)
        self.cache_bytes = states + self.token_capacity * found.token_bytes
        self.context_length = min(api.llama_model_n_ctx_train(model.pointer) or 2048, self.token_capacity)
        on_cpu = tokens_per_cpu_pass(api.llama_model_n_params(model.pointer))
        self.pass_tokens = min(BATCH_TOKENS if found.gpu else on_cpu, BATCH_TOKENS, self.token_capacity)
        self._context = context = Context(model, self.token_capacity, self._count)
        self._sequences = Sequences(self._count, context.copy, context.remove, rewinds=not model.is_recurrent)

    def logits(
        self, sequences: Sequence[Ids], last: Sequence[int] | None = None, visitors: Sequence[str] | None = None
    ) -> Tensor:
        last, visitors = checked_rows(self, sequences, last), visitors or [LOCAL] * len(sequences)
        asks = [Ask(Text(who, tuple(ids)), rows) for ids, rows, who in zip(sequences, last, visitors, strict=True)]
        answers: dict[Ask, np.ndarray] = {}
        waiting = list(dict.fromkeys(asks))
        most = len(waiting)
        with forward_pass(_CPU):
            while waiting:
                if (found := self._pass(waiting[:most])) is None:
                    most = self._make_room(most)
                    continue
                answers |= found
                waiting = [ask for ask in waiting if ask not in found]
        if len(asks) == 1:
            return torch.from_numpy(answers[asks[0]])
        return torch.from_numpy(np.concatenate([self._no_rows(), *map(answers.__getitem__, asks)]))

    def cached(self, ids: Ids, visitor: str = LOCAL) -> int | None:
        # With fewer sequences than readers, each would lose its piece to the next one's, and none would ever finish.
        if self._count < settings().max_runs and self._sequences.is_crowded:
            return None
        return self._sequences.match(Text(visitor, tuple(ids)))[1]

    def forget(self) -> None:
        with forward_pass(_CPU):
            self._sequences.clear()

    def _pass(self, asks: Sequence[Ask]) -> dict[Ask, np.ndarray] | None:
        """The logits of the asks that can be read now. None if the cache cannot hold them together."""
        try:
            readings = self._sequences.plan(asks)
            if (rows := self._read(readings)) is None:
                return None
            self._sequences.keep(readings)
        except Failure:
            raise PlaygroundError("llama.cpp could not finish a pass. Try a shorter text or a smaller file.") from None
        finally:
            self._sequences.undo()  # nothing, after `keep`
        ends = accumulate(it.ask.rows for it in readings)
        return {it.ask: rows[end - it.ask.rows : end] for it, end in zip(readings, ends, strict=True)}

    def _read(self, readings: Sequence[Reading]) -> np.ndarray | None:  # [rows, vocab]
        tokens = [
            Token(ids[at], at, sequence, at >= len(ids) - rows)
            for ((_, ids), rows), sequence, start in readings
            for at in range(start, len(ids))
        ]
        parts, threads = [], borrow_cores()
        for start in range(0, len(tokens), self.pass_tokens):
            if start:
                share_cores()
            while (rows := self._context.decode(tokens[start : start + self.pass_tokens], threads)) is None:
                if not self._sequences.evict():
                    return None
            parts.append(rows)
        return parts[0] if len(parts) == 1 else np.concatenate([self._no_rows(), *parts])

    def _make_room(self, asks: int) -> int:
        """How many asks to try at once, now that so many did not fit. One text alone always does."""
        if asks == 1:
            raise PlaygroundError("llama.cpp's cache cannot hold this text. Try a shorter one.")
        return asks // 2

    def _no_rows(self) -> np.ndarray:
        return np.empty((0, self.vocab_size), np.float32)
