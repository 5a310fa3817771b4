"""The rows that go through the page: a class of visitors, the bytes sent, and a knob in Chromium."""

import asyncio
import time
from collections.abc import Iterator
from pathlib import Path
from statistics import quantiles

from playwright.sync_api import sync_playwright

from benchmarks import baselines
from benchmarks.contest import Line, speedup, spread
from benchmarks.server import Visit, serving, together
from benchmarks.workloads import story
from scripts.browser import launch

VISITORS = 30
MOVES = 60

_BALANCED = {"temperature": 0.8, "top_k": 40, "top_p": 0.9, "min_p": 0.05, "repetition_penalty": 1.15}


def classroom(repeats: int) -> Iterator[Line]:
    """The baseline is too slow to repeat, so its 30 runs are made once, some after each of our rounds."""
    rounds, waits, memory, baseline = [], [], [], 0.0
    baselines.generate("Warm", 4)
    with serving() as server:
        for turn in range(repeats + 1):
            requests = [story(1 + turn * VISITORS + index) for index in range(VISITORS)]
            start = time.perf_counter()
            visits = asyncio.run(together(server, requests))
            seconds = time.perf_counter() - start
            memory.append(server.gigabytes())
            if any(len(visit.steps) != 64 for visit in visits):
                raise AssertionError("A visitor did not get 64 tokens.")
            if turn:  # the first round warms up
                rounds.append(seconds)
                waits.append(max(visit.updates[0][0] for visit in visits) - start)
                start = time.perf_counter()
                for request in requests[turn - 1 :: repeats]:
                    baselines.generate(request["prompt"], 64, min_new_tokens=64, do_sample=True, **_BALANCED)
                baseline += time.perf_counter() - start
    against = "the same 30, one after another, with `generate`"
    yield speedup("30 visitors, 64 tokens each, through the page's routes", against, rounds, [baseline], 6)
    share = max(wait / whole for wait, whole in zip(waits, rounds, strict=True))
    figures = spread(waits), spread(rounds), f"{share:.0%} at worst"
    yield Line("The last visitor's first token", "the whole time", *figures, "25%", share <= 0.25)
    peak = max(memory)
    yield Line("Memory, with both default models and 30 visitors", "", f"{peak:.2f} GB", "", "", "3 GB", peak < 3)


def bytes_sent(repeats: int) -> Iterator[Line]:
    with serving() as server:
        [visit] = asyncio.run(together(server, [story(1, tokens=1050)]))
    late, early = _bytes_a_token(visit, 1000), _bytes_a_token(visit, 100)
    figures = f"{late:,.0f} bytes", f"{early:,.0f} bytes", f"{late / early:.2f}x"
    yield Line("Bytes sent a token at 1,000 tokens", "the same at 100", *figures, "at most 1.5x", late <= 1.5 * early)


def _bytes_a_token(visit: Visit, around: int) -> float:
    near = [(steps, received) for _, steps, received in visit.updates if abs(steps - around) < 40]
    return (near[-1][1] - near[0][1]) / (near[-1][0] - near[0][0])


def knob(repeats: int) -> Iterator[Line]:
    with serving() as server, sync_playwright() as playwright:
        page = launch(playwright).new_page(viewport={"width": 1366, "height": 768})
        page.goto(server.url)
        page.get_by_role("tab", name="Sampler").click()
        page.locator("#sampler-tab .bars").first.wait_for()
        move = Path(__file__).with_name("move_knob.js").read_text()
        for temperature in (1.7, 1.6, 1.5):  # the first may have to ask the model
            page.evaluate(move, temperature)
        before = server.runs_ended()
        seconds = [page.evaluate(move, 0.3 + 0.1 * (turn % 12)) / 1000 for turn in range(MOVES)]
        runs = server.runs_ended() - before
    slow = quantiles(seconds, n=20)[-1]
    result, met = f"p95 {1000 * slow:.0f} ms, {runs} model runs", slow <= 0.06 and not runs
    yield Line("Moving a knob, until Chromium has redrawn", "", spread(seconds), "", result, "60 ms, no model", met)
