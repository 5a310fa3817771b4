"""Finds a Chromium for the browser tests and screenshots. Run as a script, it installs one if there is none."""

import os
import shutil
import subprocess
import sys
from collections.abc import Sequence
from pathlib import Path

from playwright.sync_api import Browser, Playwright, sync_playwright

FIX = (
    "No Chromium was found. Run `python -m playwright install chromium`, or set PLAYGROUND_BROWSER to a browser's path."
)
NAMES = ("chromium", "chromium-browser", "google-chrome", "google-chrome-stable", "microsoft-edge")
# The headless shell draws pages as Chromium does, but spends no time on a window around each one.
LIGHTEST_FIRST = ("chromium-headless-shell", *NAMES)
MAC_CHROME = "/Applications/Google Chrome.app/Contents/MacOS/Google Chrome"


def find(playwright: Playwright, names: Sequence[str] = NAMES) -> str | None:
    if chosen := os.environ.get("PLAYGROUND_BROWSER"):
        return shutil.which(chosen)
    places = [*map(shutil.which, names), MAC_CHROME, playwright.chromium.executable_path]
    return next((place for place in places if place and Path(place).is_file()), None)


def launch(playwright: Playwright, names: Sequence[str] = NAMES) -> Browser:
    if (path := find(playwright, names)) is None:
        raise FileNotFoundError(FIX)
    return playwright.chromium.launch(executable_path=path, args=["--disable-gpu", "--disable-quic"])


def installers() -> list[list[str]]:
    is_root = hasattr(os, "geteuid") and os.geteuid() == 0
    install = "apt-get install -y -qq"
    debian = ["sh", "-c", f"apt-get update -qq && {install} chromium && {install} chromium-headless-shell"]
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
