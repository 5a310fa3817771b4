"""The rows for one user. Our side goes through `playground.run` or `playground.stream`, and traces everything."""

import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from itertools import islice
from statistics import median
from typing import Any

import numpy as np
import torch

import playground
from benchmarks import baselines, sampler
from benchmarks.contest import Contest, Line, race, speedup, spread
from benchmarks.workloads import (
    APPLES,
    APPLES_REPLY,
    CAUSAL,
    ENDLESS,
    INFILL,
    PREFIX,
    PROMPT,
    SOURCE,
    STOP_ID,
    SUFFIX,
    TRANSLATOR,
)
from playground.engines.loading.registry import registry
from playground.runs.service.rows import ROWS

GENERATE = "transformers' `generate`"

_TOPICS = ["tides", "bees", "glass", "maps", "salt", "clocks", "owls", "bread", "ice", "comets"]
_CANDIDATES = [" the sea", " a ship", " his wife", " the storm", " nothing at all", " a light", " the rocks", " dawn"]


def _ids(kind: str, **fields: Any) -> list[int]:
    return list(playground.run({"kind": kind, "model": CAUSAL, "prompt": PROMPT} | fields).outputs[0].token_ids)


def greedy(repeats: int) -> Iterator[Line]:
    limits: list[float] = []
    contest = Contest(
        lambda: _ids("sample", preset="greedy", max_new_tokens=64),
        lambda: baselines.generate(PROMPT, 64, do_sample=False),
        prepare=lambda: limits.append(64 * _seconds_to_read(2 * baselines.stock(CAUSAL)[0].num_parameters())),
        same_result=True,
    )
    ours, baseline = race_afresh(contest, repeats)
    yield speedup("One stream of 64 tokens, greedy", GENERATE, ours, baseline, 2)
    share, against = median(limits) / median(ours), "reading the bfloat16 weights 64 times from memory"
    figures = spread(ours), spread(limits), f"{share:.0%} of the limit"
    yield Line("The same, against memory bandwidth", against, *figures, "75%", share >= 0.75)


