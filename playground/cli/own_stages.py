"""The flags for a user's own stages: `--stages FILE` loads them, and `--stage NAME` turns one on."""

import argparse
import os
import sys
from collections.abc import Sequence

from playground.errors import PlaygroundError
from playground.settings import variable


def add_file_flag(parser: argparse.ArgumentParser) -> None:
    meaning = f"A Python file of your own stages. Left out, {variable('stages')}."
    parser.add_argument("--stages", dest="stages_file", metavar="FILE", help=meaning)


def use_file(path: str | None, keeps_running: bool) -> None:
    """`serve` prints an error in the file and goes on, since the user can still fix the file."""
    if path is not None:
        os.environ[variable("stages")] = path
    if path is None and not keeps_running:
        return
    from playground.decoding.stages.own import files

    if error := files.current().error:
        if not keeps_running:
            raise PlaygroundError(error)
        print(error, file=sys.stderr)


def add_stage_flag(parser: argparse.ArgumentParser) -> None:
    meaning = "Turn on one of your own stages, and set its knobs: --stage top_a a=0.3. May be given several times."
    parser.add_argument("--stage", nargs="+", action="append", metavar=("NAME", "KNOB=VALUE"), help=meaning)


def turned_on(flags: Sequence[Sequence[str]]) -> dict[str, dict[str, object]]:
    """The request's `stages`. A value is read as its knob's type."""
    from playground.decoding.stages.own import definition_of

    stages: dict[str, dict[str, object]] = {}
    for name, *settings in flags:
        knobs, stages[name] = definition_of(name).knobs, {}
        for setting in settings:
            knob, equals, text = setting.partition("=")
            if not equals:
                raise PlaygroundError(f"--stage {name}: write {setting!r} as KNOB=VALUE, such as a=0.3.")
            stages[name][knob] = text if knob in knobs and isinstance(knobs[knob].default, str) else _value(text)
    return stages


def _value(text: str) -> object:
    """Text that is no number is left as it is, so that the request refuses it in its usual words."""
    for kind in (int, float):
        try:
            return kind(text)
        except ValueError:
            continue
    return {"true": True, "false": False}.get(text.lower(), text)
