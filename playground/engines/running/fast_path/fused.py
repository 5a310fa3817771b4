"""All of a model's layers as one list of steps, so that a forward pass leaves Python once, not two thousand times."""

from collections.abc import Callable, Iterator
from itertools import accumulate, product
from math import ceil
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from playground.engines.running.fast_path import kernels
from playground.engines.running.fast_path.families import FAMILIES, Block
from playground.engines.running.fast_path.kernels import ATTEND, LAYER_NORM, LINEAR, RMS_NORM, ROTATE, STEP, STORE, Step
from playground.engines.running.fast_path.linear import PackedLinear, aligned
from playground.engines.running.fast_path.simd import PANEL
from playground.engines.running.prefix_cache import Batch
from playground.engines.sharing.cores import borrow_cores, share_cores
from playground.engines.sharing.scheduler import ATTENTION_TOKENS

_ACTIVATIONS = {"silu": kernels.SILU, "gelu": kernels.GELU, "gelu_new": kernels.GELU_TANH}

PIECE_ROWS = 96
"""A pass of more tokens than this is done in pieces, with a pause between them."""
PIECE_PRODUCTS = 5 * 10**9
"""So is a pass of more multiplications than this, which take about a twentieth of a second."""
_FEWEST_ROWS = 6  # a pass of fewer is hardly quicker, since it reads all the weights anyway


def supports(model: Any) -> bool:
    """Whether the packed model is one that the steps can express."""
    if model.config.model_type not in FAMILIES or not type(model).__module__.startswith("transformers."):
        return False
    blocks = list(FAMILIES[model.config.model_type](model).blocks())
    first = blocks[0]
    head_size = first.attention_out.in_features // model.config.num_attention_heads
    widths = (head_size, first.mlp_out.in_features, first.mlp_out.out_features)
    return first.activation in _ACTIVATIONS and not any(width % PANEL for width in widths)


class _Row:
    """The columns of a token's row: its vector, two tables of angles, then room for what a layer works out."""

    def __init__(self, block: Block, heads: int) -> None:
        self.hidden, queries = block.attention_out.out_features, block.attention_out.in_features
        keys = (sum(layer.width for layer in block.qkv) - queries) // 2
        self.head_size, self.group, self.key_heads = queries // heads, queries // keys, heads * keys // queries
        widths = self.hidden, 4 * self.head_size, self.hidden, queries, keys, keys, queries
        self.angles, self.normed, self.q, self.k, self.v, self.mixed, self.up = accumulate(widths)
        end = self.up + sum(layer.width for layer in block.mlp_in)
        self.width = end + -end % 32 + 16  # an odd number of cache lines, so that rows do not evict each other


def _layer(block: Block, at: _Row, pool: int) -> Iterator[Step]:
    """x += attention(norm(x)), then x += mlp(norm(x)), where x starts at column 0."""
    if isinstance(block.attention_norm, nn.Identity):
        yield from _side_by_side(block.qkv, 0, at.q)
    else:
        yield _norm(block.attention_norm, 0, at.normed, at.hidden)
        yield from _side_by_side(block.qkv, at.normed, at.q)
    for norm, start, end in zip(block.head_norms, (at.q, at.k), (at.k, at.v), strict=False):
        yield _norm(norm, start, start, end - start)
    size, before, after = at.head_size, block.before, block.after
    if block.rotation is not None:
        yield Step(ROTATE, at.angles + 2 * size * block.rotation, at.q, at.v - at.q, depth=size)
    yield Step(STORE, at.k, depth=size, layer=pool)
    yield Step(ATTEND, at.q, at.mixed, depth=size, layer=pool, before=before, after=after, constant=block.scale)
    yield block.attention_out.step(at.mixed, 0, add=True)

    inner = block.mlp_out.in_features
    gated = sum(layer.width for layer in block.mlp_in) > inner
    yield _norm(block.mlp_norm, 0, at.normed, at.hidden)
    yield from _side_by_side(block.mlp_in, at.normed, at.up)
    yield Step(_ACTIVATIONS[block.activation], at.up, at.up + inner, inner, combine=gated)
    yield block.mlp_out.step(at.up + inner if gated else at.up, 0, add=True)


