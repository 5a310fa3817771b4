"""Take the README's picture from the running app: python -m scripts.screenshot"""

from pathlib import Path

from playwright.sync_api import sync_playwright

from playground.storage.links import make_link
from scripts.browser import launch
from scripts.local_server import local_server

PICTURE = Path(__file__).parent.parent / "docs" / "screenshot.png"
REQUEST = {
    "kind": "sample",
    "prompt": "The capital of France is",
    "preset": "raw",
    "temperature": 0.8,
    "top_k": 40,
    "top_p": 0.95,
    "max_new_tokens": 16,
    "seed": 7,
}


def main() -> None:
    with local_server() as url, sync_playwright() as playwright:
        page = launch(playwright).new_page(viewport={"width": 1366, "height": 768})
        page.set_default_timeout(180_000)
        page.goto(f"{url}/#{make_link({'tab': 'sampler', 'request': REQUEST})}")
        page.locator("#sampler-tab .btn.next").wait_for()
        page.locator("#sampler-tab .written .token").first.click()
        page.get_by_text("which it reached with").locator("visible=true").wait_for()
        page.screenshot(path=PICTURE)


if __name__ == "__main__":
    main()
