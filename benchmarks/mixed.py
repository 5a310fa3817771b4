"""A soak in which a few visitors send small requests of every sort, as a class does that is left to explore."""

import asyncio
import itertools
import random
import time
from collections.abc import AsyncIterator
from typing import Any

from benchmarks.checks import Check, stories
from benchmarks.loads import prose, toy
from benchmarks.server import Server, together
from benchmarks.workloads import CAUSAL, INFILL, MASKED

VISITORS = 4
GIGABYTES = 3
GROWTH = 1.05
"""Memory is flat if the last third of the soak takes at most this many times as much as the third before it."""


def _requests(dice: random.Random) -> list[dict[str, Any]]:
    """One of each sort. Their sizes vary, since that is what leaves holes in a heap."""
    [story] = stories(1, tokens=dice.randint(8, 48))
    text = {"model": CAUSAL, "prompt": prose(dice.randint(70, 400))}
    requests = [
        story,
        story | {"n": dice.randint(2, 8)},
        story | {"prompt": None, "messages": [{"role": "user", "content": text["prompt"]}]},
        story | {"regex": " [a-z ]+"},
        story | {"guidance_scale": 1.5},
        story | {"kind": "speculate", "draft": "lookup"},
        text | {"kind": "beam", "beam_width": dice.randint(2, 6), "max_new_tokens": 16},
        text | {"kind": "distribution"},
        text | {"kind": "text", "text": prose(dice.randint(70, 600))},
        {"kind": "score", "model": CAUSAL, "prompts": [prose(99), prose(200)], "candidates": [" yes", " no"]},
        {"kind": "compare", "runs": {"a": story | {"max_new_tokens": 12}}, "seeds": [1, 2]},
        INFILL | {"prefix": text["prompt"], "missing_tokens": dice.randint(2, 8)},
        text | {"kind": "continue", "model": MASKED, "max_new_tokens": 8},
        toy(30, max_new_tokens=dice.randint(10, 100)),
    ]
    return dice.sample(requests, len(requests))


async def mixed_soak(server: Server, seconds: int) -> AsyncIterator[Check]:
    async def visit(dice: random.Random) -> int:
        done = 0
        for request in itertools.chain.from_iterable(map(_requests, itertools.repeat(dice))):
            if time.perf_counter() > end:
                break
            await together(server, [request])
            done += 1
        return done

    end = time.perf_counter() + seconds
    watcher = asyncio.create_task(server.watch_memory(sizes := list[float]()))
    runs = sum(await asyncio.gather(*(visit(random.Random(seed)) for seed in range(VISITORS))))
    watcher.cancel()
    first, second, third = (max(sizes[len(sizes) * part // 3 : len(sizes) * (part + 1) // 3]) for part in range(3))
    claim = f"{VISITORS} visitors on mixed requests for {seconds} s: memory is flat and under {GIGABYTES} GB"
    seen = f"{runs} runs; at most {first:.2f}, {second:.2f} and {third:.2f} GB in the three thirds"
    yield Check(claim, seen, max(sizes) < GIGABYTES and third <= GROWTH * second)
