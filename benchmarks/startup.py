"""Seconds from `playground serve` to a visitor's first token, with the weights on disk.

And seconds to a usable Start tab in Chromium, with no model on disk. The download runs meanwhile, and is thrown away.
"""

import argparse
import asyncio
import statistics
import tempfile
import time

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
    return f"| To a usable Start tab, with no model downloaded | {spread(seconds)} | {verdict} |"


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.startup", description=__doc__)
    parser.add_argument("--rounds", type=int, default=3, help="starts, after one that is not timed (default 3)")
    arguments = parser.parse_args()
    if arguments.rounds < 1:
        parser.error("--rounds must be at least 1")
    first_token_seconds()  # The first start may download the weights, and compile the kernels.
    clock, processor = zip(*(first_token_seconds() for _ in range(arguments.rounds)), strict=True)
    print("| From the start | Time | Target |\n|---|---|---|")
    print(f"| To the first token | {spread(clock)}, with {spread(processor)} of processor time | |")
    print(start_tab_row(arguments.rounds))


if __name__ == "__main__":
    main()
