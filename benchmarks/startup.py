"""Seconds from `playground serve` to a visitor's first token, with the weights on disk.

And seconds to a usable Start tab in Chromium, with no model on disk. The download runs meanwhile, and is thrown away.
Given the folder of another checkout, it starts that one and this one in turns.
"""

import argparse
import asyncio
import contextlib
import statistics
import tempfile
import time
from pathlib import Path

from playwright.sync_api import Browser, sync_playwright

from benchmarks.contest import spread
from benchmarks.server import started, together
from benchmarks.workloads import story
from scripts.browser import launch
from scripts.local_server import local_server

START_TAB_TARGET = 10  # seconds


def first_token_seconds() -> tuple[float, float]:
    """By the clock, and the processor time that the server has used by then."""
    start = time.perf_counter()
    with started() as server:
        asyncio.run(together(server, [story(0, tokens=1)]))
        return time.perf_counter() - start, sum(server.process.cpu_times()[:2])


def start_tab_seconds(browser: Browser) -> float:
    """Until a new visitor sees the probabilities. The button must then add a word."""
    with (
        tempfile.TemporaryDirectory() as empty,
        tempfile.TemporaryFile() as log,
        browser.new_page(viewport={"width": 1366, "height": 768}) as page,
    ):
        start = time.perf_counter()
        with local_server({"HF_HUB_CACHE": empty, "HF_XET_CACHE": empty}, log) as url:
            page.goto(url, wait_until="commit")
            page.locator(".start-chance", has_text="%").first.wait_for()
            seconds = time.perf_counter() - start
            page.get_by_role("button", name="Pick the next word").click()
            page.locator(".start-sentence .picked").wait_for()
    return seconds


def start_tab_row(rounds: int) -> str:
    with sync_playwright() as playwright:
        browser = launch(playwright)
        seconds = [start_tab_seconds(browser) for _ in range(rounds)]
    target = f"under {START_TAB_TARGET} s"
    verdict = target if statistics.median(seconds) < START_TAB_TARGET else f"**{target}, missed**"
    return f"| . | {spread(seconds)} | {verdict} |"


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.startup", description=__doc__)
    parser.add_argument("other", nargs="?", type=Path, help="the folder of another checkout")
    parser.add_argument("--rounds", type=int, default=3, help="starts of each, after one that is not timed (default 3)")
    arguments = parser.parse_args()
    if arguments.rounds < 1:
        parser.error("--rounds must be at least 1")
    if arguments.other and not (arguments.other / "playground").is_dir():
        parser.error(f"{arguments.other} has no playground folder: name a checkout of this project")
    times: dict[Path, list[tuple[float, float]]] = {folder: [] for folder in (Path(), arguments.other) if folder}
    for _ in range(1 + arguments.rounds):  # the first start may download the weights, and compile the kernels
        for folder, rounds in times.items():
            with contextlib.chdir(folder):  # `python -m` looks there first
                rounds.append(first_token_seconds())
    print("| Checkout | To the first token | Processor time |\n|---|---|---|")
    for folder, rounds in times.items():
        clock, processor = zip(*rounds[1:], strict=True)
        span = f"{statistics.median(clock):.1f} s ({min(clock):.1f} to {max(clock):.1f})"
        print(f"| {folder} | {span} | {statistics.median(processor):.1f} s |")
    print("\n| Checkout | To a usable Start tab, with no model downloaded | Target |\n|---|---|---|")
    print(start_tab_row(arguments.rounds))


if __name__ == "__main__":
    main()
