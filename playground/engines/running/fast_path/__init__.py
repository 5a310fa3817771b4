"""The CPU fast path. It is kept only if a trial finds it right and faster, and nothing else depends on it.

linear.py repacks any model's linear layers, fused.py runs the layers of the models in families.py with no Python
in between, and kernels.py and simd.py do the arithmetic, all in float32.
"""

import logging
from collections.abc import Callable
from time import perf_counter
from typing import TYPE_CHECKING

import torch
from torch import Tensor
from transformers import PreTrainedModel

from playground.engines.running.config import context_length
from playground.engines.running.prefix_cache import Batch
from playground.engines.sharing.cores import forward_pass
from playground.engines.sharing.heap import trim_heap
from playground.settings import settings

if TYPE_CHECKING:
    from playground.engines.running.fast_path.fused import FusedModel

_log = logging.getLogger(__name__)

SMALLEST_MODEL = 5_000_000  # parameters; below this, compiling costs more than it could save
_TRIAL_TOKENS = 16
_LONGEST_WINDOW_TRIED = 128  # tokens; going past a longer one would add seconds to every load
_TOLERANCE = 1e-3  # of the largest logit


def accelerate(model: PreTrainedModel, capacity: int | None) -> "FusedModel | None":
    """Speed up `model` in place, and return a faster pass still if there is one.

    A causal model keeps the keys and values of `capacity` tokens. A masked one, with None, keeps nothing.
    """
    plain = all(weight.device.type == "cpu" and weight.dtype == torch.float32 for weight in model.parameters())
    if settings().fast_path == "off" or not plain or model.num_parameters() < SMALLEST_MODEL:
        return None
    try:
        return _try(model, capacity)
    except Exception as error:
        _log.warning("Using stock torch for %s, not the CPU fast path: %s", model.config.model_type, error)
        return None


def _try(model: PreTrainedModel, capacity: int | None) -> "FusedModel | None":
    from playground.engines.running.fast_path import fused, linear  # Numba is slow to import, and may be missing

    def modules(batch: Batch) -> Tensor:
        ids = torch.from_numpy(batch.tokens)[None]
        return model(input_ids=ids, **{"decoder_input_ids": ids} if model.config.is_encoder_decoder else {}).logits[0]

    config = model.config.get_text_config()
    window = getattr(config, "sliding_window", None) or 0
    length = _TRIAL_TOKENS + (window if window <= _LONGEST_WINDOW_TRIED else 0)
    ids = [10 + place % 64 for place in range(min(length, context_length(model, default=length)))]
    texts = ids[:capacity], ids[: 1 if capacity else _TRIAL_TOKENS]
    check, typical = (Batch.alone(text, range(len(text))) for text in texts)
    expected, _ = _timed(modules, check)
    stock_seconds = min(_timed(modules, typical)[1] for _ in range(2))
    tied = linear.is_tied(model)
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
    if whole and tied:
        linear.tie(model)
    trim_heap()
    return whole


def _timed(forward: Callable[[Batch], Tensor], batch: Batch) -> tuple[Tensor, float]:
    with forward_pass(torch.device("cpu")):
        start = perf_counter()
        return forward(batch), perf_counter() - start
