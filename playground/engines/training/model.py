"""A small transformer that predicts masked tokens. Every position sees every other."""

import torch
from torch import Tensor, nn

from playground.engines.training.folder import Shape
from playground.engines.training.tokens import MASK

BIAS_SCALE = 8  # makes the position bias learn that much faster


class Block(nn.Module):
    def __init__(self, shape: Shape) -> None:
        super().__init__()
        width, self.heads = shape.width, shape.heads
        self.queries_keys_values = nn.Sequential(nn.LayerNorm(width), nn.Linear(width, 3 * width))
        # Each head learns which positions matter to each other, such as those of one Sudoku column.
        self.position_bias = nn.Parameter(torch.zeros(shape.heads, shape.positions, shape.positions))
        self.attention_out = nn.Linear(width, width)
        self.feed_forward = nn.Sequential(
            nn.LayerNorm(width), nn.Linear(width, 4 * width), nn.ReLU(), nn.Linear(4 * width, width)
        )

    def forward(self, x: Tensor) -> Tensor:  # [lines, positions, width]
        q, k, v = self.queries_keys_values(x).unflatten(-1, (3, self.heads, -1)).permute(2, 0, 3, 1, 4)
        scores = q @ k.mT / q.shape[-1] ** 0.5 + BIAS_SCALE * self.position_bias  # [lines, heads, positions, positions]
        x = x + self.attention_out((scores.softmax(-1) @ v).transpose(1, 2).flatten(2))
        return x + self.feed_forward(x)


class Transformer(nn.Module):
    def __init__(self, shape: Shape) -> None:
        super().__init__()
        self.shape = shape
        self.token = nn.Embedding(shape.vocab, shape.width)
        self.position = nn.Parameter(torch.randn(shape.positions, shape.width))
        self.rate = nn.Linear(1, shape.width)
        self.blocks = nn.Sequential(*(Block(shape) for _ in range(shape.layers)))
        self.head = nn.Sequential(nn.LayerNorm(shape.width), nn.Linear(shape.width, shape.vocab))

    def forward(self, ids: Tensor, wanted: Tensor) -> Tensor:
        """`ids` is [lines, positions]. The logits are for the positions where `wanted` is true: [wanted, vocab]."""
        rate = (ids == MASK).mean(-1, dtype=self.position.dtype)
        x = self.token(ids) + self.position + self.rate(rate[:, None, None])
        return self.head(self.blocks(x)[wanted])
