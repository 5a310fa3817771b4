"""The knobs as transformers, vLLM and llama.cpp spell them, and what each of those cannot express."""

import json
from collections.abc import Mapping, Sequence
from typing import Any

from playground.records.sampling import Dialect
from playground.requests.knobs import DEFAULT_ORDER, Knobs

ORDERS: dict[str, Sequence[str]] = {
    "default": DEFAULT_ORDER,
    "transformers": "logit_bias penalties no_repeat_ngram temperature top_k top_p min_p typical_p".split(),  # noqa: SIM905
    "vLLM": "logit_bias penalties temperature min_p top_k top_p".split(),  # noqa: SIM905
    "llama.cpp": "logit_bias penalties dry top_n_sigma top_k typical_p top_p min_p xtc temperature".split(),  # noqa: SIM905
}
"""Each library's stages, in its own order."""


def dialects(knobs: Knobs, active: Mapping[str, str], context_length: int) -> list[Dialect]:
    """`active` gives the name and label of each stage that is on, in running order."""
    spellings = {
        "transformers": _transformers(knobs),
        "vLLM": _vllm(knobs),
        "llama.cpp": _llama_cpp(knobs, [name for name in active if name in ORDERS["llama.cpp"]], context_length),
    }
    spoken = []
    for library, (arguments, gaps) in spellings.items():
        gaps += [f"It has no {label}." for name, label in active.items() if name not in ORDERS[library]]
        theirs = [name for name in ORDERS[library] if name in active]
        if library != "llama.cpp" and theirs != [name for name in active if name in theirs]:
            gaps.append(f"Its order is fixed: {', '.join(active[name] for name in theirs)}.")
        if "penalties" in active and not knobs.penalize_stop:
            gaps.append("Its penalties do not spare the stop token.")
        spoken.append(Dialect(library, arguments, gaps))
    return spoken


def _call(function: str, arguments: dict[str, Any]) -> str:
    return f"{function}({', '.join(f'{name}={value!r}' for name, value in arguments.items())})"


def _set(knobs: Knobs, *names: str) -> dict[str, Any]:
    return {name: value for name in names if (value := getattr(knobs, name)) != Knobs.model_fields[name].default}


def _transformers(knobs: Knobs) -> tuple[str, list[str]]:
    # A model's own generation config fills in whatever is left out, so the common knobs are always written.
    arguments: dict[str, Any] = {"do_sample": not knobs.greedy}
    if not knobs.greedy:
        arguments |= {"temperature": knobs.temperature, "top_k": knobs.top_k, "top_p": knobs.top_p}
        arguments |= _set(knobs, "min_p", "typical_p")
    arguments |= {"repetition_penalty": knobs.repetition_penalty} | _set(knobs, "no_repeat_ngram_size")
    if knobs.logit_bias:
        arguments["sequence_bias"] = {(token,): amount for token, amount in knobs.logit_bias.items()}
    gaps = [f"It has no {name.replace('_', ' ')}." for name in _set(knobs, "frequency_penalty", "presence_penalty")]
    if knobs.penalty_scope == "output" and _set(knobs, "repetition_penalty", "no_repeat_ngram_size"):
        gaps.append("It always counts repeats of the prompt too.")
    if knobs.typical_p == 0:
        gaps.append("Its typical_p must be above 0.")
    return _call("GenerationConfig", arguments), gaps


def _vllm(knobs: Knobs) -> tuple[str, list[str]]:
    additive = _set(knobs, "frequency_penalty", "presence_penalty")
    arguments = {"temperature": 0.0 if knobs.greedy else knobs.temperature}
    arguments |= _set(knobs, "top_k", "top_p", "min_p", "repetition_penalty", "logit_bias") | additive
    gaps = [f"Its {name} must lie between -2 and 2." for name, value in additive.items() if abs(value) > 2]
    for applies, gap in (
        (knobs.temperature > 2, "Its temperature must be at most 2."),
        (not knobs.greedy and knobs.temperature < 0.01, "It raises a temperature under 0.01 to 0.01."),
        (knobs.top_p == 0, "Its top_p must be above 0."),
        (
            knobs.penalty_scope == "output" and knobs.repetition_penalty != 1,
            "Its repetition penalty counts the prompt.",
        ),
        (knobs.penalty_scope == "all" and additive, "Its frequency and presence penalties count the output only."),
    ):
        gaps += [gap] * bool(applies)
    return _call("SamplingParams", arguments), gaps


def _llama_cpp(knobs: Knobs, stages: list[str], window: int) -> tuple[str, list[str]]:
    """The fields of llama-server's /completion. Newer servers refuse -1 for "all the text", so the window is named."""
    additive = _set(knobs, "frequency_penalty", "presence_penalty")
    dry = {name: getattr(knobs, name) for name in ("dry_multiplier", "dry_base", "dry_allowed_length")}
    fields: dict[str, dict[str, Any]] = {
        "logit_bias": {"logit_bias": list(knobs.logit_bias.items())},
        "penalties": {"repeat_penalty": knobs.repetition_penalty, "repeat_last_n": window} | additive,
        "dry": dry | {"dry_penalty_last_n": window},
        "xtc": {"xtc_probability": knobs.xtc_probability, "xtc_threshold": knobs.xtc_threshold},
    }
    samplers = ["typ_p" if name == "typical_p" else name for name in stages if name != "logit_bias"]
    arguments: dict[str, Any] = {"samplers": samplers}
    for name in stages:
        arguments |= fields[name] if name in fields else {name: getattr(knobs, name)}
    gaps = []
    if knobs.penalty_scope == "output" and {"penalties", "dry"} & set(stages):
        gaps.append("Its penalties look at a window of recent tokens, which includes the prompt.")
    if "dry" in stages:
        gaps.append("Its DRY starts afresh at each of its sequence breakers, such as a newline. Ours has none.")
    if "logit_bias" in stages[1:]:
        gaps.append("Its logit bias always comes first.")
    return json.dumps(arguments), gaps
