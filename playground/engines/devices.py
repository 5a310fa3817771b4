"""Where a model runs, in which precision and with which attention, and how much memory there is for it."""

import gc
from pathlib import Path

import torch

from playground.errors import PlaygroundError
from playground.kernels.graphs import RECORDING
from playground.settings import settings, variable

DTYPES = {"fp32": torch.float32, "bf16": torch.bfloat16, "fp16": torch.float16}

AMPERE = (8, 0)  # the first cards with bfloat16 arithmetic, and the first that FlashAttention 2 supports
CONTAINER_LIMITS = (Path("/sys/fs/cgroup/memory.max"), Path("/sys/fs/cgroup/memory/memory.limit_in_bytes"))
SMALL_MODEL = 500_000_000
"""A model with fewer parameters is quick enough in fp32, even on a CPU."""
LARGEST_ON_A_MACS_CPU = 10**9  # parameters
DEFAULT_CACHE_MB = {"cpu": 768, "mps": 1024, "cuda": 4096}
_MOST_DEFAULT_TOKENS = 65_536
OTHER_GPU = "gpu"
"""The device of a model that llama.cpp has put on a GPU, which torch may know nothing of."""


def best_device() -> str:
    """The device that the host chose, or else CUDA, or else the CPU. A Mac's CPU has the fast path, which MPS lacks."""
    chosen = settings().device
    if chosen == "auto":
        return "cuda" if torch.cuda.is_available() else "cpu"
    if (chosen == "cuda" and not torch.cuda.is_available()) or (
        chosen == "mps" and not torch.backends.mps.is_available()
    ):
        raise PlaygroundError(f"{variable('device')} is {chosen}, but torch finds no such device. Set it to auto.")
    return chosen


def device_for(parameters: int, usual: str) -> str:
    """Unless the host has chosen a device, a Mac gives its GPU the models that are too large for its CPU."""
    if usual == "cpu" and parameters > LARGEST_ON_A_MACS_CPU and settings().device == "auto":
        return "mps" if torch.backends.mps.is_available() else "cpu"
    return usual


def auto_precision(device: str, parameters: int, model_type: str = "") -> str:
    """Half precision moves a probability by a point or two, so only a large model on CUDA gets it by default."""
    if device != "cuda" or parameters < SMALL_MODEL:
        return "fp32"
    if torch.cuda.get_device_capability() >= AMPERE:
        return "bf16"
    return "fp32" if model_type.startswith("gemma") else "fp16"  # Gemma's activations overflow fp16.


def can_use_flash_attention(device: str, precision: str) -> bool:
    from transformers.utils import is_flash_attn_2_available

    if device != "cuda" or precision == "fp32":
        return False
    return torch.cuda.get_device_capability() >= AMPERE and is_flash_attn_2_available()


def outgrows_one_card(device: str, size: int) -> bool:
    """A fifth of the card is left for activations and the key-value cache."""
    return device == "cuda" and size > 0.8 * torch.cuda.mem_get_info()[0]


def outgrows_the_host(device: str, size: int) -> bool:
    """Whether a model must go to the card a layer at a time, and not be read whole into the host's memory first."""
    return device == "cuda" and size > total_memory("cpu") // 2


def cache_budget(device: str) -> int:
    """The most bytes that one causal model's key-value cache takes."""
    return (settings().kv_cache_mb or DEFAULT_CACHE_MB.get(device, 1024)) * 2**20


def cache_tokens(budget: int, bytes_per_token: int) -> int:
    tokens = budget // bytes_per_token
    return max(tokens if settings().kv_cache_mb else min(tokens, _MOST_DEFAULT_TOKENS), 2)


def for_sampling(device: str) -> torch.device:
    """Where the sampler finds the logits of a model on that device."""
    return torch.device("cpu" if device == OTHER_GPU else device)


def total_memory(device: str) -> int:
    if device == "cuda":
        return sum(torch.cuda.get_device_properties(card).total_memory for card in range(torch.cuda.device_count()))
    import psutil  # only here, since `playground doctor` runs without it

    # In a container, such as a Space, the machine's memory is not all ours.
    limits = [file.read_text().strip() for file in CONTAINER_LIMITS if file.is_file()]
    return min([psutil.virtual_memory().total, *(int(limit) for limit in limits if limit.isdecimal())])


def is_out_of_memory(error: BaseException) -> bool:
    # Only CUDA has an exception class for it. The CPU allocator and MPS raise a plain RuntimeError.
    phrases = ("out of memory", "allocate memory")
    return isinstance(error, torch.OutOfMemoryError | MemoryError) or any(phrase in str(error) for phrase in phrases)


def release_memory(device: str) -> None:
    gc.collect()
    if device == "cuda":
        with RECORDING:
            torch.cuda.empty_cache()
    elif torch.backends.mps.is_available():  # whatever the usual device, as large models go there
        torch.mps.empty_cache()
