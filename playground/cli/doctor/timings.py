"""Each back end's kernels, timed beside the usual way of doing the same with a sort."""

import math
import statistics
import time
from collections.abc import Callable, Sequence

import torch
from torch import Tensor

from playground.kernels import dispatch
from playground.kernels.arguments import checked
from playground.kernels.backend import Kernel

BATCH, VOCAB = 32, 151_936
AIM = 5
SETTINGS: dict[Kernel, float] = {"top_k_mask_logits": 40, "top_k_renorm_probs": 40, "top_p_renorm_probs": 0.9}


def compare(kernel: Kernel, backends: Sequence[str], device: torch.device) -> str:
    """The times include checking the arguments, as a caller's would."""
    rows = (torch.randn(BATCH, VOCAB, generator=torch.Generator().manual_seed(0)) * 3).to(device)
    rows, setting = rows if kernel == "top_k_mask_logits" else rows.softmax(-1), SETTINGS[kernel]
    baseline = _milliseconds(lambda: by_sorting(kernel, rows, setting), device)
    findings = [f"sort {baseline:.3g} ms"]
    for name in backends:
        if device.type == "cpu" and name != "torch":
            continue  # An interpreter's time means nothing.
        function = getattr(dispatch.load(name), kernel)
        ours = _milliseconds(lambda: function(*checked(kernel, rows, setting)), device)  # noqa: B023
        findings.append(f"{name} {ours:.3g} ms ({baseline / ours:.1f}x)")
    return ", ".join(findings)


def by_sorting(kernel: Kernel, rows: Tensor, setting: float) -> Tensor:
    ranked = rows.sort(descending=True).values
    if kernel == "top_p_renorm_probs":
        floor = ranked.gather(1, (ranked.cumsum(-1) < setting).sum(-1, keepdim=True).clamp(max=rows.shape[1] - 1))
    else:
        floor = ranked[:, int(setting) - 1, None]
    if kernel == "top_k_mask_logits":
        return rows.masked_fill(rows < floor, -math.inf)
    kept = rows.masked_fill(rows < floor, 0)
    return kept / kept.sum(-1, keepdim=True)


def _milliseconds(work: Callable[[], Tensor], device: torch.device) -> float:
    """The median, after one call that may compile."""
    times = []
    for _ in range(4 if device.type == "cpu" else 51):
        start = time.perf_counter()
        work()
        torch.get_device_module(device).synchronize()
        times.append(time.perf_counter() - start)
    return 1000 * statistics.median(times[1:])
