"""A model of Llama's kind in ten launches a layer, where transformers makes over fifty."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn.functional import linear

from playground.engines.running.config import layer_window
from playground.engines.running.gpu_path.places import Operations, Places

_FAMILIES = ("llama", "mistral", "qwen2", "qwen3")


def supports(model: Any) -> bool:
    if model.config.model_type not in _FAMILIES or model.config.hidden_act != "silu":
        return False
    return all(type(layer) is nn.Linear for name, layer in model.named_modules() if name.endswith("_proj"))


class Llama:
    def __init__(self, model: Any, pools: dict[int, Tensor], operations: Operations) -> None:
        self._model, self._pools, self._operations = model, pools, operations
        self._layers = []
        for layer in model.model.layers:
            to_qkv = _as_one([layer.self_attn.q_proj, layer.self_attn.k_proj, layer.self_attn.v_proj])
            self._layers.append((layer, to_qkv, _as_one([layer.mlp.gate_proj, layer.mlp.up_proj])))

    def __call__(self, tokens: Tensor, places: Places, wanted: Tensor) -> Tensor:  # [wanted, vocab]
        body, do = self._model.model, self._operations
        x, update = body.embed_tokens(tokens), None
        cosines, sines = body.rotary_emb(x, places.positions[None])
        for index, (layer, to_qkv, to_gates_and_inputs) in enumerate(self._layers):
            attention, pool = layer.self_attn, self._pools[index]
            norms = (attention.q_norm, attention.k_norm) if hasattr(attention, "q_norm") else ()
            qkv = to_qkv(do.add_and_norm(x, update, layer.input_layernorm)).unflatten(1, (-1, attention.head_dim))
            queries = do.rotate_and_store(qkv, (cosines[0], sines[0]), norms, pool, places.slots)
            window = layer_window(attention)
            update = attention.o_proj(do.attend(queries, pool, places, attention.scaling, window).flatten(1))
            normed = do.add_and_norm(x, update, layer.post_attention_layernorm)
            update = layer.mlp.down_proj(do.gate(to_gates_and_inputs(normed)))
        return self._model.lm_head(do.add_and_norm(x, update, body.norm)[wanted])


def _as_one(layers: Sequence[nn.Linear]) -> Callable[[Tensor], Tensor]:
    """Layers that read the same input, as one product. They keep their weights as views, so nothing is held twice."""
    joined = {}
    for name in ("weight", "bias") if layers[0].bias is not None else ("weight",):
        joined[name] = torch.cat([getattr(layer, name) for layer in layers])
        for layer, part in zip(layers, joined[name].split([layer.out_features for layer in layers]), strict=True):
            setattr(layer, name, nn.Parameter(part, requires_grad=False))
    return partial(linear, **joined)
