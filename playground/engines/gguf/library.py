"""llama.cpp's C interface, as objects that free themselves. It needs no torch, so that a trial starts quickly."""

import ctypes
import logging
import os
import weakref
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

import llama_cpp
import numpy as np

api: Any = llama_cpp
BATCH_TOKENS = 512
"""The most that one call of `Context.decode` takes, unless the cache is smaller. llama.cpp aborts on more."""

_ERROR = 4  # ggml_log_level
_FULL = 1  # what llama_decode returns when the cache has no room

log = logging.getLogger("playground.llama")


class Failure(RuntimeError):
    """llama.cpp has logged the reason."""


class Token(NamedTuple):
    id: int
    position: int
    sequence: int
    wanted: bool
    """Whether the logits that follow it are."""


@api.llama_log_callback
def _on_log(level: int, text: bytes, _: object) -> None:
    if level == _ERROR:
        log.error("%s", text.decode(errors="replace").strip())


api.llama_log_set(_on_log, None)
api.llama_backend_init()


class Model:
    def __init__(self, file: Path, *, gpu: bool = False, weights: bool = True, mapped: bool = False) -> None:
        """A `mapped` file is read only as needed, but the process dies if somebody writes over it meanwhile."""
        options = api.llama_model_default_params()
        options.vocab_only, options.n_gpu_layers = not weights, -1 if gpu else 0
        options.load_mode = api.LLAMA_LOAD_MODE_MMAP if mapped else api.LLAMA_LOAD_MODE_NONE
        if not gpu:
            self._no_devices = (ctypes.c_void_p * 1)()
            options.devices = ctypes.addressof(self._no_devices)
        self.pointer = api.llama_model_load_from_file(os.fsencode(file), options)
        if not self.pointer:
            raise Failure("llama.cpp could not load the model")
        _free_with(self, api.llama_model_free, self.pointer)
        self.gpu = gpu
        self.vocabulary = api.llama_model_get_vocab(self.pointer)
        self.vocab_size: int = api.llama_vocab_n_tokens(self.vocabulary)

    @property
    def precision(self) -> str:
        """As the names of such files have it: F32, Q8_0 or Q4_K_M."""
        name = api.llama_ftype_name(api.llama_model_ftype(self.pointer)).decode()
        kind, _, variant = name.removeprefix("(guessed) ").removeprefix("all ").partition(" - ")
        return f"{kind}_{variant[0]}" if variant in ("Small", "Medium", "Large") else kind

    @property
    def is_recurrent(self) -> bool:
        """Whether any layer keeps one state for a whole text, which cannot be taken back to an earlier token."""
        return api.llama_model_is_recurrent(self.pointer) or api.llama_model_is_hybrid(self.pointer)

    def tokenize(self, text: str, *, controls: bool) -> list[int]:
        """Nothing is put around the text. With `controls`, a control token's name is that token."""
        data = text.encode()
        ids = (api.llama_token * (3 * len(data) + 3))()  # at worst, each space becomes the three bytes of "▁"
        return ids[: api.llama_tokenize(self.vocabulary, data, len(data), ids, len(ids), False, controls)]

    def piece(self, token: int) -> bytes:
        size = -api.llama_token_to_piece(self.vocabulary, token, None, 0, 0, True)
        piece = ctypes.create_string_buffer(size)
        api.llama_token_to_piece(self.vocabulary, token, piece, size, 0, True)
        return piece.raw


class Context:
    """A cache of `tokens` tokens. Numbered sequences share it, and a token that several have is stored once."""

    def __init__(self, model: Model, tokens: int, sequences: int) -> None:
        options = api.llama_context_default_params()
        options.n_ctx, options.n_seq_max, options.n_batch = tokens, sequences, BATCH_TOKENS
        options.kv_unified = options.swa_full = True  # the second keeps what a sliding window has left, for branches
        options.n_threads = options.n_threads_batch = 1
        if model.precision == "F32" and not model.gpu:  # The usual half precision would be its only rounding.
            options.type_k = options.type_v = api.GGML_TYPE_F32
            options.flash_attn_type = api.LLAMA_FLASH_ATTN_TYPE_DISABLED  # which would round them all the same
        self._pointer = api.llama_init_from_model(model.pointer, options)
        if not self._pointer:
            raise MemoryError("llama.cpp could not make its cache")
        self._model, self._memory = model, api.llama_get_memory(self._pointer)
        self._batch = api.llama_batch_init(BATCH_TOKENS, 0, 1)
        _free_with(self, _free_context, self._pointer, self._batch, model)

    def decode(self, tokens: Sequence[Token], threads: int) -> np.ndarray | None:  # [wanted, vocab]
        """Read tokens into the cache. None if it has no room for them."""
        batch = self._batch
        batch.n_tokens = len(tokens)
        for at, token in enumerate(tokens):
            batch.token[at], batch.pos[at], batch.seq_id[at][0], batch.logits[at] = token
            batch.n_seq_id[at] = 1
        api.llama_set_n_threads(self._pointer, threads, threads)
        if (status := api.llama_decode(self._pointer, batch)) == _FULL:
            return None
        if status:
            raise Failure(f"llama.cpp's pass failed with status {status}")
        rows = np.empty((sum(token.wanted for token in tokens), self._model.vocab_size), np.float32)
        if len(rows):
            ctypes.memmove(rows.ctypes.data, api.llama_get_logits(self._pointer), rows.nbytes)
        return rows

    def copy(self, source: int, target: int, count: int) -> None:
        """Start an empty sequence with another's first tokens."""
        api.llama_memory_seq_cp(self._memory, source, target, 0, count)

    def remove(self, sequence: int) -> None:
        api.llama_memory_seq_rm(self._memory, sequence, -1, -1)

    def bytes_of(self, sequence: int) -> int:
        return api.llama_state_seq_get_size(self._pointer, sequence)


def _free_with(owner: object, free: Any, *arguments: Any) -> None:
    weakref.finalize(owner, free, *arguments).atexit = False  # When Python exits, a thread may still be inside a pass.


def _free_context(pointer: Any, batch: Any, model: Model) -> None:
    """The model is an argument so that it outlives its context."""
    api.llama_batch_free(batch)
    api.llama_free(pointer)
