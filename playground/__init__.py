"""See how a language model chooses its words: a request goes in, and a trace comes out.

What this module exports is the public Python interface. Each name is imported at its first use, so that
`import playground` needs neither torch nor Gradio.
"""

import importlib
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from playground.api import run, stream
    from playground.errors import PlaygroundError
    from playground.requests import (
        BeamRequest,
        CompareRequest,
        ContinueRequest,
        DistributionRequest,
        InfillRequest,
        SampleRequest,
        ScoreRequest,
        TextRequest,
    )
    from playground.sampling.kernels import top_k_mask_logits, top_k_renorm_probs, top_p_renorm_probs
    from playground.storage import load
    from playground.trace import Trace

__all__ = [
    "BeamRequest",
    "CompareRequest",
    "ContinueRequest",
    "DistributionRequest",
    "InfillRequest",
    "PlaygroundError",
    "SampleRequest",
    "ScoreRequest",
    "TextRequest",
    "Trace",
    "load",
    "run",
    "stream",
    "top_k_mask_logits",
    "top_k_renorm_probs",
    "top_p_renorm_probs",
]

_HOMES = {"run": "api", "stream": "api", "load": "storage", "Trace": "trace", "PlaygroundError": "errors"}


def __getattr__(name: str) -> Any:
    if name not in __all__:
        raise AttributeError(f"module 'playground' has no attribute {name!r}")
    home = _HOMES.get(name, "requests" if name.endswith("Request") else "sampling.kernels")
    return getattr(importlib.import_module(f"playground.{home}"), name)


def __dir__() -> list[str]:
    return sorted(__all__)
