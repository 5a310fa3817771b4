"""A transformers model that is already in memory, as in a notebook. Each run looks at it afresh."""

import copy
import itertools
import re
from dataclasses import replace
from typing import Any

from torch import nn
from transformers import PreTrainedModel, PreTrainedTokenizerBase

from playground.engines import devices
from playground.engines.loading.load import Loaded
from playground.engines.loading.model_file import Entry, Kind
from playground.engines.running.in_memory import InMemoryCausal, InMemoryEncoderDecoder, InMemoryMasked
from playground.engines.tokenizer.fast import FastTokenizer
from playground.engines.tokenizer.files import adopt_tokenizer
from playground.engines.tokenizer.two_sided import TwoSidedTokenizer
from playground.errors import PlaygroundError

_runs = itertools.count()


def entry_for(name: object, model: object, tokenizer: object) -> Entry:
    if not isinstance(name, str) or not re.fullmatch(r"\w([\w.+ -]{0,62}[\w.+-])?", name):
        raise PlaygroundError(
            'name must be up to 64 letters, digits, spaces, dots and dashes: add_model("my-model", model, tokenizer).'
        )
    held = InMemory(name, model, tokenizer)
    chat = held.open(Entry(name, name, held.kind), "auto").tokenizer.has_chat_template
    return Entry(name, name, held.kind, "A model in memory", order=-1, chat=chat, preload=False, in_memory=held)


class InMemory:
    def __init__(self, name: str, model: Any, tokenizer: Any) -> None:
        self._name, self._model, self._theirs = name, _without_outer_wrappers(model), tokenizer
        self._base = _transformers_model_in(self._model)
        self.kind = _kind_of(self._base)
        _check_tokenizer(tokenizer, self._base)
        self._copied: tuple[object, FastTokenizer] | None = None

    def open(self, entry: Entry, precision: str) -> Loaded:
        """The model for one run."""
        base, tokenizer = self._base, self._tokenizer()
        own = next((name for name, it in devices.DTYPES.items() if it == base.dtype), str(base.dtype).partition(".")[2])
        if precision not in ("auto", own):
            raise PlaygroundError(
                f"precision cannot be {precision}: model {self._name} is in memory in {own}, and runs as it is. "
                "Leave precision out."
            )
        engine = self._engine(tokenizer)
        ends = [tokenizer.end_id, *([] if self.kind == "masked" else self._token_ids("eos_token_id"))]
        stop_ids = frozenset(token for token in ends if token is not None and token < engine.vocab_size)
        # Nothing tells for sure whether weights have changed, so no run may use the rows of logits of another.
        entry = replace(entry, saved_at=(next(_runs),))
        return Loaded(entry, None, "transformers", own, base.device.type, tokenizer, stop_ids, engine)

    def _engine(self, tokenizer: FastTokenizer) -> Any:
        models = self._base if _adds_only_layers(self._model) else self._model, self._base
        if self.kind != "masked":
            return (InMemoryCausal if self.kind == "causal" else InMemoryEncoderDecoder)(self._name, *models)
        if tokenizer.mask_id is None:
            raise PlaygroundError("tokenizer has no mask token, which a masked model needs. Set its mask_token.")
        return InMemoryMasked(self._name, *models, tokenizer.mask_id)

    def _tokenizer(self) -> FastTokenizer:
        """A copy, since ours must not pad or truncate. It is made again when the original gets other tokens."""
        theirs, opening = self._theirs, self._decoder_opening()
        state = theirs.get_added_vocab(), theirs.special_tokens_map, str(theirs.chat_template), opening
        if self._copied is None or self._copied[0] != state:
            ours = adopt_tokenizer(copy.deepcopy(theirs))
            self._copied = state, TwoSidedTokenizer(ours, opening) if opening else ours
        return self._copied[1]

    def _decoder_opening(self) -> list[int]:
        if self.kind != "encoder-decoder":
            return []
        if not (start := self._token_ids("decoder_start_token_id") or self._token_ids("bos_token_id")):
            raise PlaygroundError("model has no decoder_start_token_id. Set it in model.generation_config.")
        return start[:1] + self._token_ids("forced_bos_token_id")

    def _token_ids(self, key: str) -> list[int]:
        for settings in (getattr(self._base, "generation_config", None), self._base.config.get_text_config()):
            if (ids := getattr(settings, key, None)) is not None:
                return [ids] if isinstance(ids, int) else list(ids)
        return []


def _without_outer_wrappers(model: Any) -> Any:
    """`torch.compile` and the parallel wrappers change how a model is run, and not what it gives."""
    if isinstance(model, nn.DataParallel | nn.parallel.DistributedDataParallel):
        return _without_outer_wrappers(model.module)
    inner = model._modules.get("_orig_mod") if isinstance(model, nn.Module) else None
    return model if inner is None else _without_outer_wrappers(inner)


def _transformers_model_in(model: Any) -> Any:
    parts = model.modules() if isinstance(model, nn.Module) else ()
    base = next((it for it in parts if isinstance(it, PreTrainedModel)), None)
    if base is None or not (base is model or hasattr(model, "peft_config")):
        fix = "Pass the model inside it" if base or hasattr(model, "model") else "Load one with from_pretrained"
        if isinstance(model, PreTrainedTokenizerBase):
            fix = "The order is add_model(name, model, tokenizer)"
        raise PlaygroundError(f"model must be a transformers model or a PEFT one, not a {type(model).__name__}. {fix}.")
    return base


def _adds_only_layers(wrapper: Any) -> bool:
    """LoRA's layers lie inside the base model, which can keep a cache. Other adapters act in the wrapper's own pass."""
    adapters = getattr(wrapper, "peft_config", {}).values()
    return all(it.peft_type in ("LORA", "IA3") and not getattr(it, "alora_invocation_tokens", None) for it in adapters)


def _kind_of(base: Any) -> Kind:
    if any("ForMaskedLM" in it.__name__ for it in type(base).__mro__):
        return "masked"
    if base.can_generate() and base.main_input_name == "input_ids":
        return "encoder-decoder" if base.config.is_encoder_decoder else "causal"
    raise PlaygroundError(
        f"model is a {type(base).__name__}, which does not predict tokens from text. "
        "Load it with AutoModelForCausalLM, AutoModelForSeq2SeqLM or AutoModelForMaskedLM."
    )


def _check_tokenizer(tokenizer: Any, base: Any) -> None:
    if not isinstance(tokenizer, PreTrainedTokenizerBase) or not hasattr(tokenizer, "backend_tokenizer"):
        fix = "Pass its .tokenizer" if hasattr(tokenizer, "tokenizer") else "Load one with AutoTokenizer"
        raise PlaygroundError(
            f"tokenizer must be a fast tokenizer of transformers, not a {type(tokenizer).__name__}. {fix}."
        )
    if tokenizer.vocab_size > (size := base.config.get_text_config().vocab_size):
        raise PlaygroundError(
            f"tokenizer has {tokenizer.vocab_size:,} tokens, and the model only {size:,}. "
            "Pass the model's own tokenizer."
        )
