"""Writes a Llama-like model of transformers as a GGUF file, for the tests and the benchmark."""

import ctypes
import json
import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import gguf
import numpy as np

Keys = dict[str, Any]
Tensors = dict[str, np.ndarray]

_SIZES = {
    "block_count": "num_hidden_layers",
    "context_length": "max_position_embeddings",
    "embedding_length": "hidden_size",
    "feed_forward_length": "intermediate_size",
    "attention.head_count": "num_attention_heads",
    "attention.head_count_kv": "num_key_value_heads",
    "attention.key_length": "head_dim",
    "attention.value_length": "head_dim",
    "attention.layer_norm_rms_epsilon": "rms_norm_eps",
}


def write(file: Path, keys: Mapping[str, Any], tensors: Tensors) -> Path:
    """A key whose value is None is left out."""
    writer = gguf.GGUFWriter(file, keys["general.architecture"])
    for key, value in keys.items():
        if value is not None and key != "general.architecture":
            kind = gguf.GGUFValueType.UINT32 if type(value) is int else gguf.GGUFValueType.get_type(value)
            writer.add_key_value(key, value, kind)
    for name, tensor in tensors.items():
        writer.add_tensor(name, tensor)
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()
    return file


def llama(model: Any, tokenizer: Any, splitter: str = "gpt-2") -> tuple[Keys, Tensors]:
    """The arguments of `write`. `splitter` is llama.cpp's name for the pattern that cuts a text into words."""
    config = model.config
    keys = {f"llama.{key}": getattr(config, name) for key, name in _SIZES.items()}
    keys |= {"general.architecture": "llama", "llama.rope.freq_base": float(config.rope_parameters["rope_theta"])}
    tensors = renamed(model, gguf.MODEL_ARCH.LLAMA)
    # A rotation pairs dimension i with i + half in transformers, and with its neighbour in llama.cpp.
    pairs = np.arange(config.head_dim).reshape(2, -1).T.ravel()
    for name, weight in tensors.items():
        if ".attn_q." in name or ".attn_k." in name:
            tensors[name] = weight.reshape(-1, config.head_dim, config.hidden_size)[:, pairs].reshape(weight.shape)
    return keys | vocabulary(tokenizer, config.vocab_size, splitter), tensors


def renamed(model: Any, architecture: Any) -> Tensors:
    names: Any = gguf.get_tensor_name_map(architecture, model.config.num_hidden_layers)
    weights = model.named_parameters()  # A tied output layer is not listed, and llama.cpp then ties it too.
    return {names.get_name(name, (".weight", ".bias")): weight.detach().float().numpy() for name, weight in weights}


def vocabulary(tokenizer: Any, size: int, splitter: str = "gpt-2") -> Keys:
    """Byte-level BPE, or SentencePiece's BPE if it falls back on bytes."""
    backend = tokenizer.backend_tokenizer
    bpe, added = json.loads(backend.to_str())["model"], backend.get_added_tokens_decoder()
    names = [backend.id_to_token(token) or f"[PAD{token}]" for token in range(size)]

    def kind(token: int) -> int:
        if token in added:
            return gguf.TokenType.CONTROL if added[token].special else gguf.TokenType.USER_DEFINED
        if names[token] == f"[PAD{token}]":
            return gguf.TokenType.UNUSED
        return gguf.TokenType.BYTE if bpe["byte_fallback"] and names[token][:3] == "<0x" else gguf.TokenType.NORMAL

    keys = {
        "tokens": names,
        "token_type": [int(kind(token)) for token in range(size)],
        "bos_token_id": tokenizer.bos_token_id,
        "eos_token_id": tokenizer.eos_token_id,
        "add_bos_token": tokenizer.encode("a")[0] == tokenizer.bos_token_id,
    }
    if bpe["byte_fallback"]:  # SentencePiece joins first the pair whose token has the highest score.
        scores = {"".join(pair): -1.0 - rank for rank, pair in enumerate(bpe["merges"])}
        keys |= {"model": "llama", "scores": [scores.get(name, -1e9) for name in names]}
        keys |= {"add_space_prefix": tokenizer.tokenize("a")[0].startswith("▁")}
    else:
        keys |= {"model": "gpt2", "pre": splitter, "merges": list(map(" ".join, bpe["merges"]))}
    template = {"tokenizer.chat_template": tokenizer.chat_template}
    return {f"tokenizer.ggml.{key}": value for key, value in keys.items()} | template


def smollm2(file: Path) -> Path:
    """The catalogue's default model, in float32."""
    from transformers import AutoModelForCausalLM, AutoTokenizer

    source = "HuggingFaceTB/SmolLM2-135M-Instruct"
    model, tokenizer = AutoModelForCausalLM.from_pretrained(source), AutoTokenizer.from_pretrained(source)
    return write(file, *llama(model, tokenizer, "smollm"))


def quantised(file: Path, precision: str) -> Path:
    """A copy beside it, by llama.cpp's own quantiser, in a precision such as Q8_0 or Q4_K_M."""
    from playground.engines.gguf.library import api

    copy, options = file.with_stem(f"{file.stem}-{precision}"), api.llama_model_quantize_default_params()
    options.ftype = getattr(api, f"LLAMA_FTYPE_MOSTLY_{precision}")
    if api.llama_model_quantize(os.fsencode(file), os.fsencode(copy), ctypes.byref(options)):
        raise RuntimeError(f"llama.cpp could not quantise {file.name}.")
    return copy
