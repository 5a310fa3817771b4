"""The CPU fast path. It is kept only if a trial finds it right and faster, and nothing else depends on it.

linear.py repacks any model's linear layers, fused.py runs a familiar model's layers without Python in between,
and kernels.py and simd.py do the arithmetic, all in float32.
"""

import logging
from collections.abc import Callable
from time import perf_counter

import torch
from torch import Tensor
from transformers import PreTrainedModel

from playground.engines.cores import forward_pass
from playground.engines.prefix_cache import Batch
from playground.settings import settings

_log = logging.getLogger(__name__)

SMALLEST_MODEL = 5_000_000  # parameters; below this, compiling costs more than it could save
_TRIAL_TOKENS = 16
_TOLERANCE = 1e-3  # of the largest logit

Forward = Callable[[Batch], Tensor]


def accelerate(model: PreTrainedModel, capacity: int, typical_tokens: int) -> Forward | None:
    """Speed up `model` in place. Returns a faster pass still, with slots for `capacity` tokens, if there is one."""
    plain = all(weight.device.type == "cpu" and weight.dtype == torch.float32 for weight in model.parameters())
    if settings().fast_path == "off" or not plain or model.num_parameters() < SMALLEST_MODEL:
        return None
    try:
        return _try(model, capacity, typical_tokens)
    except Exception as error:
        _log.warning("Using stock torch for %s, not the CPU fast path: %s", model.config.model_type, error)
        return None


def _try(model: PreTrainedModel, capacity: int, typical_tokens: int) -> Forward | None:
    from playground.engines.fast_path import fused, linear  # Numba is slow to import, and may be missing

    def modules(batch: Batch) -> Tensor:
        return model(input_ids=torch.from_numpy(batch.tokens)[None]).logits[0]

    ids = range(10, 10 + min(_TRIAL_TOKENS, capacity))
    check, typical = (Batch.alone(text, range(len(text))) for text in (ids, ids[:typical_tokens]))
    expected, _ = _timed(modules, check)
    stock_seconds = min(_timed(modules, typical)[1] for _ in range(2))
    try:
        linear.pack(model)
        whole = fused.FusedModel(model, capacity) if fused.supports(model) else None
        linear.compile_kernels()  # before taking a turn at the cores, which other models may be using
        found, _ = _timed(whole or modules, check)
        if not (found - expected).abs().max() <= _TOLERANCE * expected.abs().max():
            raise ArithmeticError("its logits differ")
        if not any(_timed(whole or modules, typical)[1] < stock_seconds for _ in range(8)):
            raise TimeoutError("it is slower on this machine")
    except BaseException:
        linear.unpack(model)
        raise
    linear.trim_heap()
    return whole


def _timed(forward: Forward, batch: Batch) -> tuple[Tensor, float]:
    with forward_pass(torch.device("cpu")):
        start = perf_counter()
        return forward(batch), perf_counter() - start
