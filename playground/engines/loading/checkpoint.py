"""What can be learnt from a model's folder without loading the model."""

import json
import math
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from safetensors import SafetensorError, safe_open

from playground.engines.loading.model_file import Kind
from playground.errors import PlaygroundError

WEIGHTS = "model.safetensors"
WEIGHT_INDEX = "model.safetensors.index.json"
TOKENIZER = "tokenizer.json"
OLDER_TOKENIZERS = ("vocab.json", "merges.txt", "vocab.txt", "*.model")
JSON_FILES = (
    "config.json",
    "generation_config.json",
    "tokenizer_config.json",
    "special_tokens_map.json",
    "added_tokens.json",
    "vocab.json",
    TOKENIZER,
    WEIGHT_INDEX,
)


class LoadError(PlaygroundError):
    """A model that will not load. Anyone may read the message; `detail` may hold paths, and is for the host."""

    def __init__(self, message: str, detail: str = "") -> None:
        super().__init__(message)
        self.detail = detail


@dataclass(frozen=True)
class Weights:
    count: int
    fixed_bytes: int = 0
    """The size of the files, for a checkpoint that the precision does not change, such as a quantised one."""

    @property
    def parameters(self) -> int:
        """At most. A quantised checkpoint may pack two of them into a byte."""
        return 2 * self.fixed_bytes or self.count


def detect_kind(folder: Path, name: str) -> Kind:
    config = _read(folder / "config.json")
    if not config:
        raise PlaygroundError(f"model {name} has no readable config.json. Name a folder that transformers saved.")
    architectures = " ".join(map(str, config.get("architectures") or ()))
    if "ForMaskedLM" in architectures:
        return "masked"
    if any(ending in architectures for ending in ("ForCausalLM", "LMHeadModel", "ForConditionalGeneration", "MTModel")):
        return "encoder-decoder" if config.get("is_encoder_decoder") else "causal"
    raise PlaygroundError(
        f"model {name} is not a causal, encoder-decoder or masked language model, going by its config.json. "
        "If it is one, write a model file that gives its kind."
    )


def model_type(folder: Path) -> str:
    return str(_read(folder / "config.json").get("model_type", ""))


def own_classes(folder: Path) -> list[str]:
    """The Auto classes of transformers for which the model brings code of its own."""
    return list(_read(folder / "config.json").get("auto_map") or ())


def token_ids(folder: Path, key: str) -> list[int]:
    """A setting such as `eos_token_id`, looked for where transformers' `generate` looks."""
    config = _read(folder / "config.json")
    for settings in (_read(folder / "generation_config.json"), config, config.get("text_config") or {}):
        if (ids := settings.get(key)) is not None:
            return ids if isinstance(ids, list) else [ids]
    return []


def decoder_opening(folder: Path) -> list[int]:
    """The tokens that an encoder-decoder's output starts from. BART and its relatives force a second one."""
    if not (start := token_ids(folder, "decoder_start_token_id") or token_ids(folder, "bos_token_id")):
        raise PlaygroundError("its config.json has no decoder_start_token_id. Add it, or check the model's kind.")
    return start[:1] + token_ids(folder, "forced_bos_token_id")


def weight_files(folder: Path) -> list[Path]:
    """The safetensors files that the model needs, whether or not they are there."""
    shards = set(_read(folder / WEIGHT_INDEX).get("weight_map", {}).values())
    if (folder / WEIGHTS).is_file() or not shards:
        return [folder / WEIGHTS]
    return [folder / shard for shard in sorted(shards)]


def has_weights(folder: Path) -> bool:
    return all(file.is_file() for file in weight_files(folder))


def has_tokenizer(folder: Path) -> bool:
    return any(any(folder.glob(pattern)) for pattern in (TOKENIZER, *OLDER_TOKENIZERS))


def is_quantised(folder: Path) -> bool:
    return "quantization_config" in _read(folder / "config.json")


def count_weights(folder: Path) -> Weights:
    """How many numbers the checkpoint holds, from the files' headers alone."""
    count = stored = 0
    for file in weight_files(folder):
        stored += file.stat().st_size
        with safe_open(file, framework="numpy") as tensors:
            names = tensors.keys()
            count += sum(math.prod(tensors.get_slice(name).get_shape()) for name in names)
    return Weights(count, stored if is_quantised(folder) else 0)


def saved_at(folder: Path, every_file: bool) -> tuple[int, ...]:
    """When each of a model's files was last written. A log that grows beside them counts only with `every_file`."""
    patterns = ["*"] if every_file else [*JSON_FILES, *OLDER_TOKENIZERS, "*.safetensors", "chat_template.*", "*.py"]
    times = []
    for file in folder.glob("*"):
        with suppress(FileNotFoundError):  # It is being saved just now.
            if any(map(file.match, patterns)) and file.is_file():
                times += [file.stat().st_mtime_ns, file.stat().st_ctime_ns]  # A copy may keep the first of these.
    return tuple(sorted(times))


def damaged_files(folder: Path) -> list[str]:
    """The names of the files that are there but cannot be read, as when a copy was cut short."""
    files = [*(folder / name for name in JSON_FILES), *weight_files(folder)]
    return [file.name for file in files if file.is_file() and not _is_whole(file)]


def _is_whole(file: Path) -> bool:
    try:
        if file.suffix == ".json":
            json.loads(file.read_bytes())
            return True
        with safe_open(file, framework="numpy"):  # compares the header with the file's length
            return True
    except (ValueError, SafetensorError):
        return False


def _read(file: Path) -> dict[str, Any]:
    try:
        content = json.loads(file.read_bytes())
    except (OSError, ValueError):
        return {}
    return content if isinstance(content, dict) else {}
