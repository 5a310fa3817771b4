"""What a host can change. Each setting is the environment variable PLAYGROUND_<NAME>, read when it is used."""

import functools
import os
from dataclasses import dataclass, field, fields
from typing import Any, Literal, get_args

from playground.errors import PlaygroundError

Device = Literal["auto", "cpu", "cuda", "mps"]
Engine = Literal["transformers", "vllm"]
Kernels = Literal["auto", "flashinfer", "triton", "torch"]


def _setting(default: int | str, meaning: str, **rules: str) -> Any:
    """pydantic reads a field's metadata as the arguments of its own `Field`."""
    bounds = {"ge": 0} if isinstance(default, int) else {}
    return field(default=default, metadata={"description": meaning, **bounds, **rules})


@dataclass(frozen=True)
class Settings:
    max_input_chars: int = _setting(100_000, "Characters of text in one request.")
    max_new_tokens: int = _setting(2048, "New tokens in one sampled sequence.")
    max_beam_tokens: int = _setting(256, "Steps of one beam search.")
    max_n: int = _setting(32, "Sequences sampled at once.")
    max_beam_width: int = _setting(16, "Beams in one search.")
    max_search_budget: int = _setting(4096, "Prefixes in the budget of one `search` request.")
    max_total_tokens: int = _setting(16_384, "Sequences times new tokens in one request.")
    max_accuracy_tokens: int = _setting(100_000, "The same for an `accuracy` request, over all its questions.")
    max_continued_tokens: int = _setting(320_000, "Continuations times new tokens in one `decided` request.")
    max_candidates: int = _setting(64, "Candidates in one `score` request, or given texts in one `choose`.")
    max_contexts: int = _setting(1000, "Contexts in one `score` request, or questions in one `accuracy`.")
    max_upload_mb: int = _setting(20, "Size of an uploaded file.")
    max_runs: int = _setting(32, "Runs that the page serves at once.")
    max_waiting: int = _setting(64, 'Runs that may wait in the queue. Later ones are told "busy".')
    row_cache_mb: int = _setting(192, "Logits kept so that moving a knob needs no model call.")
    kv_cache_mb: int = _setting(0, "Key-value cache of each causal model. 0 chooses a size for the device.")
    model_memory_mb: int = _setting(0, "Weights and caches; idle models are unloaded past it. 0 chooses a size.")
    models_dir: str = _setting("", "A folder of further model files.")
    lessons_dir: str = _setting("", "A folder of further lesson files.")
    stages: str = _setting("", "A Python file of your own stages. It is run again whenever it has been saved.")
    zerogpu_models: str = _setting("", "Models offered on ZeroGPU, with commas between. Empty: those that preload.")
    public_url: str = _setting(
        "", "The address that copied links point to. Empty: the Space's page, or this page.", pattern="^https?://"
    )
    device: Device = _setting("auto", "Where models run.")
    engine: Engine = _setting("transformers", "Engine of causal models whose file names none.")
    kernels: Kernels = _setting("auto", "Back end of the sampling kernels.")
    fast_path: Literal["auto", "off"] = _setting("auto", "The CPU and GPU fast paths: chosen by a trial, or off.")


_CHOICES = {setting.name: get_args(setting.type) for setting in fields(Settings)}


def variable(name: str) -> str:
    return f"PLAYGROUND_{name.upper()}"


def settings() -> Settings:
    return _checked(**{name: text for name in _CHOICES if (text := os.environ.get(variable(name), "").strip())})


@functools.cache
def _checked(**given: Any) -> Settings:
    # A choice needs no converting. So `playground doctor` and the GPU benchmark run where pydantic is not installed.
    if all(text in _CHOICES[name] for name, text in given.items()):
        return Settings(**given)
    from pydantic import TypeAdapter, ValidationError

    try:
        return TypeAdapter(Settings).validate_python(given)
    except ValidationError as error:
        name = str(error.errors()[0]["loc"][0])
        raise PlaygroundError(f"{variable(name)} must {_wanted(name)}, not {given[name]!r}.") from None


def _wanted(name: str) -> str:
    if _CHOICES[name]:
        return f"be one of {', '.join(_CHOICES[name])}"
    return "begin with https:// or http://" if name == "public_url" else "be a whole number"
