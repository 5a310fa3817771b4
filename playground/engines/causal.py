"""A transformers causal model as a `LanguageModel`."""

from collections.abc import Sequence

import torch
from torch import Tensor
from transformers import PreTrainedModel

from playground.engines import fast_path, paged
from playground.engines.cores import for_callers, forward_pass
from playground.engines.inputs import checked_rows
from playground.engines.prefix_cache import PrefixCache
from playground.engines.stock import StockModel
from playground.protocols import Ids
from playground.settings import settings

_DEFAULT_CACHE_MB = {"cpu": 768, "mps": 1024, "cuda": 4096}
_MOST_DEFAULT_TOKENS = 65_536


class CausalEngine:
    """Synchronous, and for one caller at a time: a `Batcher` shares it among many. It takes the model over."""

    def __init__(self, model: PreTrainedModel) -> None:
        config = model.eval().config.get_text_config()
        self._device, on_cpu = model.device, model.device.type == "cpu"
        self.vocab_size: int = config.vocab_size
        self.token_capacity = _token_capacity(model)
        self.cache_bytes = self.token_capacity * paged.bytes_per_token(model)
        self.context_length: int = min(getattr(config, "max_position_embeddings", None) or 2048, self.token_capacity)
        # About a fifth of a second's work: the longest that one run's prompt should hold up the others.
        self.pass_tokens = min(max(35 * 10**9 // model.num_parameters(), 32), 512) if on_cpu else 2048
        self._cache = PrefixCache(self.token_capacity)
        self._stock = None if paged.supports(model) else StockModel(model, self.token_capacity)
        fused = None if self._stock else fast_path.accelerate(model, self.token_capacity)
        self._forward = fused or paged.PagedModel(model, self.token_capacity)

    def logits(self, sequences: Sequence[Ids], last: Sequence[int] | None = None) -> Tensor:
        """See `LanguageModel`. A `last` of 0 only reads that sequence into the cache."""
        last, parts = checked_rows(self, sequences, last), []
        while sequences:
            with forward_pass(self._device):
                logits, done = (self._stock(sequences[0], last[0]), 1) if self._stock else self._pass(sequences, last)
                parts.append(for_callers(logits))
            sequences, last = sequences[done:], last[done:]
        return parts[0] if len(parts) == 1 else torch.cat(parts or [self._no_rows()])

    def cached(self, ids: Ids) -> int | None:
        """How many of the first tokens need no reading. None if this model cannot read a text in pieces."""
        return None if self._stock else len(self._cache.match(ids))

    def forget(self) -> None:
        with forward_pass(self._device):
            self._cache.clear()
            if self._stock:
                self._stock.clear()

    def claim_memory(self) -> None:
        """Take the cache's whole budget from the system now, so that a server's memory does not creep up to it."""
        for pool in self._forward.pools() if self._device.type == "cpu" else ():
            with forward_pass(self._device):
                pool.view(torch.uint8).view(-1)[::4096] |= 0  # writes to each page, and changes nothing

    def _pass(self, sequences: Sequence[Ids], last: Sequence[int]) -> tuple[Tensor, int]:
        """The logits of as many sequences as the cache holds at once, and how many that is."""
        try:
            batch = self._cache.plan(sequences, last)
            return self._forward(batch) if batch.spans else self._no_rows(), batch.sequences
        except BaseException:
            self._cache.undo()
            raise

    def _no_rows(self) -> Tensor:
        return torch.empty(0, self.vocab_size, dtype=torch.float32, device=self._device)


def _token_capacity(model: PreTrainedModel) -> int:
    chosen = settings().kv_cache_mb
    tokens = (chosen or _DEFAULT_CACHE_MB.get(model.device.type, 1024)) * 2**20 // paged.bytes_per_token(model)
    return max(tokens if chosen else min(tokens, _MOST_DEFAULT_TOKENS), 1)
