"""Whether the compiled loops can serve these rows. They are compiled and tried once, at their first use."""

import logging
import os
import threading
from functools import cache
from typing import Any

import numpy as np
import torch
from torch import Tensor

from playground.settings import variable

_log = logging.getLogger(__name__)
_trying = threading.Lock()


def is_wide(rows: Tensor) -> bool:
    """On a GPU, and on short rows, the obvious way is the fastest."""
    return rows.is_cpu and rows.shape[1] >= 4096


def loops_for(rows: Tensor) -> Any:
    """The module loops.py, or None where torch must do the work."""
    if not is_wide(rows) or rows.dtype != torch.float32 or os.getenv(variable("fast_path"), "").strip() == "off":
        return None
    with _trying:
        return _tried()


@cache
def _tried() -> Any:
    try:
        from playground.kernels import loops

        probs = np.array([[0.125, 0.5, 0.125, 0.25]], np.float32)
        logits = np.log(probs)
        if not (
            np.allclose(loops.summarise(logits, logits.max(-1)), [[logits.max(), 2, 1.75, 4, logits.min()]])
            and loops.inverse_cdf(probs, np.array([0.7]))[0].tolist() == [3]
            and loops.largest(logits, 2)[1].tolist() == [[1, 3]]
        ):
            raise ArithmeticError("a trial gave a wrong answer")
    except Exception as error:
        _log.warning("Sampling with torch, not on the CPU fast path: %s", error)
        return None
    return loops
