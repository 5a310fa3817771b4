"""The race against llama.cpp. Its side is bare: its C interface with its defaults, the best logit, and no record."""

import os
import sys
import tempfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from statistics import median
from typing import Any

import numpy as np
import torch

import playground
from benchmarks import baselines
from benchmarks.alone import race_afresh
from benchmarks.contest import Contest, Line, spread
from benchmarks.workloads import CAUSAL, PROMPT
from playground.engines import gguf

TOKENS = 64


def rows(repeats: int) -> Iterator[Line]:
    if not gguf.is_installed():
        print("The race against llama.cpp is left out: `make gguf` installs it.", file=sys.stderr)
        return
    from scripts.write_gguf import quantised, smollm2

    with tempfile.TemporaryDirectory() as folder:
        exact = smollm2(Path(folder, "smollm2.gguf"))
        small = quantised(exact, "Q8_0")
        work = "One stream of 64 tokens, greedy, on our own engine"
        with _bare(exact) as bare:
            contest = Contest(lambda: _greedy(CAUSAL), bare, same_result=True)
            yield _share(work, "bare llama.cpp on an f32 file", *race_afresh(contest, repeats))
        with _bare(small) as bare:
            against = "bare llama.cpp on a Q8_0 file"
            yield _share("The same", against, *race_afresh(Contest(lambda: _greedy(CAUSAL), bare), repeats))
            contest = Contest(lambda: _greedy(str(small)), bare, same_result=True)
            yield _share("The same stream on that Q8_0 file", against, *race_afresh(contest, repeats), target=0.85)
        beams, stream = race_afresh(Contest(lambda: _beams(str(small)), lambda: _greedy(str(small))), repeats)
    ratio = median(beams) / median(stream)
    figures = spread(beams), spread(stream), f"{ratio:.2f}x the time"
    yield Line("4 beams of 64 tokens on that file", "our one stream on it", *figures, "at most 2.5x", ratio <= 2.5)


def _share(work: str, against: str, ours: list[float], bare: list[float], target: float | None = None) -> Line:
    share = median(bare) / median(ours)
    aim, met = (f"{target:.0%}", share >= target) if target else ("", None)
    return Line(work, against, spread(ours), spread(bare), f"{share:.0%} of its speed", aim, met)


def _greedy(model: str) -> list[int]:
    request = {"kind": "sample", "model": model, "prompt": PROMPT, "preset": "greedy", "max_new_tokens": TOKENS}
    return list(playground.run(request).outputs[0].token_ids)


def _beams(model: str) -> None:
    request = {"kind": "beam", "model": model, "prompt": PROMPT, "beam_width": 4, "max_new_tokens": TOKENS}
    if playground.run(request | {"scoring": "transformers"}).stats.forward_passes < TOKENS:
        raise AssertionError("The search ended early, so it did less work than the stream.")


@contextmanager
def _bare(file: Path) -> Iterator[Callable[[], list[int]]]:
    from playground.engines.gguf.library import api

    prompt = baselines.stock(CAUSAL)[1].encode(PROMPT)
    model = api.llama_model_load_from_file(os.fsencode(file), api.llama_model_default_params())
    options = api.llama_context_default_params()
    options.n_threads = options.n_threads_batch = torch.get_num_threads()
    context: Any = api.llama_init_from_model(model, options)
    vocab_size = api.llama_vocab_n_tokens(api.llama_model_get_vocab(model))

    def generate() -> list[int]:
        api.llama_memory_clear(api.llama_get_memory(context), False)
        ids: list[int] = []
        for _ in range(TOKENS):
            unread = ids[-1:] or prompt
            tokens = (api.llama_token * len(unread))(*unread)
            if api.llama_decode(context, api.llama_batch_get_one(tokens, len(unread))):
                raise RuntimeError("llama.cpp's pass failed.")
            ids.append(int(np.ctypeslib.as_array(api.llama_get_logits_ith(context, -1), (vocab_size,)).argmax()))
        return ids

    try:
        yield generate
    finally:
        api.llama_free(context)
        api.llama_model_free(model)
