"""Copies between the host and a GPU that do not make the host wait. On a CPU they are plain copies, or none."""

from collections.abc import Callable, Mapping, Sequence

import numpy as np
import torch
from torch import Tensor


def padded(rows: Sequence[Mapping[int, float]], width: int = 1) -> Tensor:
    """Tokens and their amounts as one array, [2, rows, at least `width`], so that they go up in one copy.

    A short row repeats its first entry, so writing all its entries does no harm. An empty row's amounts are NaN.
    """
    table = np.empty((2, len(rows), max([width, *map(len, rows)])))
    for row, amounts in enumerate(rows):
        table[0, row], table[1, row] = next(iter(amounts.items()), (0, np.nan))
        table[0, row, : len(amounts)], table[1, row, : len(amounts)] = list(amounts), list(amounts.values())
    return torch.from_numpy(table)


def upload(values: Tensor, device: torch.device) -> Tensor:
    """From ordinary memory, CUDA would first wait for all the work before the copy. From pinned memory it need not."""
    if device.type == "cuda" and values.is_cpu:
        return values.pin_memory().to(device, non_blocking=True)
    return values.to(device)


def upload_into(target: Tensor, values: Tensor) -> None:
    """Overwrite the start of `target`."""
    target[: len(values)].copy_(values.pin_memory() if target.is_cuda else values, non_blocking=target.is_cuda)


def download(values: Tensor) -> Callable[[], Tensor]:
    """Start a copy to the host. The function returned waits for that copy, and not for any later work."""
    if not values.is_cuda:
        return values.cpu
    copy, arrived = values.to("cpu", non_blocking=True), torch.cuda.Event()
    arrived.record()

    def wait() -> Tensor:
        arrived.synchronize()
        return copy

    return wait
