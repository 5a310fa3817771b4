"""Finds a Chromium for the browser tests and screenshots. Run as a script, it installs one if there is none."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

from playwright.sync_api import Browser, Playwright, sync_playwright

FIX = (
    "No Chromium was found. Run `python -m playwright install chromium`, or set PLAYGROUND_BROWSER to a browser's path."
)
NAMES = ("chromium", "chromium-browser", "google-chrome", "google-chrome-stable", "microsoft-edge")
MAC_CHROME = "/Applications/Google Chrome.app/Contents/MacOS/Google Chrome"


def find(playwright: Playwright) -> str | None:
    if chosen := os.environ.get("PLAYGROUND_BROWSER"):
        return shutil.which(chosen)
    places = [*map(shutil.which, NAMES), MAC_CHROME, playwright.chromium.executable_path]
    return next((place for place in places if place and Path(place).is_file()), None)


def launch(playwright: Playwright) -> Browser:
    if (path := find(playwright)) is None:
        raise FileNotFoundError(FIX)
    return playwright.chromium.launch(executable_path=path, args=["--disable-gpu", "--disable-quic"])


def installers() -> list[list[str]]:
    is_root = hasattr(os, "geteuid") and os.geteuid() == 0
    debian = ["sh", "-c", "apt-get update -qq && apt-get install -y -qq chromium"]
    own = [sys.executable, "-m", "playwright", "install", "chromium"]
    return [debian, own] if is_root and shutil.which("apt-get") else [own]


def main() -> None:
    with sync_playwright() as playwright:
        for command in installers():
            if find(playwright) is None:
                subprocess.run(command, check=False)
        print(find(playwright) or FIX)


if __name__ == "__main__":
    main()
