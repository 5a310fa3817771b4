"""The knobs as transformers, vLLM and llama.cpp spell them, and what each of those cannot express."""

import json
from collections.abc import Sequence
from typing import Any

from playground.decoding.records.sampling import Dialect
from playground.decoding.stages.stage import Stage
from playground.runs.requests.knobs import DEFAULT_ORDER, Knobs

_THEIR_ORDERS = {
    "transformers": "guidance logit_bias penalties no_repeat_ngram temperature top_k top_p min_p typical_p epsilon eta "
    "watermark",
    "vLLM": "logit_bias penalties temperature min_p top_k top_p",
    "llama.cpp": "logit_bias penalties dry top_n_sigma top_k typical_p top_p min_p xtc temperature mirostat",
}
ORDERS: dict[str, Sequence[str]] = {"default": DEFAULT_ORDER} | {it: _THEIR_ORDERS[it].split() for it in _THEIR_ORDERS}
"""Each library's stages, in its own order."""


def dialects(knobs: Knobs, stages: Sequence[Stage]) -> list[Dialect]:
    """`stages` are those that the knobs switch on, in running order. Each spells its own knobs."""
    spoken = []
    for library, write in (("transformers", _transformers), ("vLLM", _vllm), ("llama.cpp", _llama_cpp)):
        shared = [stage for stage in stages if stage.name in ORDERS[library]]
        arguments = {name: value for stage in shared for name, value in stage.spelling(library).items()}
        gaps = [gap for stage in shared for gap in stage.gaps(library)]
        gaps += [stage.lack(library) for stage in stages if stage.name not in ORDERS[library]]
        theirs = sorted(shared, key=lambda stage: ORDERS[library].index(stage.name))
        if library == "llama.cpp":
            if any(stage.name == "logit_bias" for stage in shared[1:]):
                gaps.append("Its logit bias always comes first.")
        elif [stage.name for stage in theirs] != [stage.name for stage in shared]:
            gaps.append(f"Its order is fixed: {', '.join(stage.label for stage in theirs)}.")
        spoken.append(Dialect(library, write(knobs, shared, arguments), list(dict.fromkeys(gaps))))
    return spoken


def _call(function: str, arguments: dict[str, Any]) -> str:
    return f"{function}({', '.join(f'{name}={value!r}' for name, value in arguments.items())})"


def _transformers(knobs: Knobs, stages: Sequence[Stage], arguments: dict[str, Any]) -> str:
    """A model's own generation config fills in whatever is left out, so the common knobs are always written."""
    if knobs.greedy:  # It warns of any knob for sampling.
        unused = ("temperature", "top_k", "top_p", "min_p", "typical_p", "epsilon_cutoff", "eta_cutoff")
        arguments = {"do_sample": False} | {name: arguments[name] for name in arguments if name not in unused}
    else:
        common = {name: getattr(knobs, name) for name in ("temperature", "top_k", "top_p")}
        arguments = {"do_sample": True} | common | arguments
    return _call("GenerationConfig", arguments | {"repetition_penalty": knobs.repetition_penalty})


def _vllm(knobs: Knobs, stages: Sequence[Stage], arguments: dict[str, Any]) -> str:
    return _call("SamplingParams", {"temperature": knobs.temperature} | arguments)


def _llama_cpp(knobs: Knobs, stages: Sequence[Stage], arguments: dict[str, Any]) -> str:
    """The fields of llama-server's /completion."""
    names = [stage.name for stage in stages if stage.name not in ("logit_bias", "mirostat")]
    return json.dumps({"samplers": ["typ_p" if name == "typical_p" else name for name in names]} | arguments)
