"""`playground open FILE`: a server's response, or a saved trace, for a person to read. It loads no model."""

import argparse
import sys
from typing import Any

from playground.cli.batch import print_json
from playground.cli.terminal import Terminal
from playground.errors import PlaygroundError
from playground.files.files import upload_limit
from playground.files.responses.opening import trace_of
from playground.files.traces import load, read_trace
from playground.runs.requests import parse


def add_arguments(parser: argparse.ArgumentParser, command: str) -> None:
    parser.add_argument(
        "file", metavar="FILE", help="A response's JSON or event stream, or a trace. - is standard input."
    )
    parser.add_argument(
        "--temperature", type=float, help="The response's, or 1 if its server cuts first. Top-p and min-p need it."
    )
    parser.add_argument("--json", action="store_true", help="Print the whole trace as one line of JSON.")


def execute(arguments: argparse.Namespace) -> int:
    piped = arguments.file == "-"
    trace = read_trace(sys.stdin.buffer.read(upload_limit() + 1)) if piped else load(arguments.file)
    if arguments.temperature is not None:
        if trace.request.kind != "response":
            raise PlaygroundError("--temperature is for a server's response, and this is a saved run: leave it out.")
        told: Any = parse(dict(trace.request) | {"temperature": arguments.temperature})
        trace = trace_of(told)
    if arguments.json:
        print_json(trace.to_json())
    else:
        Terminal(make_way=lambda: None).finish(trace)
    return 0
