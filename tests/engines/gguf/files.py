"""Tiny GGUF files, each with the same model and tokenizer in transformers as its oracle."""

import os

import numpy as np
import pytest

from playground.engines.gguf import is_installed
from tests import tiny_models
from tests.engines.architectures import tiny

needs_llama_cpp = pytest.mark.skipif(
    not is_installed() and not os.environ.get("CI"),
    reason="llama-cpp-python is not installed: `make test` builds it where there is a C++ compiler",
)


def save_llama(file, make_tokenizer=tiny_models.byte_level, keys=None, change=lambda tensors: tensors, **sizes):
    """Gives the transformers model. `keys` and `change` alter the file alone."""
    from scripts import write_gguf

    model = tiny("llama", vocab_size=tiny_models.VOCAB, **sizes)
    own, tensors = write_gguf.llama(model, make_tokenizer())
    write_gguf.write(file, own | (keys or {}), change(tensors))
    return model


def save_mamba(file):
    """A recurrent model, whose state cannot be taken back."""
    import gguf

    from scripts import write_gguf

    model = tiny("mamba", vocab_size=tiny_models.VOCAB)
    config, tensors = model.config, write_gguf.renamed(model, gguf.MODEL_ARCH.MAMBA)
    sizes = {
        "block_count": config.num_hidden_layers,
        "context_length": 2048,
        "embedding_length": config.hidden_size,
        "feed_forward_length": 0,
        "attention.head_count": 0,
        "attention.layer_norm_rms_epsilon": config.layer_norm_epsilon,
        "ssm.conv_kernel": config.conv_kernel,
        "ssm.inner_size": config.intermediate_size,
        "ssm.state_size": config.state_size,
        "ssm.time_step_rank": config.time_step_rank,
    }
    keys = {"general.architecture": "mamba"} | {f"mamba.{key}": size for key, size in sizes.items()}
    tensors = {name: -np.exp(it) if name.endswith("ssm_a") else it.squeeze() for name, it in tensors.items()}
    write_gguf.write(file, keys | write_gguf.vocabulary(tiny_models.byte_level(), config.vocab_size), tensors)
    return model
