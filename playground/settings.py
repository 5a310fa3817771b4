"""What a host can change. Each setting is the environment variable PLAYGROUND_<NAME>, read when it is used."""

import os
from dataclasses import dataclass, field, fields
from typing import Any

from playground.errors import PlaygroundError


def _setting(default: int | str, meaning: str, choices: tuple[str, ...] = ()) -> Any:
    return field(default=default, metadata={"meaning": meaning, "choices": choices})


@dataclass(frozen=True)
class Settings:
    max_input_chars: int = _setting(100_000, "Characters of text in one request.")
    max_new_tokens: int = _setting(2048, "New tokens in one sampled sequence.")
    max_beam_tokens: int = _setting(256, "Steps of one beam search.")
    max_n: int = _setting(32, "Sequences sampled at once.")
    max_beam_width: int = _setting(16, "Beams in one search.")
    max_total_tokens: int = _setting(16_384, "Sequences times new tokens in one request.")
    max_candidates: int = _setting(64, "Candidates in one `score` request.")
    max_contexts: int = _setting(1000, "Contexts in one `score` request.")
    max_upload_mb: int = _setting(20, "Size of an uploaded file.")
    max_runs: int = _setting(32, "Runs that the page serves at once.")
    max_waiting: int = _setting(64, 'Runs that may wait in the queue. Later ones are told "busy".')
    row_cache_mb: int = _setting(128, "Logits kept so that moving a knob needs no model call.")
    kv_cache_mb: int = _setting(0, "Key-value cache of each causal model. 0 chooses a size for the device.")
    model_memory_mb: int = _setting(0, "Weights and caches; idle models are unloaded past it. 0 chooses a size.")
    models_dir: str = _setting("", "A folder of further model files.")
    lessons_dir: str = _setting("", "A folder of further lesson files.")
    zerogpu_models: str = _setting("", "Models offered on ZeroGPU, with commas between. Empty offers all that load.")
    engine: str = _setting("transformers", "Engine of causal models whose file names none.", ("transformers", "vllm"))
    kernels: str = _setting("auto", "Back end of the sampling kernels.", ("auto", "flashinfer", "triton", "torch"))
    fast_path: str = _setting("auto", "CPU fast path: chosen by a trial, or off.", ("auto", "off"))


def variable(name: str) -> str:
    return f"PLAYGROUND_{name.upper()}"


def settings() -> Settings:
    given: dict[str, Any] = {}
    for setting in fields(Settings):
        name, choices = variable(setting.name), setting.metadata["choices"]
        if not (value := os.environ.get(name, "").strip()):
            continue
        if setting.type is int and not value.isdecimal():
            raise PlaygroundError(f"{name} must be a whole number, not {value!r}.")
        if choices and value not in choices:
            raise PlaygroundError(f"{name} must be one of {', '.join(choices)}, not {value!r}.")
        given[setting.name] = int(value) if setting.type is int else value
    return Settings(**given)
