"""A transformers causal model as a `LanguageModel`."""

from collections.abc import Sequence
from typing import Protocol

import torch
from torch import Tensor
from transformers import PreTrainedModel

from playground.engines import devices
from playground.engines.engine import TextEngine
from playground.engines.running import fast_path, gpu_path, paged
from playground.engines.running.config import context_length, drop_unused_window
from playground.engines.running.inputs import checked_rows
from playground.engines.running.prefix_cache import Batch, PrefixCache
from playground.engines.running.stock import StockModel
from playground.engines.sharing.cores import for_callers, forward_pass
from playground.engines.sharing.pieces import slowdown, tokens_per_cpu_pass
from playground.protocols import Ids
from playground.settings import settings
from playground.visitors import LOCAL


class _Forward(Protocol):
    def __call__(self, batch: Batch) -> Tensor: ...

    def pools(self) -> list[Tensor]: ...


class CausalEngine(TextEngine):
    """It changes the model that it is given, so nothing else may use that model."""

    def __init__(self, model: PreTrainedModel, *, fixed_steps: bool | None = None) -> None:
        """`fixed_steps` asks for the GPU fast path, or not. Left out, a CUDA card has it unless the host says no."""
        drop_unused_window(model)
        config = model.eval().config.get_text_config()
        self._device = model.device
        self.vocab_size: int = config.vocab_size
        if fixed_steps is None:
            fixed_steps = self._device.type == "cuda" and settings().fast_path != "off"
        slots = cache_slots(model.device, paged.bytes_per_token(model))
        self.token_capacity: int = slots - 1 if fixed_steps else slots  # A fixed step keeps one for its padding.
        self.cache_bytes = slots * paged.bytes_per_token(model)
        self.context_length: int = min(context_length(model, default=2048), self.token_capacity)
        self.pass_tokens = tokens_per_pass(model)
        self._cache = PrefixCache(self.token_capacity)
        self._stock = None if paged.supports(model) else StockModel(model, self.token_capacity)
        self.batches = not self._stock
        fused = None if self._stock else fast_path.accelerate(model, self.token_capacity)
        self._forward: _Forward = fused or paged.PagedModel(model, slots)
        self._untried = fixed_steps and not self._stock

    def prepare(self) -> None:
        """Try the GPU fast path."""
        if self._untried and isinstance(self._forward, paged.PagedModel):
            with forward_pass(self._device):
                self._forward = gpu_path.accelerate(self._forward, self.context_length) or self._forward
        self._untried = False

    @property
    def has_fixed_steps(self) -> bool:
        return isinstance(self._forward, gpu_path.FixedModel)

    def logits(
        self, sequences: Sequence[Ids], last: Sequence[int] | None = None, visitors: Sequence[str] | None = None
    ) -> Tensor:
        last, visitors, parts = checked_rows(self, sequences, last), visitors or [LOCAL] * len(sequences), []
        self.prepare()
        while sequences:
            with forward_pass(self._device):
                logits, done = self._pass(sequences, last, visitors)
                parts.append(for_callers(logits))
            sequences, last, visitors = sequences[done:], last[done:], visitors[done:]
        return parts[0] if len(parts) == 1 else torch.cat(parts or [self._no_rows()])

    def cached(self, ids: Ids, visitor: str = LOCAL) -> int | None:
        return self._stock.cached(ids, visitor) if self._stock else len(self._cache.match(ids, visitor))

    def forget(self) -> None:
        with forward_pass(self._device):
            self._cache.clear()
            if self._stock:
                self._stock.clear()

    def claim_memory(self) -> None:
        for pool in self._forward.pools() if self._device.type == "cpu" else ():
            with forward_pass(self._device):
                pool.view(torch.uint8).view(-1)[::4096] |= 0  # writes to each page, and changes nothing

    def _pass(self, sequences: Sequence[Ids], last: Sequence[int], visitors: Sequence[str]) -> tuple[Tensor, int]:
        """The logits of as many sequences as the cache holds at once, and how many that is."""
        if self._stock:
            return self._stock(sequences[0], last[0], visitors[0]), 1
        try:
            batch = self._cache.plan(sequences, last, visitors)
            return self._forward(batch) if batch.spans else self._no_rows(), batch.sequences
        except BaseException:
            self._cache.undo()
            raise

    def _no_rows(self) -> Tensor:
        return torch.empty(0, self.vocab_size, dtype=torch.float32, device=self._device)


def cache_slots(device: torch.device, bytes_per_token: int) -> int:
    return devices.cache_tokens(devices.cache_budget(device.type), bytes_per_token)


def tokens_per_pass(model: PreTrainedModel) -> int:
    if model.device.type != "cpu":
        return 2048
    return tokens_per_cpu_pass(model.num_parameters() * slowdown(model.dtype))
