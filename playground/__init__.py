"""See how a language model chooses its words: a request goes in, and a trace comes out.

What this module exports is the public Python interface. Each name is imported at its first use, so that
`import playground` needs neither torch nor Gradio.
"""

import importlib
from typing import TYPE_CHECKING, Any

from playground.runs.registry import KINDS as _KINDS

if TYPE_CHECKING:
    from playground.api import add_model, logits, remove_model, run, serve, stream
    from playground.decoding.stages.own import decoder, policy, stage
    from playground.errors import PlaygroundError
    from playground.files.responses.opening import from_response
    from playground.files.traces import load
    from playground.kernels import top_k_mask_logits, top_k_renorm_probs, top_p_renorm_probs
    from playground.runs.kinds.accuracy.request import AccuracyRequest
    from playground.runs.kinds.beam.request import BeamRequest
    from playground.runs.kinds.choose.request import ChooseRequest
    from playground.runs.kinds.compare.request import CompareRequest
    from playground.runs.kinds.decided.request import DecidedRequest
    from playground.runs.kinds.denoise.request import ContinueRequest, InfillRequest
    from playground.runs.kinds.detect.request import DetectRequest
    from playground.runs.kinds.distribution.request import DistributionRequest
    from playground.runs.kinds.prevent.request import PreventRequest
    from playground.runs.kinds.response.request import ResponseRequest
    from playground.runs.kinds.sample.request import SampleRequest
    from playground.runs.kinds.score.request import ScoreRequest
    from playground.runs.kinds.search.request import SearchRequest
    from playground.runs.kinds.speculate.request import SpeculateRequest
    from playground.runs.kinds.tally.request import TallyRequest
    from playground.runs.kinds.text.request import TextRequest
    from playground.runs.kinds.unloop.request import UnloopRequest
    from playground.runs.kinds.weigh.request import WeighRequest
    from playground.runs.trace import Trace

__all__ = [
    "AccuracyRequest",
    "BeamRequest",
    "ChooseRequest",
    "CompareRequest",
    "ContinueRequest",
    "DecidedRequest",
    "DetectRequest",
    "DistributionRequest",
    "InfillRequest",
    "PlaygroundError",
    "PreventRequest",
    "ResponseRequest",
    "SampleRequest",
    "ScoreRequest",
    "SearchRequest",
    "SpeculateRequest",
    "TallyRequest",
    "TextRequest",
    "Trace",
    "UnloopRequest",
    "WeighRequest",
    "add_model",
    "decoder",
    "from_response",
    "load",
    "logits",
    "policy",
    "remove_model",
    "run",
    "serve",
    "stage",
    "stream",
    "top_k_mask_logits",
    "top_k_renorm_probs",
    "top_p_renorm_probs",
]

_HOMES = {
    "add_model": "api",
    "remove_model": "api",
    "serve": "api",
    "logits": "api",
    "decoder": "decoding.stages.own",
    "policy": "decoding.stages.own",
    "stage": "decoding.stages.own",
    "run": "api",
    "stream": "api",
    "from_response": "files.responses.opening",
    "load": "files.traces",
    "Trace": "runs.trace",
    "PlaygroundError": "errors",
}


def __getattr__(name: str) -> Any:
    if name not in __all__:
        raise AttributeError(f"module 'playground' has no attribute {name!r}")
    if name.endswith("Request"):
        return _KINDS[name.removesuffix("Request").lower()].request
    home = _HOMES.get(name, "kernels")
    return getattr(importlib.import_module(f"playground.{home}"), name)


def __dir__() -> list[str]:
    return sorted(__all__)
