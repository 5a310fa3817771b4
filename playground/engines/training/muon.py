"""Muon (Jordan et al. 2024), an optimizer for weight matrices. Here it learns in far fewer steps than Adam.

torch's own works in bfloat16, which most processors have to emulate.
"""

from collections.abc import Iterable
from typing import Any

import torch
from torch import Tensor

MOMENTUM = 0.95


class Muon(torch.optim.Optimizer):
    def __init__(self, matrices: Iterable[Tensor], lr: float) -> None:
        super().__init__(matrices, {"lr": lr})

    @torch.no_grad()
    def step(self, closure: Any = None) -> Any:
        (group,) = self.param_groups
        for matrix in group["params"]:
            average = self.state[matrix].setdefault("average", torch.zeros_like(matrix))
            average.lerp_(matrix.grad, 1 - MOMENTUM)
            rows, columns = matrix.shape
            direction = _orthogonal(matrix.grad.lerp(average, MOMENTUM))
            matrix -= group["lr"] * max(1, rows / columns) ** 0.5 * direction


def _orthogonal(x: Tensor) -> Tensor:
    """Newton-Schulz iteration. It brings each singular value near 1, so rare patterns learn as fast as common ones."""
    if x.shape[0] > x.shape[1]:
        return _orthogonal(x.T).T
    x = x / (x.norm() + 1e-7)
    for _ in range(5):
        square = x @ x.T
        x = 3.4445 * x + (2.0315 * square @ square - 4.775 * square) @ x
    return x
