"""What the page knows of the host's file of stages: its stages, its error, and how they fare as homework.

A visitor chooses among the file's stages and the exercises, by name, and can supply no code.
"""

import hashlib
import threading
from dataclasses import asdict
from pathlib import Path
from typing import Any

from playground.decoding.stages import own
from playground.decoding.stages.own import files
from playground.decoding.stages.own.definition import DECODER, POLICY, STAGE, Definition
from playground.decoding.stages.registry import STAGES
from playground.errors import PlaygroundError
from playground.lessons.homework.exercises import exercises_for
from playground.lessons.homework.marking import mark
from playground.lessons.homework.report import Report
from playground.settings import settings
from playground.ui.stage_cards import control
from playground.ui.wire import line

_reports: dict[tuple[str, str, str], Report | None] = {}
"""By the file's version, the stage and the exercise. None while it is being checked."""
_one_at_a_time = threading.Lock()


def has_own_stages() -> bool:
    return bool(settings().stages or any(map(own.available, (STAGE, POLICY, DECODER))))


def own_stages(checks: object) -> str:
    """The page asks every few seconds. `checks` lists the [stage, exercise] pairs that the visitor wants checked."""
    loaded = files.current()
    wanted = checks if isinstance(checks, list) else []
    cards = [
        _card(stage, exercises_for(stage.knobs) if name in loaded.definitions else [], _version(loaded.source), wanted)
        for name, stage in own.available().items()
        if name not in STAGES
    ]
    policies, decoders = ([_card(it, [], "", []) for it in own.available(role).values()] for role in (POLICY, DECODER))
    problem, version = _problem(loaded), _version(loaded.running)
    return line(stages=cards, policies=policies, decoders=decoders, problem=problem, version=version)


def _version(source: bytes | None) -> str:
    return hashlib.sha256(source or b"").hexdigest()[:16]


def _problem(loaded: files.Loaded) -> str | None:
    if loaded.error:
        then = "The last good version keeps running." if loaded.definitions else "Mend the file and save it."
        return f"{loaded.error.removesuffix('.')}. {then}"
    for name, it in loaded.definitions.items():
        if it.role == STAGE and name in STAGES:
            return f"{name} is the name of a built-in stage. To add yours, give it another, such as my_{name}."
    return None


def _card(stage: Definition, exercises: list[str], version: str, wanted: list[object]) -> dict[str, Any]:
    reports = [_report(version, stage.name, it) for it in exercises if [stage.name, it] in wanted]
    return {
        "name": stage.name,
        "label": stage.name,
        "summary": stage.summary,
        "isProcessor": stage.is_processor,
        "knobs": [control(name, knob) for name, knob in stage.knobs.items()],
        "exercises": exercises,
        "reports": [asdict(report) for report in reports if report],
    }


def _report(version: str, stage: str, against: str) -> Report | None:
    """Each version is checked once, however many ask, and nobody waits for it."""
    key = version, stage, against
    if key not in _reports:
        for old in list(_reports):
            if old[0] != version:
                _reports.pop(old, None)
        _reports[key] = None
        threading.Thread(target=_check, args=key, name="homework", daemon=True).start()
    return _reports[key]


def _check(version: str, stage: str, against: str) -> None:
    with _one_at_a_time:
        if (version, stage, against) in _reports:  # and the file has not been saved again meanwhile
            try:
                report = mark(Path(settings().stages).expanduser(), against, stage)
            except (PlaygroundError, OSError) as error:
                report = Report(against, "error", str(error))
            _reports[version, stage, against] = report