def _seconds_to_read(size: int) -> float:
    """With every core, at the best of several tries."""
    threads, tries = torch.get_num_threads(), []
    parts = np.array_split(np.arange(size // 4, dtype=np.int32), threads)
    with ThreadPoolExecutor(threads) as pool:
        for _ in range(8):
            start = time.perf_counter()
            list(pool.map(np.max, parts))
            tries.append(time.perf_counter() - start)
    return min(tries)


def top_p(repeats: int) -> Iterator[Line]:
    contest = Contest(
        lambda: len(_ids("sample", preset="raw", top_p=0.9, max_new_tokens=64, **ENDLESS)),
        lambda: len(baselines.generate(PROMPT, 64, min_new_tokens=64, do_sample=True, top_k=0, top_p=0.9)),
        same_result=True,
    )
    yield speedup("One stream of 64 tokens, top-p", GENERATE, *race_afresh(contest, repeats), 2)


def beams(repeats: int) -> Iterator[Line]:
    contest = Contest(
        lambda: _ids("beam", beam_width=4, max_new_tokens=32, scoring="transformers"),
        lambda: baselines.generate(PROMPT, 32, do_sample=False, num_beams=4, early_stopping=True),
        same_result=True,
    )
    yield speedup("4 beams, 32 tokens", GENERATE, *race_afresh(contest, repeats), 2)


def search(repeats: int) -> Iterator[Line]:
    """Ours is the whole request: the budget, the greedy finish, and greedy and a beam to compare with."""

    def prefixes() -> int:
        request = {"kind": "search", "model": CAUSAL, "prompt": PROMPT, "preset": "raw", "budget": 256}
        return len(playground.run(request | ENDLESS).steps)

    contest = Contest(
        prefixes, lambda: len(_ids("sample", preset="raw", max_new_tokens=256, **ENDLESS)), same_result=True
    )
    work = "A search of 256 prefixes, for 5 texts of 50 tokens"
    yield speedup(work, "our sampling of 256 tokens", *race_afresh(contest, repeats), 1)


def translation(repeats: int) -> Iterator[Line]:
    contest = Contest(
        lambda: _ids("beam", model=TRANSLATOR, prompt=SOURCE, beam_width=4, max_new_tokens=64, scoring="transformers"),
        lambda: baselines.translate(SOURCE, 64, do_sample=False, num_beams=4, early_stopping=True),
        same_result=True,
    )
    yield speedup("Translating a sentence, t5-small, 4 beams", GENERATE, *race_afresh(contest, repeats), 1)


def infill(repeats: int) -> Iterator[Line]:
    contest = Contest(lambda: playground.run(INFILL), lambda: baselines.infill(PREFIX, SUFFIX, 16))
    yield speedup(
        "Infill, 16 masks, ModernBERT", "a plain loop over the stock model", *race_afresh(contest, repeats), 2.5
    )


def sudoku(repeats: int) -> Iterator[Line]:
    request, seconds = {"kind": "tally", "texts": "sudoku", "temperature": 1, "steps": 16}, []
    for seed in range(repeats):
        start = time.perf_counter()
        [tally] = playground.run(request | {"seed": 1000 * seed}).outputs
        seconds.append(time.perf_counter() - start)
        assert (tally.valid, tally.passes) == (1000, 16)
    work = "1,000 Sudoku runs of the perfect denoiser, 16 passes each"
    yield Line(work, "", spread(seconds), "", "", "under 10 s", max(seconds) < 10)


def decided(repeats: int) -> Iterator[Line]:
    """Everything is as on the Chat tab, so a continuation may go on for 512 tokens. Each round has other dice."""
    reply = playground.run({"kind": "text", "model": CAUSAL, "messages": APPLES, "text": APPLES_REPLY}).outputs[0]
    assert len(reply.token_ids) == 24
    request = {"kind": "decided", "model": CAUSAL, "messages": APPLES, "generated": [*reply.token_ids, STOP_ID]}
    seconds, rows = [], []
    for seed in range(repeats):
        _forget()
        start = time.perf_counter()
        trace = playground.run(request | {"seed": seed})
        seconds.append(time.perf_counter() - start)
        rows.append(trace.stats.sequences_read)
        assert len(trace.outputs[0].points) == 26
    work, result = "Where the answer was decided, for a reply of 24 tokens", f"{median(rows):,.0f} tokens sampled"
    yield Line(work, "", spread(seconds), "", result, "under 30 s", max(seconds) < 30)


def chain(repeats: int) -> Iterator[Line]:
    for name, contest, target in (("top-k on", sampler.top_k, 10), ("top-p alone", sampler.top_p, 5)):
        times = race_afresh(contest(), repeats)
        yield speedup(f"Sampler chain on 32 x 152k logits, {name}", "transformers' processors", *times, target)


def score(repeats: int) -> Iterator[Line]:
    def ranking() -> list[str]:
        request = {"kind": "score", "model": CAUSAL, "prompts": [prompt], "candidates": _CANDIDATES}
        shares = playground.run(request).outputs[0].probabilities
        return sorted(shares, key=shares.__getitem__, reverse=True)

    tokenizer = baselines.stock(CAUSAL)[1]
    prompt = tokenizer.decode(tokenizer.encode(f"{PROMPT} he looked out. " * 20 + "Then he saw")[-200:])
    contest = Contest(ranking, lambda: baselines.ranking(prompt, _CANDIDATES), same_result=True)
    yield speedup(
        "Scoring 8 candidates after 200 tokens", "one pass for each candidate", *race_afresh(contest, repeats), 5
    )


def tenth_turn(repeats: int) -> Iterator[Line]:
    def reply(messages: list[dict[str, str]], tokens: int) -> str:
        request = {"kind": "sample", "model": CAUSAL, "messages": messages, "max_new_tokens": tokens}
        return playground.run(request).outputs[0].text

    chat: list[dict[str, str]] = []
    for topic in _TOPICS:
        chat.append({"role": "user", "content": f"Tell me about {topic}."})
        chat.append({"role": "assistant", "content": reply(chat, 40)})
    ninth, tenth = chat[:-3], chat[:-1]
    contest = Contest(lambda: reply(tenth, 1), lambda: reply(tenth, 1), lambda: reply(ninth, 40), same_result=True)
    yield speedup("First token of a chat's tenth turn", "the same with a cold cache", *race_afresh(contest, repeats), 5)


def long_run(repeats: int) -> Iterator[Line]:
    """Two runs, one 900 tokens ahead of the other, take their steps in turns."""
    request = {"kind": "sample", "model": CAUSAL, "prompt": PROMPT, "max_new_tokens": 1024} | ENDLESS
    late: list[float] = []
    early: list[float] = []
    with closing(playground.stream(request)) as long, closing(playground.stream(request | {"seed": 1})) as short:
        list(islice(long, 976))
        list(islice(short, 76))
        for _ in range(48):
            for steps, times in ((long, late), (short, early)):
                start = time.perf_counter()
                next(steps)
                times.append(time.perf_counter() - start)
    ratio = median(late) / median(early)
    figures = spread(late), spread(early), f"{ratio:.2f}x"
    yield Line("Time a token at 1,000 tokens", "the same at 100", *figures, "at most 1.5x", ratio <= 1.5)


def race_afresh(contest: Contest, repeats: int) -> tuple[list[float], list[float]]:
    """Each side starts each round with empty caches."""
    return race(contest, repeats, _forget)


def _forget() -> None:
    ROWS.clear()
    for loaded in registry().resident():
        if loaded.entry.kind != "masked":
            loaded.model.forget()
