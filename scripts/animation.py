"""Record the README's animation of the Start tab from the running app: python -m scripts.animation"""

import io
from pathlib import Path

from PIL import Image
from playwright.sync_api import Page, sync_playwright

from scripts.browser import launch
from scripts.local_server import local_server

ANIMATION = Path(__file__).parent.parent / "docs" / "start.gif"
FRAME_MS = 50
COLOURS = 128

_ADVANCE = """async (ms) => {
  const moving = document.getAnimations().filter(({ playState }) => playState !== "finished");
  for (const animation of moving)
    if (animation.currentTime + ms < animation.effect.getComputedTiming().endTime) animation.currentTime += ms;
    else animation.finish();
  await new Promise(requestAnimationFrame);
  return moving.length > 0;
}"""


class Film:
    """The page's animations stand still, and are moved on frame by frame, so a slow machine records the same film."""

    def __init__(self, page: Page) -> None:
        self.page = page
        self.frames: list[Image.Image] = []
        self.durations: list[int] = []
        page.context.new_cdp_session(page).send("Animation.setPlaybackRate", {"playbackRate": 0})

    def hold(self, ms: int) -> None:
        self.frames.append(Image.open(io.BytesIO(self.page.locator(".start-stage").screenshot())).convert("RGB"))
        self.durations.append(ms)

    def play(self) -> None:
        while self.page.evaluate(_ADVANCE, FRAME_MS):
            self.hold(FRAME_MS)

    def pick(self) -> None:
        self.page.get_by_role("button", name="Pick the next word").click()
        self.play()
        self.hold(700)

    def slide(self, key: str, steps: int) -> None:
        for _ in range(steps):
            self.page.locator("#start-temperature").press(key)
            self.page.evaluate(_ADVANCE, 1000)
            self.hold(2 * FRAME_MS)
        self.hold(700)

    def save(self, path: Path) -> None:
        """With one palette for all frames, a GIF stores only what changes between them."""
        width, height = self.frames[0].size
        samples = self.frames[::5]
        sheet = Image.new("RGB", (width, height * len(samples)))
        for place, frame in enumerate(samples):
            sheet.paste(frame, (0, place * height))
        palette = sheet.quantize(COLOURS, Image.Quantize.MAXCOVERAGE, kmeans=1)
        first, *others = (frame.quantize(palette=palette, dither=Image.Dither.NONE) for frame in self.frames)
        first.save(path, save_all=True, append_images=others, duration=self.durations, loop=0)


def main() -> None:
    with local_server() as url, sync_playwright() as playwright:
        page = launch(playwright).new_page(viewport={"width": 920, "height": 768})
        page.set_default_timeout(180_000)
        page.add_init_script("Math.random = () => 0")  # the first of the recorded seeds
        page.goto(url)
        page.locator(".start-chance", has_text="%").first.wait_for()
        film = Film(page)
        film.play()
        film.hold(1200)
        film.pick()
        film.slide("ArrowLeft", 7)
        film.slide("ArrowRight", 11)
        film.pick()
        film.hold(1200)
        film.save(ANIMATION)


if __name__ == "__main__":
    main()
