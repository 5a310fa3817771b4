"""Linear layers whose weights are laid out in the order in which the kernel reads them."""

import math
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn
from transformers.pytorch_utils import Conv1D

from playground.engines.running.fast_path import kernels
from playground.engines.running.fast_path.kernels import LINEAR, STEP, Step
from playground.engines.running.fast_path.simd import FULL, HALVED, LANES, PANEL
from playground.engines.sharing.cores import borrow_cores
from playground.engines.sharing.heap import trim_heap

_NO_ATTENTION = (np.empty((0, 0, 0, 0), np.float32), np.empty(0, np.int64), np.empty((0, 3), np.int64), 0)


class PackedLinear(nn.Module):
    """Stands in for `nn.Linear`. Weights that bfloat16 holds exactly are kept in it, and read twice as fast."""

    def __init__(self, weight: Tensor, bias: Tensor | None, space: np.ndarray) -> None:
        super().__init__()
        self.out_features, self.in_features = weight.shape
        self.width = self.out_features + -self.out_features % PANEL
        padding = self.width - self.out_features
        bits: np.ndarray = weight.numpy().view(np.uint32)
        bits = np.pad(bits, ((0, padding), (0, 0))) if padding else bits
        self.halved = not np.bitwise_or.reduce(bits, axis=None) & 0xFFFF
        if self.halved:  # a word holds two outputs' weights, a register apart
            pairs = bits.reshape(-1, 2, LANES, self.in_features)
            bits = pairs[:, 0] >> 16 | pairs[:, 1]
        panels = bits.reshape(self.width // PANEL, -1, self.in_features).transpose(0, 2, 1)
        self.panels = space[: panels.size].reshape(panels.shape)  # [panels, inputs, words]
        self.panels[:] = panels
        self._bias = None if bias is None else nn.functional.pad(bias.detach(), (0, padding))
        self._alone = np.array([self.step(0, 0)], STEP)

    @property
    def weight(self) -> Tensor:
        return self.rows(np.arange(self.out_features))

    @property
    def bias(self) -> Tensor | None:
        return None if self._bias is None else self._bias[: self.out_features]

    def rows(self, outputs: np.ndarray) -> Tensor:
        """Those rows of the weight, as it was given."""
        panel, column = np.divmod(outputs, PANEL)
        bits = self.panels[panel, :, column % self.panels.shape[2]]
        if self.halved:
            bits = np.where(column[..., None] < LANES, bits << 16, bits & 0xFFFF0000)
        return torch.from_numpy(np.ascontiguousarray(bits).view(np.float32))

    def step(self, source: int, target: int, *, add: bool = False, barrier: bool = True) -> Step:
        weights, bias = self.panels.ctypes.data, 0 if self._bias is None else self._bias.data_ptr()
        form = HALVED if self.halved else FULL
        return Step(LINEAR, source, target, self.width, weights, bias, self.in_features, form, add, barrier=barrier)

    def forward(self, x: Tensor) -> Tensor:
        if x.dtype != torch.float32 or x.shape[-1] != self.in_features:  # the kernel checks nothing
            raise TypeError(f"Expected float32 rows of {self.in_features}, not {x.dtype} rows of {x.shape[-1]}.")
        rows = np.ascontiguousarray(x.detach().numpy()).reshape(-1, self.in_features)
        out = aligned(len(rows), self.width)
        kernels.run(self._alone, rows, out, *_NO_ATTENTION, borrow_cores())
        kept = np.ascontiguousarray(out[:, : self.out_features])
        return torch.from_numpy(kept.reshape(*x.shape[:-1], self.out_features))


class _WithoutWeight(nn.Sequential):
    """T5 looks at the weight of each `wo` layer in every pass, to learn its dtype. That would unpack it every time."""

    weight = None


class TiedEmbedding(nn.Module):
    """Looks tokens up in the packed output layer, whose weights it shared. A copy would be a third of the model."""

    def __init__(self, head: PackedLinear) -> None:
        super().__init__()
        self._rows = head.rows

    def forward(self, tokens: Tensor) -> Tensor:
        return self._rows(tokens.numpy())


def aligned(*shape: int) -> np.ndarray:
    """Floats that start at a cache line. NumPy asks for huge pages for a large array, which torch does not."""
    spare = np.empty(math.prod(shape) + 16, np.float32)
    start = -spare.ctypes.data % 64 // 4
    return spare[start : start + len(spare) - 16].reshape(shape)


def pack(model: nn.Module) -> None:
    """Replace the linear layers one by one, so that two copies of the model never exist."""
    sizes = {name: layer.weight.shape for name, layer in model.named_modules() if type(layer) in (nn.Linear, Conv1D)}
    space = aligned(sum((a + PANEL) * (b + PANEL) for a, b in sizes.values())).view(np.uint32)
    for done, name in enumerate(sizes):
        if done % 16 == 0:  # or the peak is the old weights and the new together
            trim_heap()
        layer: Any = model.get_submodule(name)
        weight = layer.weight.detach()
        packed = PackedLinear(weight.T if isinstance(layer, Conv1D) else weight, layer.bias, space)
        model.set_submodule(name, _WithoutWeight(packed) if name.endswith("ReluDense.wo") else packed)
        space = space[packed.panels.size :]
    for weight in model.parameters():  # any one of them would keep the whole checkpoint mapped into memory
        weight.data = weight.data.clone()


def is_tied(model: Any) -> bool:
    """Whether a model that is not packed yet has one table of weights for its embedding and its output layer."""
    table, head = model.get_input_embeddings(), model.get_output_embeddings()
    return type(table) is nn.Embedding and type(head) is nn.Linear and torch.equal(table.weight, head.weight)


def tie(model: Any) -> None:
    """Drop the embedding table of a tied model, since the packed output layer holds the same weights."""
    model.set_input_embeddings(TiedEmbedding(model.get_output_embeddings()))


def unpack(model: nn.Module) -> None:
    for name in [name for name, layer in model.named_modules() if isinstance(layer, PackedLinear)]:
        packed: Any = model.get_submodule(name)
        layer = nn.Linear(packed.in_features, packed.out_features, bias=False, device="meta")
        layer.weight = nn.Parameter(packed.weight, requires_grad=False)
        if packed.bias is not None:
            layer.bias = nn.Parameter(packed.bias, requires_grad=False)
        model.set_submodule(name, layer)


def compile_kernels() -> None:
    """A few seconds the first time on a machine. After that, Numba reads them from its cache."""
    kernels.run(np.empty(0, STEP), aligned(1, 1), aligned(1, 1), *_NO_ATTENTION, threads=1)
