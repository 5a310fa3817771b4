"""The strain check of the browser: how long the largest run keeps the page from answering."""

import asyncio
import time
from collections.abc import AsyncIterator

from playwright.sync_api import sync_playwright

from benchmarks.checks import Check
from benchmarks.server import Server
from benchmarks.workloads import story
from playground.files.links import make_link
from scripts.browser import launch

_WATCH = """
window.freezes = [];
new PerformanceObserver((list) => freezes.push(...list.getEntries().map(({ duration }) => duration / 1000)))
  .observe({ type: "longtask" });
"""
"""The browser reports each task that takes it over 50 ms."""
_DETAILS = "document.querySelector('#sampler-tab .workspace .machinery')"


async def browser(server: Server) -> AsyncIterator[Check]:
    seconds, freezes = await asyncio.to_thread(_watch_run, server)
    seen = f"busy for {sum(freezes):.0f} of its {seconds:.0f} s, {max(freezes, default=0):.2f} s at most at a time"
    holds = sum(freezes) < seconds / 2 and max(freezes, default=0) < 1
    yield Check("The page answers during n = 32 of 512 tokens", seen, holds)


def _watch_run(server: Server) -> tuple[float, list[float]]:
    link = make_link({"tab": "sampler", "request": story(0, tokens=512) | {"n": 32}})
    with sync_playwright() as playwright:
        page = launch(playwright).new_page(viewport={"width": 1366, "height": 768})
        page.set_default_timeout(600_000)
        page.add_init_script(_WATCH)
        # A short run comes first, since loading the page is not the large run's doing.
        page.goto(f"{server.url}/#{make_link({'tab': 'sampler', 'request': story(1, tokens=8)})}")
        page.wait_for_selector("#sampler-tab .chart svg", state="attached", timeout=60_000)
        page.evaluate("freezes.length = 0")
        start = time.perf_counter()
        page.goto(f"{server.url}/#{link}")
        # Playwright's own locators would search all the tokens many times a second.
        page.wait_for_function(f"{_DETAILS}?.textContent.includes('512 forward passes')", polling=500)
        page.wait_for_timeout(1000)  # for the last drawing
        return time.perf_counter() - start, page.evaluate("freezes")
