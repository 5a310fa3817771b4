"""The process in which `trial.py` tries a file. It prints each stage as it starts, and then what it found."""

import json
import os
import sys
from pathlib import Path
from typing import Any

import numpy as np

# Each byte that UTF-8 can hold. llama.cpp aborts on a byte for which a SentencePiece vocabulary has no token.
_EVERY_BYTE = "".join(map(chr, [*range(0x801), *range(0x1000, 0x10000, 0x1000), *range(0x10000, 0x110000, 0x30000)]))


def main(file: str, device: str) -> None:
    os.environ["GGML_NO_BACKTRACE"] = "1"  # or an abort starts a debugger
    print("import", flush=True)
    from playground.engines.gguf.library import Context, Model, Token, api

    gpu = device != "cpu" and api.llama_supports_gpu_offload()
    print("load", flush=True)
    model = Model(Path(file), gpu=gpu, mapped=True)
    print("kind", flush=True)
    if api.llama_model_has_encoder(model.pointer) or api.llama_model_is_diffusion(model.pointer):
        sys.exit(1)
    print("tokenize", flush=True)
    ids = model.tokenize(_EVERY_BYTE, controls=False)
    print("run", flush=True)
    context = Context(model, 256, 2)
    context.decode([Token(ids[0], 0, 0, False)], 1)
    one_token = context.bytes_of(0)
    context.copy(0, 1, 1)
    logits = context.decode([Token(ids[1], 1, 1, True)], 1)
    print("numbers", flush=True)
    if logits is None or not 0 < logits.max() - np.median(logits) < np.inf:  # Unwritten weights give equal logits.
        sys.exit(1)
    token_bytes = context.bytes_of(1) - one_token
    found: dict[str, Any] = {
        "gpu": gpu,
        "token_bytes": token_bytes,
        "state_bytes": one_token - token_bytes if model.is_recurrent else 0,
    }
    print(json.dumps(found))


if __name__ == "__main__":
    main(*sys.argv[1:])
