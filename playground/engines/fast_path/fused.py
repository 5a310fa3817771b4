"""All of a model's layers as one list of steps, so that a forward pass leaves Python once, not two thousand times."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import accumulate
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from playground.engines.cores import borrow_cores
from playground.engines.fast_path import kernels
from playground.engines.fast_path.kernels import ATTEND, LAYER_NORM, RMS_NORM, ROTATE, STEP, STORE, Step
from playground.engines.fast_path.linear import PackedLinear, aligned
from playground.engines.fast_path.simd import PANEL
from playground.engines.prefix_cache import Batch

_ACTIVATIONS = {"silu": kernels.SILU, "gelu": kernels.GELU, "gelu_new": kernels.GELU_TANH}
_ALL = 2**40


@dataclass(frozen=True)
class _Block:
    """One pre-norm transformer layer. The families differ in little but what they call its parts."""

    attention_norm: nn.Module
    qkv: list[PackedLinear]
    attention_out: PackedLinear
    mlp_norm: nn.Module
    mlp_in: list[PackedLinear]  # the gate first, if there is one
    mlp_out: PackedLinear
    activation: str
    scale: float
    rotation: int | None = 0  # which of the model's tables of angles
    head_norms: tuple[nn.Module, ...] = ()
    before: int = _ALL
    after: int = 0


class _Llama:
    def __init__(self, model: Any) -> None:
        self.model, self.body = model, model.base_model

    def blocks(self) -> Iterator[_Block]:
        for layer in self.body.layers:
            attention, mlp = layer.self_attn, layer.mlp
            window = getattr(attention, "sliding_window", getattr(self.model.config, "sliding_window", None))
            yield _Block(
                *(layer.input_layernorm, [attention.q_proj, attention.k_proj, attention.v_proj], attention.o_proj),
                *(layer.post_attention_layernorm, [mlp.gate_proj, mlp.up_proj], mlp.down_proj),
                activation=self.model.config.hidden_act,
                scale=attention.scaling,
                head_norms=(attention.q_norm, attention.k_norm) if hasattr(attention, "q_norm") else (),
                before=window - 1 if window else _ALL,
            )

    def embed(self, tokens: Tensor, positions: Tensor) -> list[Tensor]:
        """The tokens' vectors, then the cosines and sines of each table of angles."""
        x = self.body.embed_tokens(tokens)
        return [x, *self.body.rotary_emb(x, positions)]

    def head(self, x: Tensor) -> Tensor:
        return self.model.lm_head(self.body.norm(x))


class _GPT2(_Llama):
    def blocks(self) -> Iterator[_Block]:
        for layer in self.body.h:
            yield _Block(
                *(layer.ln_1, [layer.attn.c_attn], layer.attn.c_proj, layer.ln_2, [layer.mlp.c_fc], layer.mlp.c_proj),
                activation=self.model.config.activation_function,
                scale=layer.attn.scaling,
                rotation=None,
            )

    def embed(self, tokens: Tensor, positions: Tensor) -> list[Tensor]:
        return [self.body.wte(tokens) + self.body.wpe(positions)]

    def head(self, x: Tensor) -> Tensor:
        return self.model.lm_head(self.body.ln_f(x))


class _ModernBert(_Llama):
    def blocks(self) -> Iterator[_Block]:
        for layer in self.body.layers:
            reach = layer.attn.sliding_window - 1 if layer.attn.sliding_window else _ALL
            yield _Block(
                *(layer.attn_norm, [layer.attn.Wqkv], layer.attn.Wo, layer.mlp_norm, [layer.mlp.Wi], layer.mlp.Wo),
                activation=self.model.config.hidden_activation,
                scale=layer.attn.head_dim**-0.5,
                rotation=self._kinds().index(layer.attention_type),
                before=reach,
                after=reach,
            )

    def embed(self, tokens: Tensor, positions: Tensor) -> list[Tensor]:
        x = self.body.embeddings(input_ids=tokens)
        return [x, *(table for kind in self._kinds() for table in self.body.rotary_emb(x, positions, kind))]

    def head(self, x: Tensor) -> Tensor:
        return self.model.decoder(self.model.head(self.body.final_norm(x)))

    def _kinds(self) -> list[str]:
        return sorted(set(self.model.config.layer_types))


_FAMILIES = {
    "llama": _Llama,
    "mistral": _Llama,
    "qwen2": _Llama,
    "qwen3": _Llama,
    "gpt2": _GPT2,
    "modernbert": _ModernBert,
}


