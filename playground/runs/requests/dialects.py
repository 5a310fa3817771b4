"""The knobs as transformers, vLLM and llama.cpp spell them, and what each of those cannot express."""

import json
from collections.abc import Iterator, Sequence
from typing import Any

from playground.decoding.records.sampling import Dialect
from playground.decoding.stages.constraint import Constrain
from playground.decoding.stages.knob import knobs_of
from playground.decoding.stages.repeats import SparesStops
from playground.decoding.stages.stage import Stage
from playground.runs.requests.knobs import DEFAULT_ORDER, Knobs

_THEIR_ORDERS = {
    "transformers": "guidance logit_bias penalties no_repeat_ngram temperature top_k top_p min_p typical_p epsilon eta "
    "watermark",
    "vLLM": "logit_bias penalties temperature min_p top_k top_p",
    "llama.cpp": "logit_bias penalties dry top_n_sigma top_k typical_p top_p min_p xtc temperature mirostat",
}
ORDERS: dict[str, Sequence[str]] = {"default": DEFAULT_ORDER} | {it: _THEIR_ORDERS[it].split() for it in _THEIR_ORDERS}
"""Each library's stages, in its own order. It lacks any stage that is not listed."""

ALMOST_ZERO = 1e-9
"""Cuts as 0 does, for a library that refuses 0."""
ADDITIVE = ("frequency_penalty", "presence_penalty")
STOP_IS_PENALISED = "Its penalties do not spare the stop token."


def dialects(knobs: Knobs, stages: Sequence[Stage]) -> list[Dialect]:
    """`stages` are those that the knobs switch on, in running order."""
    transformers, vllm, llama_cpp = ([it for it in stages if it.name in ORDERS[name]] for name in _THEIR_ORDERS)
    spoken = [_transformers(knobs, transformers), _vllm(knobs, vllm), _llama_cpp(knobs, llama_cpp)]
    for it in spoken:
        it.gaps += [_lack(it.library, stage) for stage in stages if stage.name not in ORDERS[it.library]]
    return spoken


def _transformers(knobs: Knobs, stages: Sequence[Stage]) -> Dialect:
    """Its top_k is 50 unless it is given, and a model's own generation config fills in whatever is left out."""
    on, gaps = {stage.name for stage in stages}, list(_fixed_order("transformers", stages))
    arguments: dict[str, Any] = {"do_sample": not knobs.greedy}
    if not knobs.greedy:  # It warns of any knob for sampling that greedy does not use.
        arguments |= _values(knobs, "temperature", "top_k", "top_p")
        arguments |= _changed(knobs, "min_p", "epsilon_cutoff", "eta_cutoff")
        if "typical_p" in on:
            arguments["typical_p"] = knobs.typical_p or ALMOST_ZERO
    arguments |= _values(knobs, "repetition_penalty") | _changed(knobs, "no_repeat_ngram_size", "guidance_scale")
    if "logit_bias" in on:
        arguments["sequence_bias"] = {(token,): amount for token, amount in knobs.logit_bias.items()}
    if "watermark" in on:
        config = {"greenlist_ratio": knobs.watermark_fraction, "bias": knobs.watermark_bias}
        arguments["watermarking_config"] = config | {"hashing_key": knobs.watermark_key}
        gaps.append("On a GPU it draws other green lists than ours, which are always the CPU's.")
    if "guidance" in on and knobs.negative_prompt:
        gaps.append("Pass the negative prompt's tokens to generate, as negative_prompt_ids.")
    lacking = _changed(knobs, *ADDITIVE, *(("amateur_model", "plausibility") if "guidance" in on else ()))
    gaps += [f"It has no {name.replace('_', ' ')}." for name in lacking]
    if knobs.penalty_scope == "output" and (knobs.repetition_penalty != 1 or knobs.no_repeat_ngram_size):
        gaps.append("It always counts repeats of the prompt too.")
    if "penalties" in on and not knobs.penalize_stop:
        gaps.append(STOP_IS_PENALISED)
    return Dialect("transformers", _call("GenerationConfig", arguments), gaps)


