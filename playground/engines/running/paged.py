"""A transformers model, run on a batch whose keys and values lie in the slots of one pool.

The model sees one long row of new tokens with their positions. Only attention needs to know which token belongs to
which text, and transformers lets us supply that function.
"""

from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.functional import scaled_dot_product_attention
from transformers import AttentionInterface, PreTrainedModel

from playground.engines.running.config import rescales_positions
from playground.engines.running.prefix_cache import Batch, Span
from playground.engines.sharing.pieces import in_pieces
from playground.kernels.transfers import upload

# In these families tokens meet only in attention, and the attention function is told of any sliding window.
FAMILIES = {"gpt2", "llama", "mistral", "qwen2", "qwen3", "gemma3_text", "gemma4_text"}
_ATTENTION = "playground_slots"

Attend = Callable[[Tensor, Tensor, float, int | None], Tensor]
"""Takes the queries, a pool, the scale and the window. Queries and result are [tokens, heads, head size]."""


def supports(model: PreTrainedModel) -> bool:
    config = model.config.get_text_config()
    two_way = getattr(config, "use_bidirectional_attention", None) in (True, "all")
    stock = type(model).__module__.startswith("transformers.")
    return stock and config.model_type in FAMILIES and not rescales_positions(model) and not two_way


def bytes_per_token(model: PreTrainedModel) -> int:
    config = model.config.get_text_config()
    keys = [layer.out_features for name, layer in model.get_decoder().named_modules() if name.endswith(".k_proj")]
    width = sum(keys) or getattr(config, "num_hidden_layers", 1) * getattr(config, "hidden_size", 1024)
    return 2 * width * model.dtype.itemsize


class PagedModel:
    def __init__(self, model: PreTrainedModel, capacity: int) -> None:
        self.model, self.capacity = model, capacity
        self.layer_pools: dict[int, Tensor] = {}  # [2, slots, kv heads, head size], on that layer's device

    def __call__(self, batch: Batch) -> Tensor:  # [wanted, vocab]
        device = self.model.device
        flash = self.model.config.get_text_config()._attn_implementation == "flash_attention_2"
        tokens, positions = _send(batch.tokens, device), _send(batch.positions, device)
        any_shape = _BatchAttention(batch, flash)
        attention = SlotAttention(self, any_shape.slots_on, any_shape.attend)
        with in_pieces(device, len(batch.tokens)):
            return self.run(tokens, positions, torch.from_numpy(batch.wanted), attention).float()

    def run(self, tokens: Tensor, positions: Tensor, wanted: Tensor, attention: "SlotAttention") -> Tensor:
        config = self.model.config.get_text_config()
        loaded_with = config._attn_implementation
        config._attn_implementation = _ATTENTION
        try:
            output = self.model(
                input_ids=tokens[None],
                position_ids=positions[None],
                logits_to_keep=wanted,
                use_cache=False,
                slot_attention=attention,
            )
        finally:
            config._attn_implementation = loaded_with
        return output.logits[0]

    def pools(self) -> list[Tensor]:
        return list(self.layer_pools.values())


@dataclass
class SlotAttention:
    """Attention for one forward pass: each layer stores its new keys and values, and then reads from its pool."""

    paged: PagedModel
    slots_on: Callable[[torch.device], Tensor]
    """Where each token's key and value go."""
    attend: Attend
    _written: list[tuple[Tensor, Tensor]] = field(default_factory=list)

    def __call__(
        self, layer: int, query: Tensor, key: Tensor, value: Tensor, scale: float, window: int | None
    ) -> Tensor:
        return self.attend(query[0].transpose(0, 1), self._store(layer, key, value), scale, window)[None]

    def _store(self, layer: int, key: Tensor, value: Tensor) -> Tensor:
        for earlier, pool in self._written:
            if earlier is key:  # Gemma 4's upper layers read a lower layer's keys
                return pool
        if layer not in (pools := self.paged.layer_pools):
            pools[layer] = key.new_empty(2, self.paged.capacity, key.shape[1], key.shape[3])
        pool = pools[layer].index_copy_(1, self.slots_on(key.device), torch.cat((key, value)).transpose(1, 2))
        self._written.append((key, pool))
        return pool


@dataclass(frozen=True)
class _Group:
    """Spans of one length whose texts are about as long, so that little is padding."""

    rows: Tensor  # [spans, queries]
    slots: Tensor  # [spans, keys]
    visible: Tensor  # [spans, 1, queries, keys]


