"""`playground open FILE`: a server's response, or a saved trace, for a person to read. It loads no model."""

import argparse
import sys

from playground.cli.batch import print_json
from playground.cli.terminal import Terminal
from playground.files.files import upload_limit
from playground.files.traces import load, read_trace


def add_arguments(parser: argparse.ArgumentParser, command: str) -> None:
    parser.add_argument(
        "file", metavar="FILE", help="A response's JSON or event stream, or a trace. - is standard input."
    )
    parser.add_argument("--json", action="store_true", help="Print the whole trace as one line of JSON.")


def execute(arguments: argparse.Namespace) -> int:
    piped = arguments.file == "-"
    trace = read_trace(sys.stdin.buffer.read(upload_limit() + 1)) if piped else load(arguments.file)
    if arguments.json:
        print_json(trace.to_json())
    else:
        Terminal(make_way=lambda: None).finish(trace)
    return 0
