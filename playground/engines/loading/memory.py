"""How much memory models may take, and the refusal of one that could never fit.

The refusal has to come before the load. Past a container's limit the system kills the process, and raises nothing.
"""

from playground.engines import devices
from playground.engines.loading.checkpoint import LoadError, Weights
from playground.engines.loading.model_file import Entry
from playground.settings import settings, variable

CARD_SHARE = 0.9  # holds two vLLM models, at 0.4 each, and a masked one
HOST_SHARE = 0.5
SERVER_BYTES = 3 * 2**30  # Python, torch, the page, the caches and a pass's activations


def budget(device: str) -> int:
    """What all the loaded models may take together."""
    share = CARD_SHARE if device == "cuda" else HOST_SHARE
    return settings().model_memory_mb * 2**20 or int(share * devices.total_memory(device))


def largest_model(device: str) -> int:
    """What one model's weights may take, with every other model unloaded. A host with swap can set a higher budget."""
    host = devices.total_memory("cpu")
    room = host - min(SERVER_BYTES, host // 4)
    if device == "cuda":  # transformers keeps on the host what the cards cannot hold
        room += int(CARD_SHARE * devices.total_memory(device))
    return max(room, settings().model_memory_mb * 2**20)


def size_of(weights: Weights, precision: str) -> int:
    return weights.fixed_bytes or weights.count * devices.DTYPES[precision].itemsize


def may_fit(entry: Entry, device: str) -> bool:
    """Going by its model file alone, in `auto` precision."""
    return size_of(Weights(entry.parameters), devices.auto_precision(device, entry.parameters)) <= largest_model(device)


def check_fit(name: str, weights: Weights, precision: str, device: str) -> None:
    size, room = size_of(weights, precision), largest_model(device)
    if size <= room:
        return
    half = ", or set precision to bf16" if size_of(weights, "bf16") <= room else ""
    raise LoadError(
        f"model {name} needs {size / 1e6:,.0f} MB in {precision}, and this machine has room for {room / 1e6:,.0f} MB. "
        f"Choose a smaller model{half}.",
        f"To try it anyway, set {variable('model_memory_mb')} above {size // 2**20}.",
    )
