"""`playground sample`, `beam` and their like: one request from flags, with output for a person to read."""

import argparse
from pathlib import Path
from typing import Any

from playground.cli.batch import print_json
from playground.cli.fields import FieldGuide, guides
from playground.cli.progress import ProgressLine
from playground.cli.terminal import Terminal
from playground.errors import PlaygroundError
from playground.requests import AnyRequest, parse
from playground.requests.parsing import read_json
from playground.service.caller import Caller
from playground.storage.contexts import read_contexts
from playground.storage.files import read_file, upload_limit
from playground.trace import Trace

_OPTIONS: dict[str, dict[str, Any]] = {
    "switch": {"action": argparse.BooleanOptionalAction},
    "one": {"metavar": "VALUE"},
    "many": {"metavar": "VALUE", "nargs": "*", "action": "extend"},
    "json": {"metavar": "JSON"},
}
_FIRST = ("model", "prompt", "messages", "prefix", "suffix", "text", "prompts", "conversations", "candidates", "preset")


def add_arguments(parser: argparse.ArgumentParser, command: str) -> None:
    parser.usage = "%(prog)s [options]"
    parser.set_defaults(kind=command, file=None)
    parser.add_argument("--json", action="store_true", help="Print the whole trace as one line of JSON.")
    if command == "score":
        parser.add_argument("--file", help="Read the prompts or conversations from a JSON Lines or CSV file.")
    group = parser.add_argument_group("fields of the request")
    for field in sorted(guides(command), key=lambda field: field.name not in _FIRST):
        # Values stay text here: the request type reads them, and words the refusal as it does at every other door.
        group.add_argument("--" + field.name.replace("_", "-"), help=_help(field), **_OPTIONS[field.shape])


def execute(arguments: argparse.Namespace) -> int:
    request = request_of(arguments)
    with ProgressLine(request.kind, request) as progress:
        from playground.service.run import events  # imports torch, which a refused request need not wait for

        terminal = Terminal(make_way=progress.hide)
        for event in events(request, Caller(trusted=True, progress=progress.report)):
            progress.follow(event)
            if not arguments.json:
                terminal.follow(event)
    assert isinstance(event, Trace)
    if arguments.json:
        print_json(event.to_json())
    else:
        terminal.finish(event)
    return 0


def request_of(arguments: argparse.Namespace) -> AnyRequest:
    given: dict[str, Any] = {"kind": arguments.kind}
    for field in guides(arguments.kind):
        if (value := getattr(arguments, field.name)) is not None:
            given[field.name] = (
                read_json(value, f"--{field.name.replace('_', '-')}") if field.shape == "json" else value
            )
    if arguments.file is not None:
        if given.keys() & {"prompts", "conversations"}:
            raise PlaygroundError("--file takes the place of --prompts and --conversations: give only one of them.")
        contexts = read_contexts(read_file(arguments.file, upload_limit()), Path(arguments.file).name)
        given |= contexts.model_dump(exclude_none=True)
    return parse(given)


def _help(field: FieldGuide) -> str:
    facts = [field.values] if field.shape != "switch" and field.values not in ("text", "list", "object") else []
    facts += [field.default if field.default == "required" else f"default: {field.default}"] * bool(field.default)
    return (field.help + f" [{'; '.join(facts)}]" * bool(facts)).replace("%", "%%")
