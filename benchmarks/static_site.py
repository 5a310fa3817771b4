"""The sizes of a built site, and how long a moved slider takes to redraw: python -m benchmarks.static_site FOLDER"""

import argparse
import json
from pathlib import Path
from statistics import median

from playwright.sync_api import Browser, Page, sync_playwright

from scripts import browser as chromium
from scripts.file_server import file_server

LOADED = """() => ["navigation", "resource"].flatMap((type) => performance.getEntriesByType(type))
    .reduce((bytes, entry) => bytes + entry.decodedBodySize, 0)"""
SWEEP = """async (slider) => {
    const [result, times] = [document.querySelector(".result"), []];
    const painted = () => new Promise((done) => requestAnimationFrame(() => setTimeout(done)));
    const last = Number(slider.max);
    for (let at = 0; at <= last; at += Math.ceil(last / 16)) {
        await painted();
        const drawn = new Promise((done) =>
            new MutationObserver(() => result.ariaBusy === "false" && done()).observe(result, { attributes: true }));
        const start = performance.now();
        slider.value = at;
        slider.dispatchEvent(new Event("input"));
        await drawn;
        await painted();
        times.push(performance.now() - start);
    }
    return times;
}"""


def fresh_page(browser: Browser, address: str) -> Page:
    page = browser.new_page(viewport={"width": 1366, "height": 768})
    page.goto(address)
    return page


def p95(times: list[float]) -> float:
    return sorted(times)[int(0.95 * len(times))]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    folder = parser.parse_args().folder
    sizes = [file.stat().st_size for file in folder.rglob("*") if file.is_file()]
    print(f"The whole site: {sum(sizes) / 1e6:.1f} MB in {len(sizes):,} files")
    print(f"A hand-in, before its runs: {(folder / 'replay.txt').stat().st_size / 1e3:,.0f} kB")
    with file_server(folder) as address, sync_playwright() as playwright:
        page = fresh_page(chromium.launch(playwright, chromium.LIGHTEST_FIRST), address)
        page.wait_for_selector(".start-token")
        print(f"The first page: {page.evaluate(LOADED) / 1e3:,.0f} kB, uncompressed")
        print("Lesson | kB more to open it | Redraw from a moved slider to the painted frame, in ms: median | p95")
        everything = []
        for card in json.loads((folder / "course.json").read_bytes())["lessons"]:
            page.evaluate("performance.clearResourceTimings()")
            before = page.evaluate(LOADED)
            page.goto(f"{address}#lesson={card['id']}")
            page.locator(".lesson").get_by_role("button", name=card["options"][0], exact=True).click()
            page.get_by_role("button", name="On to the challenge").wait_for()
            line = f"{card['id']} | {(page.evaluate(LOADED) - before) / 1e3:,.0f}"
            if (slider := page.locator(".controls input[type=range]").first).count():
                slider.evaluate(SWEEP)  # which loads the positions
                everything += (times := slider.evaluate(SWEEP))
                line += f" | {median(times):.0f} | {p95(times):.0f}"
            print(line, flush=True)
        if everything:
            print(f"All {len(everything)} moves: median {median(everything):.0f} ms, p95 {p95(everything):.0f} ms")


if __name__ == "__main__":
    main()
