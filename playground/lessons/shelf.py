"""The lessons on offer: those that ship with the package, and the host's."""

import functools
import logging
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from playground.errors import PlaygroundError
from playground.lessons.lesson_file import Lesson, Tab, read_lesson
from playground.paths import ASSETS
from playground.settings import settings, variable

LESSONS = ASSETS / "lessons"

_log = logging.getLogger(__name__)


@dataclass(frozen=True)
class LessonForPage:
    """What the page needs to teach one lesson. It holds neither the goals nor the solution."""

    id: str
    title: str
    topic: str
    """The title of its class."""
    tab: Tab
    intro: str
    question: str
    options: list[str]
    answer: int
    """An index into `options`."""
    explanation: str
    request: dict[str, Any]
    models: list[str]
    """Those that its run names. A host may not offer them all."""
    look: str
    task: str
    hint: str
    kind: str
    """The kind of the student's trace that the challenge judges."""


def lesson_cards() -> list[LessonForPage]:
    """A card for each lesson, in the order of the files' names."""
    cards = []
    topic = next(filter(None, (lesson.script.topic for lesson in lessons().values())), "")
    for lesson in lessons().values():
        topic = lesson.script.topic or topic
        cards.append(_for_page(lesson, topic))
    return cards


def lessons() -> dict[str, Lesson]:
    return _read_folders(settings().lessons_dir)


@functools.cache
def _read_folders(extra: str) -> dict[str, Lesson]:
    """A host's file replaces a shipped one of the same name. A broken file is logged and left out."""
    found = {}
    for folder in [LESSONS, Path(extra).expanduser()] if extra else [LESSONS]:
        if not folder.is_dir():
            _log.warning("%s: %s is not a folder.", variable("lessons_dir"), folder.name)
        for file in sorted(folder.glob("[!.]*.toml")):
            try:
                found[file.stem] = read_lesson(file)
            except PlaygroundError as problem:
                _log.warning("A lesson was left out. %s", problem)
    return dict(sorted(found.items()))


def _for_page(lesson: Lesson, topic: str) -> LessonForPage:
    script = lesson.script
    return LessonForPage(
        id=lesson.id,
        title=script.title,
        topic=topic,
        tab=script.tab,
        intro=script.intro,
        question=script.question,
        options=list(script.options),
        answer=script.answer - 1,
        explanation=script.explanation,
        request=lesson.request.model_dump(mode="json"),
        models=[role.name for role in lesson.request.models().values() if role.name],
        look=script.look,
        task=script.challenge.task,
        hint=script.challenge.hint,
        kind=lesson.start.kind,
    )
