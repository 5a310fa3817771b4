"""Copies between the host and a GPU that do not make the host wait. On a CPU they are plain copies, or none."""

from collections.abc import Callable

import torch
from torch import Tensor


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
