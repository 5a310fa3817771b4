"""Reading a checkpoint into a transformers model, on the right device and without a word on the terminal."""

import warnings
from collections.abc import Callable, Iterator, Sized
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

import transformers
from transformers import AutoModel, AutoModelForCausalLM, AutoModelForMaskedLM, AutoModelForSeq2SeqLM, PreTrainedModel

from playground.engines import devices
from playground.engines.loading import checkpoint
from playground.engines.loading.model_file import Entry
from playground.engines.running.head import keep_logits_in_float32
from playground.errors import PlaygroundError

# Always an Auto class: given Gemma 4's checkpoint, `Gemma4ForCausalLM` leaves its weights random.
_AUTO = {"causal": AutoModelForCausalLM, "encoder-decoder": AutoModelForSeq2SeqLM, "masked": AutoModelForMaskedLM}


def read_model(entry: Entry, folder: Path, device: str, precision: str, size: int) -> PreTrainedModel:
    auto = _model_class(entry, folder)
    options: dict[str, Any] = {
        "dtype": devices.DTYPES[precision],
        "trust_remote_code": entry.trust_remote_code,
        "use_safetensors": True,
        "local_files_only": True,
        "output_loading_info": True,
    }
    if devices.outgrows_one_card(device, size) or devices.outgrows_the_host(device, size):
        options["device_map"] = "auto"
    if entry.engine == "transformers":
        options |= entry.engine_arguments

    model = None
    if "attn_implementation" not in options and devices.can_use_flash_attention(device, precision):
        with suppress(ValueError, ImportError):  # Not every architecture has it.
            model, report = auto.from_pretrained(folder, attn_implementation="flash_attention_2", **options)
    if model is None:
        model, report = auto.from_pretrained(folder, **options)  # SDPA, wherever the architecture has it

    if missing := sorted(report["missing_keys"]):
        raise PlaygroundError(
            f"its checkpoint lacks {len(missing)} of this {entry.kind} model's weights, such as {missing[0]}, "
            "and they would be random. Check its kind."
        )
    if entry.full_attention:
        if not model.is_backend_compatible():  # It builds its own causal mask, or has no attention at all.
            raise PlaygroundError("transformers cannot give its architecture full_attention. Use an adapter.")
        model.config.get_text_config().is_causal = model.config.get_text_config().use_cache = False
    keep_logits_in_float32(model)
    return (model if "device_map" in options else model.to(device)).eval()


def _model_class(entry: Entry, folder: Path) -> Any:
    auto: Any = _AUTO["causal" if entry.full_attention else entry.kind]
    if entry.architecture:
        classes = (
            transformers.MODEL_FOR_CAUSAL_LM_MAPPING
            if entry.full_attention
            else transformers.MODEL_FOR_MASKED_LM_MAPPING
        )
        try:
            return classes[transformers.CONFIG_MAPPING[entry.architecture]]
        except KeyError:
            raise PlaygroundError(
                f"transformers has no {'causal' if entry.full_attention else 'masked'} architecture "
                f"{entry.architecture!r}. Check architecture and full_attention in its model file."
            ) from None
    own = checkpoint.own_classes(folder) if entry.kind == "masked" else []
    # The code of a diffusion model often offers the whole model, head included, as AutoModel alone.
    return AutoModel if entry.trust_remote_code and "AutoModel" in own and auto.__name__ not in own else auto


@contextmanager
def quietly(report: Callable[[float], None]) -> Iterator[None]:
    """Silence transformers, and pass on the share done that its progress bar would have shown."""

    def counted(items: Any) -> Iterator[Any]:
        for done, item in enumerate(items):
            report(done / len(items))
            yield item

    def hidden_bar(bar: Callable[..., Any], args: tuple[Any, ...], options: dict[str, Any]) -> Any:
        if args and isinstance(args[0], Sized):
            args = (counted(args[0]), *args[1:])
        return bar(*args, **options | {"disable": True})

    verbosity, hook = transformers.logging.get_verbosity(), transformers.logging.set_tqdm_hook(hidden_bar)
    transformers.logging.set_verbosity_error()
    try:
        with warnings.catch_warnings(action="ignore"):
            yield
    finally:
        transformers.logging.set_verbosity(verbosity)
        transformers.logging.set_tqdm_hook(hook)
