"""The second half of an encoder-decoder model: forward passes whose keys and values lie in the prefix cache's slots."""

import inspect
from collections import defaultdict
from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np
import torch
from torch import Tensor
from transformers import DynamicCache, EncoderDecoderCache, PreTrainedModel
from transformers.cache_utils import DynamicLayer
from transformers.modeling_outputs import BaseModelOutput

from playground.engines.running.encoder import Encoded
from playground.engines.running.prefix_cache import Batch, Span
from playground.engines.sharing.pieces import in_pieces

_MOST_GATHERED = 2048  # tokens whose keys and values one pass copies out of the pool


def bytes_per_token(model: PreTrainedModel) -> int:
    config = model.config.get_text_config(decoder=True)
    layers = getattr(config, "num_decoder_layers", None) or config.num_hidden_layers
    width = config.num_attention_heads * config.d_kv if hasattr(config, "d_kv") else config.hidden_size
    return 2 * layers * width * model.dtype.itemsize


class Decoder:
    def __init__(self, model: PreTrainedModel, capacity: int, start_id: int) -> None:
        self._model, self._device, self._capacity, self._start_id = model, model.device, capacity, start_id
        self._cache_argument = "cache" if "cache" in inspect.signature(model.forward).parameters else "past_key_values"
        self._pool: Tensor | None = None  # [layers, keys and values, slots, heads, head width]

    def __call__(self, batch: Batch, source: Encoded) -> Tensor:  # [wanted rows, vocab]
        tokens = np.where(batch.positions == 0, self._start_id, batch.tokens)
        found: dict[int, Tensor] = {}
        wanted = set(batch.wanted.tolist())
        for spans in _alike(batch.spans):
            rows = np.stack([np.arange(span.start, span.start + span.count) for span in spans])
            with in_pieces(self._device, len(tokens)):
                logits = self._forward(tokens[rows], np.stack([span.slots for span in spans]), source)
            found |= {row: it for row, it in zip(rows.ravel().tolist(), logits, strict=True) if row in wanted}
        return torch.stack([found[row] for row in batch.wanted.tolist()]).float() if found else logits[:0].float()

    def _forward(self, tokens: np.ndarray, slots: np.ndarray, source: Encoded) -> Tensor:  # [texts, new or all tokens]
        texts, new = tokens.shape
        earlier, fresh = torch.from_numpy(slots).to(self._device).split([slots.shape[1] - new, new], dim=1)
        own = _cache(self._pool[:, :, earlier].transpose(3, 4) if self._pool is not None and earlier.numel() else ())
        cross = _cache([each.expand(texts, -1, -1, -1) for each in pair] for pair in source.keys_and_values)
        logits = self._model(
            encoder_outputs=BaseModelOutput(source.hidden.expand(texts, -1, -1)),
            decoder_input_ids=torch.from_numpy(tokens).to(self._device),
            use_cache=True,
            **{self._cache_argument: EncoderDecoderCache(own, cross)},
        ).logits
        if not source.keys_and_values:
            source.keys_and_values = [(keys[:1].clone(), values[:1].clone()) for keys, values in _contents(cross)]
        added = torch.stack([each[:, :, -new:].to(self._device) for pair in _contents(own) for each in pair])
        added = added.unflatten(0, (-1, 2)).transpose(3, 4)  # [layers, 2, texts, new, heads, head width]
        if self._pool is None:
            self._pool = added.new_empty(len(added), 2, self._capacity, *added.shape[-2:])
        self._pool[:, :, fresh] = added
        return logits.flatten(0, 1)


def _alike(spans: list[Span]) -> Iterator[list[Span]]:
    """Spans of one start and length, which need no padding. Early ones come first, since later ones attend to them."""
    groups = defaultdict[tuple[int, int], list[Span]](list)
    for span in spans:
        groups[len(span.slots) - span.count, len(span.slots)].append(span)
    for (_, length), group in sorted(groups.items()):
        size = max(_MOST_GATHERED // length, 1)
        yield from (group[start : start + size] for start in range(0, len(group), size))


def _cache(layers: Iterable[Any]) -> DynamicCache:
    """A cache that holds these keys and values, each [texts, heads, tokens, head width]. Its constructor would copy."""
    cache = DynamicCache()
    for keys, values in layers:
        layer = DynamicLayer()
        layer.lazy_initialization(keys, values)
        layer.keys, layer.values = keys, values
        cache.layers.append(layer)
    return cache


def _contents(cache: Any) -> list[tuple[Tensor, Tensor]]:
    return [(layer.keys, layer.values) for layer in cache.layers]