def _vllm(knobs: Knobs, stages: Sequence[Stage]) -> Dialect:
    """A value that it would refuse is moved to the nearest one that it takes."""
    gaps = list(_fixed_order("vLLM", stages))
    arguments = _values(knobs, "temperature") | _changed(knobs, "top_k", "min_p", "repetition_penalty", *ADDITIVE)
    arguments |= _changed(knobs, "logit_bias")
    if knobs.top_p < 1:
        arguments["top_p"] = knobs.top_p or ALMOST_ZERO
    for name in ("temperature", *ADDITIVE):
        if abs(arguments.get(name, 0)) > 2:
            arguments[name] = 2.0 if arguments[name] > 0 else -2.0
            gaps.append(f"Its {name} cannot go beyond {arguments[name]:g}.")
    if knobs.greedy:
        arguments["temperature"] = 0.0
    elif knobs.temperature < 0.01:
        gaps.append("It raises a temperature under 0.01 to 0.01.")
    if knobs.penalty_scope == "output" and knobs.repetition_penalty != 1:
        gaps.append("Its repetition penalty counts the prompt.")
    if knobs.penalty_scope == "all" and _changed(knobs, *ADDITIVE):
        gaps.append("Its frequency and presence penalties count the output only.")
    if _changed(knobs, "repetition_penalty", *ADDITIVE) and not knobs.penalize_stop:
        gaps.append(STOP_IS_PENALISED)
    return Dialect("vLLM", _call("SamplingParams", arguments), gaps)


def _llama_cpp(knobs: Knobs, stages: Sequence[Stage]) -> Dialect:
    """The fields of llama-server's /completion. Its defaults cut and cool, and look back over only 64 tokens."""
    on, gaps = [stage.name for stage in stages], []
    samplers = ["typ_p" if name == "typical_p" else name for name in on if name not in ("logit_bias", "mirostat")]
    arguments = {"samplers": samplers} | _values(knobs, "temperature", "top_k", "top_p", "min_p", "mirostat")
    for stage in stages:
        arguments |= _values(knobs, *(it for it in knobs_of(stage) if it not in ("penalty_scope", "penalize_stop")))
    context_length = max((stage.context_length for stage in stages if isinstance(stage, SparesStops)), default=0)
    if "logit_bias" in on:
        arguments["logit_bias"] = list(knobs.logit_bias.items())
    if "penalties" in on:
        arguments |= {"repeat_penalty": arguments.pop("repetition_penalty"), "repeat_last_n": context_length}
    if "dry" in on:
        arguments["dry_penalty_last_n"] = context_length
        arguments["dry_sequence_breakers"] = knobs.dry_sequence_breakers or [""]  # It refuses [], and skips "".
        gaps.append("Its DRY treats special tokens and stop tokens like any others.")
    if knobs.penalty_scope == "output" and {"penalties", "dry"} & set(on):
        gaps.append("Its penalties look at a window of recent tokens, which includes the prompt.")
    if "penalties" in on and not knobs.penalize_stop:
        gaps.append(STOP_IS_PENALISED)
    if "logit_bias" in on[1:]:
        gaps.append("Its logit bias always comes first.")
    if "mirostat" in on and (set(samplers) - {"temperature"} or on[-1] != "mirostat"):
        gaps.append("With mirostat on, it runs only the logit bias and the temperature, and both before it.")
    return Dialect("llama.cpp", json.dumps(arguments), gaps)


def _values(knobs: Knobs, *names: str) -> dict[str, Any]:
    return {name: getattr(knobs, name) for name in names}


def _changed(knobs: Knobs, *names: str) -> dict[str, Any]:
    """Those of the knobs that are not off."""
    return {name: value for name, value in _values(knobs, *names).items() if value != Knobs.model_fields[name].default}


def _call(function: str, arguments: dict[str, Any]) -> str:
    return f"{function}({', '.join(f'{name}={value!r}' for name, value in arguments.items())})"


def _fixed_order(library: str, stages: Sequence[Stage]) -> Iterator[str]:
    theirs = sorted(stages, key=lambda stage: ORDERS[library].index(stage.name))
    if [stage.name for stage in theirs] != [stage.name for stage in stages]:
        yield f"Its order is fixed: {', '.join(stage.label for stage in theirs)}."


def _lack(library: str, stage: Stage) -> str:
    if not (isinstance(stage, Constrain) and stage.constraint.rule):
        return f"It has no {stage.label}."
    how = {"vLLM": "structured_outputs", "llama.cpp": "json_schema, or a grammar in its own notation"}.get(library)
    return f"The {stage.label} is left out here: give it as {how}." if how else "It has no constraints of its own."
