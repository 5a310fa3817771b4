"""`playground sample`, `beam` and every other kind: one request from flags, with output for a person to read."""

import argparse
from pathlib import Path
from typing import Any

from playground.cli import own_stages
from playground.cli.batch import print_json
from playground.cli.encoding import add_encoding, tell_encoding
from playground.cli.fields import FieldGuide, guides
from playground.cli.progress import ProgressLine
from playground.cli.running import add_stop_flag, run_shown
from playground.cli.terminal import Terminal
from playground.errors import PlaygroundError
from playground.files.contexts import read_contexts
from playground.files.files import read_file, upload_limit
from playground.files.questions import read_questions
from playground.runs.registry import KINDS
from playground.runs.requests import Request, parse
from playground.runs.requests.parsing import read_json

_OPTIONS: dict[str, dict[str, Any]] = {
    "switch": {"action": argparse.BooleanOptionalAction},
    "one": {"metavar": "VALUE"},
    "many": {"metavar": "VALUE", "nargs": "*", "action": "extend"},
    "json": {"metavar": "JSON"},
}
_FROM_FILE = {"score": ("prompts", "conversations"), "accuracy": ("questions",)}
"""The fields that `--file` can fill in, by kind."""
_FIRST = ("model", "prompt", "messages", "prefix", "suffix", "text", "prompts", "conversations", "candidates", "preset")


def add_arguments(parser: argparse.ArgumentParser, command: str) -> None:
    parser.usage = "%(prog)s [options]"
    parser.set_defaults(kind=command, file=None, encoding=None, stage=None)
    parser.add_argument("--json", action="store_true", help="Print the whole trace as one line of JSON.")
    add_stop_flag(parser)
    if listed := _FROM_FILE.get(command):
        parser.add_argument("--file", help=f"Read the {' or '.join(listed)} from a JSON Lines or CSV file.")
        add_encoding(parser)
    if "stages" in KINDS[command].request.model_fields:
        own_stages.add_stage_flag(parser)
    group = parser.add_argument_group("fields of the request")
    for field in sorted(_flagged(command), key=lambda field: field.name not in _FIRST):
        # Values stay text here. The request type converts them, so a refusal reads the same as in Python or HTTP.
        group.add_argument(_flag(field), help=_help(field), **_OPTIONS[field.shape])


def execute(arguments: argparse.Namespace) -> int:
    request = request_of(arguments)
    with ProgressLine(request.kind) as progress:
        terminal = Terminal(make_way=progress.hide)
        trace, interrupted = run_shown(
            request, progress, arguments.stop_after, None if arguments.json else terminal.follow
        )
    if arguments.json:
        print_json(trace.to_json())
    else:
        terminal.finish(trace)
    if interrupted:
        raise KeyboardInterrupt
    return 0


def request_of(arguments: argparse.Namespace) -> Request:
    given: dict[str, Any] = {"kind": arguments.kind}
    for field in _flagged(arguments.kind):
        if (value := getattr(arguments, field.name)) is not None:
            is_json = field.shape == "json" and not (field.name == "texts" and value.isidentifier())  # --texts sudoku
            given[field.name] = read_json(value, _flag(field)) if is_json else value
    if arguments.stage:
        given["stages"] = own_stages.turned_on(arguments.stage)
    if arguments.file is not None:
        given |= _from_file(arguments, given)
    elif arguments.encoding:
        raise PlaygroundError("--encoding says how to read a file: give one with --file.")
    return parse(given)


def _from_file(arguments: argparse.Namespace, given: dict[str, Any]) -> dict[str, Any]:
    if given.keys() & set(listed := _FROM_FILE[arguments.kind]):
        raise PlaygroundError(f"--file takes the place of --{' and --'.join(listed)}: give only one of them.")
    file = read_file(arguments.file, upload_limit()), Path(arguments.file).name, arguments.encoding
    if "questions" in listed:
        questions, decoded = read_questions(*file)
        fields = {"questions": questions}
    else:
        contexts, decoded = read_contexts(*file)
        fields = contexts.model_dump(exclude_none=True)
    tell_encoding(decoded)
    return fields


def _flagged(kind: str) -> list[FieldGuide]:
    """`--stages` names a file, so the field of that name is set with `--stage`."""
    return [field for field in guides(kind) if field.name != "stages"]


def _flag(field: FieldGuide) -> str:
    return "--" + field.name.replace("_", "-")


def _help(field: FieldGuide) -> str:
    facts = [field.values] if field.shape != "switch" and field.values not in ("text", "list", "object") else []
    if field.default:
        facts.append(field.default if field.default == "required" else f"default: {field.default}")
    text = f"{field.help} [{'; '.join(facts)}]" if facts else field.help
    return text.replace("%", "%%")