def supports(model: Any) -> bool:
    """Whether the packed model is one that the steps can express."""
    if model.config.model_type not in _FAMILIES or not type(model).__module__.startswith("transformers."):
        return False
    blocks = list(_FAMILIES[model.config.model_type](model).blocks())
    first = blocks[0]
    head_size = first.attention_out.in_features // model.config.num_attention_heads
    widths = (head_size, first.mlp_out.in_features, first.mlp_out.out_features)
    return first.activation in _ACTIVATIONS and not any(width % PANEL for width in widths)


class FusedModel:
    """Does what `PagedModel` does, for a model whose linear layers are packed. It keeps `capacity` tokens' keys."""

    def __init__(self, model: Any, capacity: int) -> None:
        self._family = _FAMILIES[model.config.model_type](model)
        blocks = list(self._family.blocks())
        first = blocks[0]
        hidden, queries = first.attention_out.out_features, first.attention_out.in_features
        keys = (sum(layer.out_features for layer in first.qkv) - queries) // 2
        size = queries // model.config.num_attention_heads
        inner = sum(layer.out_features for layer in first.mlp_in)

        # A token's row: its vector, two tables of angles, and room for what a layer works out.
        _, angles, normed, q, k, v, mixed, up, end = accumulate(
            [0, hidden, 4 * size, hidden, queries, keys, keys, queries, inner]
        )
        self._hidden, self._group, self._columns = hidden, queries // keys, end + -end % 32 + 16
        self._remembers = not first.after
        steps: list[Step] = []
        for index, block in enumerate(blocks):
            layer = index if self._remembers else 0
            skips_norm = isinstance(block.attention_norm, nn.Identity)
            steps += [] if skips_norm else [_norm(block.attention_norm, 0, normed, hidden)]
            steps += _side_by_side(block.qkv, 0 if skips_norm else normed, q)
            steps += [
                _norm(norm, at, at, n) for norm, at, n in zip(block.head_norms, (q, k), (queries, keys), strict=False)
            ]
            if block.rotation is not None:
                steps.append(Step(ROTATE, angles + 2 * size * block.rotation, q, v - q, depth=size))
            width = block.mlp_out.in_features
            gated = inner > width
            steps += [
                Step(STORE, k, depth=size, layer=layer),
                Step(
                    ATTEND,
                    q,
                    mixed,
                    depth=size,
                    layer=layer,
                    before=block.before,
                    after=block.after,
                    constant=block.scale,
                ),
                block.attention_out.step(mixed, 0, add=True),
                _norm(block.mlp_norm, 0, normed, hidden),
                *_side_by_side(block.mlp_in, normed, up),
                Step(_ACTIVATIONS[block.activation], up, up + width, width, combine=gated),
                block.mlp_out.step(up + width if gated else up, 0, add=True),
            ]
        self._steps = np.array(steps, STEP)
        self._pools = aligned(len(blocks) if self._remembers else 1, keys // size, capacity, 2 * size)

    def __call__(self, batch: Batch) -> Tensor:  # [wanted, vocab]
        threads = borrow_cores()
        inputs = self._family.embed(torch.from_numpy(batch.tokens[None]), torch.from_numpy(batch.positions[None]))
        embedded = np.concatenate([part.numpy()[0] for part in inputs], axis=1)
        rows = aligned(len(embedded), self._columns)
        rows[:, : embedded.shape[1]] = embedded
        ends = accumulate(len(span.slots) for span in batch.spans)
        places = [
            (end - len(span.slots), own, end)
            for span, end in zip(batch.spans, ends, strict=True)
            for own in range(end - span.count, end)
        ]
        slots = np.concatenate([span.slots for span in batch.spans])
        kernels.run(self._steps, rows, rows, self._pools, slots, np.array(places, np.int64), self._group, threads)
        return self._family.head(torch.from_numpy(rows[batch.wanted, : self._hidden]))


def _norm(norm: Any, source: int, target: int, width: int) -> Step:
    kind, epsilon = (LAYER_NORM, norm.eps) if isinstance(norm, nn.LayerNorm) else (RMS_NORM, norm.variance_epsilon)
    bias = 0 if getattr(norm, "bias", None) is None else norm.bias.data_ptr()
    return Step(kind, source, target, width, norm.weight.data_ptr(), bias, len(norm.weight), constant=epsilon)


def _side_by_side(layers: list[PackedLinear], source: int, target: int) -> Iterator[Step]:
    for layer in layers:
        yield layer.step(source, target, barrier=layer is layers[-1])
        target += layer.width