class _BatchAttention:
    """For a batch of any shape. Index tensors are built once, and shared by the layers."""

    def __init__(self, batch: Batch, flash: bool) -> None:
        self._batch, self._flash = batch, flash
        self._slots: dict[torch.device, Tensor] = {}
        self._groups: dict[tuple[torch.device, int | None], list[_Group]] = {}
        self._ragged: dict[torch.device, list[Tensor]] = {}

    def slots_on(self, device: torch.device) -> Tensor:
        if device not in self._slots:
            self._slots[device] = _send(self._batch.slots, device)
        return self._slots[device]

    def attend(self, query: Tensor, pool: Tensor, scale: float, window: int | None) -> Tensor:
        attend = self._flash_attention if self._flash and query.shape[-1] <= 256 else self._sdpa
        return attend(query, pool, scale, window)

    def _sdpa(self, query: Tensor, pool: Tensor, scale: float, window: int | None) -> Tensor:
        if (query.device, window) not in self._groups:
            self._groups[query.device, window] = _group(self._batch.spans, window, query.device)
        mixed = query.new_empty(query.shape)
        for group in self._groups[query.device, window]:
            keys, values = pool.index_select(1, group.slots.flatten()).unflatten(1, group.slots.shape).transpose(2, 3)
            queries = query[group.rows].transpose(1, 2)  # [spans, heads, queries, head size]
            # Heads that share a key head are laid end to end as further queries, so that no key is repeated.
            folded = queries.reshape(*keys.shape[:2], -1, keys.shape[3])
            visible = group.visible.repeat(1, 1, queries.shape[1] // keys.shape[1], 1)
            result = scaled_dot_product_attention(folded, keys, values, visible, scale=scale)
            mixed[group.rows] = result.reshape(queries.shape).transpose(1, 2)
        return mixed

    def _flash_attention(self, query: Tensor, pool: Tensor, scale: float, window: int | None) -> Tensor:
        from flash_attn import flash_attn_varlen_func

        spans = self._batch.spans
        counts, lengths = [span.count for span in spans], [len(span.slots) for span in spans]
        if query.device not in self._ragged:
            ends = [np.cumsum([0, *sizes], dtype=np.int32) for sizes in (counts, lengths)]
            tables = np.concatenate([span.slots for span in spans])
            self._ragged[query.device] = [_send(array, query.device) for array in (tables, *ends)]
        slots, query_ends, key_ends = self._ragged[query.device]
        keys, values = pool.index_select(1, slots)
        return flash_attn_varlen_func(
            *(query, keys, values, query_ends, key_ends, max(counts), max(lengths)),
            softmax_scale=scale,
            causal=True,  # aligned at the last token, as a span is
            window_size=(window - 1, 0) if window else (-1, -1),
        )


def _group(spans: list[Span], window: int | None, device: torch.device) -> list[_Group]:
    alike: dict[tuple[int, int], list[tuple[int, np.ndarray]]] = defaultdict(list)
    for span in spans:
        seen = span.slots[-(window + span.count - 1) :] if window else span.slots
        alike[span.count, max(len(seen), 128).bit_length()].append((span.start, seen))
    groups = []
    for (count, _), members in alike.items():
        width = max(len(seen) for _, seen in members)
        # Padding repeats the text's own slot: another's may hold NaN, which no mask would hide.
        slots = np.stack([seen[np.minimum(np.arange(width), len(seen) - 1)] for _, seen in members])
        own = np.array([len(seen) - count for _, seen in members])[:, None] + np.arange(count)
        distance = own[:, None, :, None] - np.arange(width)
        visible = (distance >= 0) & (distance < (window or width))
        rows = np.array([start for start, _ in members])[:, None] + np.arange(count)
        groups.append(_Group(_send(rows, device), _send(slots, device), _send(visible, device)))
    return groups


def _send(array: np.ndarray, device: torch.device) -> Tensor:
    return upload(torch.from_numpy(array), device)


def _attend(
    module: nn.Module, query: Tensor, key: Tensor, value: Tensor, attention_mask: None, **options: Any
) -> tuple[Tensor, None]:
    scale, window = options.get("scaling"), options.get("sliding_window")
    return options["slot_attention"](module.layer_idx, query, key, value, scale, window), None


AttentionInterface.register(_ATTENTION, _attend)
