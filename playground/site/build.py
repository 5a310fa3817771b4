"""Writing a whole site: the recordings that it lacks, and then the page that shows them."""

import json
from collections.abc import Callable, Iterator, Sequence
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

from playground.errors import PlaygroundError, within
from playground.lessons.lesson_file import Lesson
from playground.lessons.shelf import lesson_cards, lessons
from playground.paths import ASSETS
from playground.progress import Progress, silent
from playground.runs.figures.replay import replay_html, view_styles
from playground.runs.requests import Knobs, Request
from playground.runs.requests.parsing import validate
from playground.site.folder import Folder, as_json
from playground.site.recording import Recorder, Recording, results_in
from playground.site.sources import sources_digest
from playground.ui.intros import intros
from playground.wording import nearest

SPACE_README = (
    b"---\ntitle: Decoding Playground\nsdk: static\n---\n\nA course on how a language model chooses its words.\n"
)


@dataclass(frozen=True)
class Built:
    recorded: int
    kept: int
    """Recordings from an earlier build that were still right."""


def build(
    path: Path,
    lesson_ids: Sequence[str] = (),
    *,
    examples: bool = True,
    playground: str | None = None,
    progress: Progress = silent,
) -> Built:
    """With no `lesson_ids`, it takes every lesson. `playground` is the address that links to a live model lead to."""
    for name in lesson_ids:
        if name not in lessons():
            advice = nearest(name, lessons(), 0.4) or f" Choose from: {', '.join(lessons())}."
            raise PlaygroundError(f"--lessons: there is no lesson called {name[:60]!r}.{advice}")
    cards = [card for card in lesson_cards() if not lesson_ids or card.id in lesson_ids]
    tabs = {name: (tab.purpose, tab.examples if examples else []) for name, tab in intros().items()}
    shelf = _Shelf(Folder(path), len(cards) + sum(len(it) for _, it in tabs.values()), progress)

    # On the site, the request of a lesson or an example only names its recording, and no model has to be on offer.
    def asking(recording: str) -> dict[str, Any]:
        return {"request": {"recording": recording}, "models": []}

    course = {
        "isRecorded": True,
        "playground": playground,
        "knobs": Knobs(preset="raw").model_dump(mode="json"),
        "metered": [],
        "startModel": json.loads((ASSETS / "start.json").read_bytes())["model"],
        "lessons": [asdict(card) | asking(shelf.lesson(lessons()[card.id])) for card in cards],
        "intros": {
            name: {
                "purpose": purpose,
                "examples": [
                    {"label": it.label} | asking(shelf.example(it.label, validate(it.request))) for it in offered
                ],
            }
            for name, (purpose, offered) in tabs.items()
        },
    }
    pages = [shelf.folder.write(name, content) for name, content in (*page_files(), ("course.json", as_json(course)))]
    if not shelf.folder.has("README.md"):
        shelf.folder.write("README.md", SPACE_README)
    shelf.folder.keep_only({*pages, *shelf.files})
    return Built(shelf.recorded, shelf.done - shelf.recorded)


def page_files() -> Iterator[tuple[str, bytes]]:
    """All that needs no model. They lie as they do on a server, so the page's scripts find each other."""
    for pattern in ("js/**/*.js", "css/*.css", "examples/*.json", "start.json", "icon.svg"):
        for file in ASSETS.glob(pattern):
            yield file.relative_to(ASSETS).as_posix(), file.read_bytes()
    yield "css/views.css", view_styles().encode()
    yield "replay.txt", replay_html([]).encode()
    yield ".nojekyll", b""
    yield "index.html", (ASSETS / "site.html").read_bytes()


class _Shelf:
    """Gives the file name of each recording, and makes those that the folder lacks."""

    def __init__(self, folder: Folder, total: int, progress: Progress) -> None:
        self.folder, self.total, self.progress = folder, total, progress
        self.files: set[str] = set()
        self.done = self.recorded = 0

    def lesson(self, lesson: Lesson) -> str:
        attempts = map(lesson.attempt, lesson.script.challenge.attempts)
        requests = [lesson.request, lesson.solution, *attempts]
        return self._file(f"lesson {lesson.id}", repr(lesson.script), requests, lambda it: it.lesson(lesson))

    def example(self, label: str, request: Request) -> str:
        return self._file(f"example “{label}”", "", [request], lambda it: it.example(request))

    def _file(self, title: str, words: str, requests: list[Request], record: Callable[[Recorder], Recording]) -> str:
        def progress(message: str, _share: float | None) -> None:
            self.progress(f"{title}, {message}", self.done / self.total)

        with within(title):
            name = f"recordings/{sources_digest(words, requests, progress)}.json"
            recording = json.loads((self.folder.path / name).read_bytes()) if self.folder.has(name) else None
            if not recording or not all(map(self.folder.has, results_in(recording))):
                progress("starting", None)
                recording = record(Recorder(self.folder, progress))
                self.folder.write(name, as_json(recording))
                self.recorded += 1
        self.files |= {name, *results_in(recording)}
        self.done += 1
        return name