class FusedModel:
    """Does what `PagedModel` does, for a packed model. With no `capacity`, a pass keeps no keys and values."""

    def __init__(self, model: Any, capacity: int | None) -> None:
        self._family = FAMILIES[model.config.model_type](model)
        blocks = list(self._family.blocks())
        self._row = _Row(blocks[0], model.config.num_attention_heads)
        layers = (_layer(block, self._row, index if capacity else 0) for index, block in enumerate(blocks))
        self._steps = np.array([step for layer in layers for step in layer], STEP)
        self._pools = self._new_pools(len(blocks), capacity) if capacity else None
        self._weights = int((self._steps["width"] * self._steps["depth"])[self._steps["kind"] == LINEAR].sum())

    def __call__(self, batch: Batch, pause: Callable[[float], None] = lambda done: share_cores()) -> Tensor:
        """The logits: [wanted, vocab]. Between the pieces of a long pass, `pause` is told the share that is done."""
        threads = borrow_cores()
        inputs = self._family.embed(torch.from_numpy(batch.tokens[None]), torch.from_numpy(batch.positions[None]))
        embedded = np.concatenate([part.numpy()[0] for part in inputs], axis=1)
        rows = aligned(len(embedded), self._row.width)
        rows[:, : embedded.shape[1]] = embedded
        pools = self._new_pools(1, len(rows)) if self._pools is None else self._pools
        slots, places = _texts(batch)
        pieces = list(product(self._stages(batch), range(0, len(rows), PIECE_ROWS)))
        for done, (steps, top) in enumerate(pieces):
            if done:
                pause(done / len(pieces))
            some = slice(top, top + PIECE_ROWS)
            kernels.run(steps, rows[some], rows[some], pools, slots, places[some], self._row.group, threads)
        return self._family.head(torch.from_numpy(rows[batch.wanted, : self._row.hidden]))

    def pools(self) -> list[Tensor]:
        return [] if self._pools is None else list(torch.from_numpy(self._pools))

    def _stages(self, batch: Batch) -> list[np.ndarray]:
        """Stretches of steps. All rows go through one, `PIECE_ROWS` at a time, before any starts the next."""
        rows = len(batch.tokens)
        if self._pools is None and rows > PIECE_ROWS:
            # These tokens also see later ones. So all keys must be stored before any is attended to, and attended to
            # before the next layer's take their place.
            [attending] = np.nonzero(self._steps["kind"] == ATTEND)
            return np.split(self._steps, sorted([*attending, *attending + 1]))
        products_a_row = self._weights * (1 + int(batch.positions.sum()) / rows / ATTENTION_TOKENS)
        count = ceil(products_a_row * min(max(rows, _FEWEST_ROWS), PIECE_ROWS) / PIECE_PRODUCTS)
        return np.array_split(self._steps, count) if count > 1 else [self._steps]

    def _new_pools(self, layers: int, slots: int) -> np.ndarray:
        return aligned(layers, self._row.key_heads, slots, 2 * self._row.head_size)


def _texts(batch: Batch) -> tuple[np.ndarray, np.ndarray]:
    """The spans' slots end to end, and for each token where its text starts, where it is, and where its text ends."""
    ends = accumulate(len(span.slots) for span in batch.spans)
    places = [
        (end - len(span.slots), own, end)
        for span, end in zip(batch.spans, ends, strict=True)
        for own in range(end - span.count, end)
    ]
    return np.concatenate([span.slots for span in batch.spans]), np.array(places, np.int64)


def _norm(norm: Any, source: int, target: int, width: int) -> Step:
    kind, epsilon = (LAYER_NORM, norm.eps) if isinstance(norm, nn.LayerNorm) else (RMS_NORM, norm.variance_epsilon)
    bias = 0 if getattr(norm, "bias", None) is None else norm.bias.data_ptr()
    return Step(kind, source, target, width, norm.weight.data_ptr(), bias, len(norm.weight), constant=epsilon)


def _side_by_side(layers: list[PackedLinear], source: int, target: int) -> Iterator[Step]:
    for layer in layers:
        yield layer.step(source, target, barrier=layer is layers[-1])
        target += layer.width
