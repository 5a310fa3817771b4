"""Reading a tokenizer from a model's folder, and finding which of its tokens start, end and mask a text."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import tokenizers

from playground.engines.tokenizer.base import Roles
from playground.engines.tokenizer.chat_template import ChatTemplate
from playground.engines.tokenizer.fast import FastTokenizer, added_around
from playground.errors import PlaygroundError

USUAL_NAMES = {
    "start": ("[CLS]", "[BOS]", "<s>", "<bos>"),
    "end": ("[SEP]", "[EOS]", "</s>", "<eos>", "<|endoftext|>"),
    "mask": ("[MASK]", "<mask>", "<|mask|>"),
}


def load_tokenizer(
    folder: Path,
    special_tokens: Roles | None = None,
    chat_template: str | None = None,
    *,
    trust_remote_code: bool = False,
    model_type: str | None = None,
) -> FastTokenizer:
    """The tokenizer as transformers sets it up. `special_tokens` and `chat_template` override its own."""
    from transformers import AutoTokenizer

    loaded = AutoTokenizer.from_pretrained(
        folder, tokenizer_type=model_type, trust_remote_code=trust_remote_code, local_files_only=True
    )
    if not hasattr(loaded, "backend_tokenizer"):
        raise PlaygroundError("its tokenizer is not one that tokenizers can run. Add a tokenizer.json.")
    return adopt_tokenizer(loaded, special_tokens, chat_template)


def adopt_tokenizer(
    loaded: Any, special_tokens: Roles | None = None, chat_template: str | None = None
) -> FastTokenizer:
    """It changes the transformers tokenizer that it is given, so nothing else may use that one."""
    backend = loaded.backend_tokenizer
    loaded.chat_template = chat_template or loaded.chat_template
    names = {
        "start": loaded.bos_token or loaded.cls_token,
        "end": loaded.eos_token or loaded.sep_token,
        "mask": loaded.mask_token,
    }
    roles = {role: str(name) for role, name in names.items() if name}
    template = ChatTemplate(loaded.apply_chat_template) if loaded.chat_template else None
    return FastTokenizer(backend, _corrected(roles, backend) | dict(special_tokens or {}), template)


def load_bare_tokenizer(
    file: Path, special_tokens: Roles | None = None, chat_template: str | None = None
) -> FastTokenizer:
    """A lone tokenizer.json does not say which token does what. Those not given are known by their usual names."""
    backend = tokenizers.Tokenizer.from_file(str(file))
    roles = {
        role: name
        for role, names in USUAL_NAMES.items()
        for name in reversed(names)
        if backend.token_to_id(name) is not None
    }
    template = template_of(chat_template, roles) if chat_template else None
    return FastTokenizer(backend, _corrected(roles, backend) | dict(special_tokens or {}), template)


def template_of(text: str, roles: Mapping[str, str]) -> ChatTemplate:
    """A Jinja template, run in transformers' sandbox. It only writes text, so the vocabulary can be empty."""
    from transformers import PreTrainedTokenizerFast

    names = {"bos_token": roles.get("start"), "eos_token": roles.get("end")}
    empty = tokenizers.Tokenizer(tokenizers.models.BPE())
    return ChatTemplate(
        PreTrainedTokenizerFast(tokenizer_object=empty, chat_template=text, **names).apply_chat_template
    )


def _corrected(roles: dict[str, str], backend: tokenizers.Tokenizer) -> dict[str, str]:
    """Some masked models, such as BigBird, name <s> and </s> but put [CLS] and [SEP] around every text."""
    before, after = added_around(backend)
    if "mask" in roles and before and after:
        return roles | {"start": str(backend.id_to_token(before[0])), "end": str(backend.id_to_token(after[-1]))}
    return roles
