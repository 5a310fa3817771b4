"""`playground run`: JSON requests in, one line of JSON out for each."""

import argparse
import json
import re
import sys
from pathlib import Path

from playground.cli.encoding import add_encoding, tell_encoding
from playground.cli.progress import ProgressLine
from playground.cli.running import add_stop_flag, run_shown
from playground.errors import PlaygroundError
from playground.files.charsets import decode
from playground.files.json_lines import Entry, entries
from playground.runs.requests import parse
from playground.runs.trace import Trace


def add_arguments(parser: argparse.ArgumentParser, command: str) -> None:
    parser.add_argument("file", metavar="FILE", help="One JSON request, or JSON Lines. - is standard input.")
    add_encoding(parser)
    add_stop_flag(parser)


def execute(arguments: argparse.Namespace) -> int:
    try:
        requests = _requests(arguments.file, arguments.encoding)
    except PlaygroundError as error:
        requests = [Entry(1, problem=str(error))]
    status = 0
    for number, entry in enumerate(requests, 1):
        try:
            trace, interrupted = _run(entry, f"Request {number:,} of {len(requests):,}", arguments.stop_after)
            line = trace.to_json()
        except Exception as error:  # one request's fault must not lose the others
            line, status, interrupted = json.dumps({"error": _reason(error)}), 2, False
        print_json(line)
        if interrupted:
            raise KeyboardInterrupt
    return status


def print_json(line: str) -> None:
    """ASCII only, so that no encoding or line splitter can break it, and it holds no code for a terminal."""
    print(re.sub(r"[^ -~]+", lambda run: json.dumps(run[0])[1:-1], line), flush=True)


def _requests(file: str, encoding: str | None) -> list[Entry]:
    try:
        data = sys.stdin.buffer.read() if file == "-" else Path(file).read_bytes()
    except OSError as error:
        raise PlaygroundError(f"Cannot read {file!r}: {error.strerror}.") from None
    # A byte that the encoding lacks is kept as a lone surrogate, so only the request that holds it is refused.
    decoded = decode(data, encoding, errors="surrogateescape")
    tell_encoding(decoded)
    if not (found := list(entries(decoded.text))):
        raise PlaygroundError('The input holds no request. Give one such as {"kind": "sample", "prompt": "Hello"}.')
    return found


def _run(entry: Entry, title: str, stop_after: int | None) -> tuple[Trace, bool]:
    if entry.problem:
        raise PlaygroundError(entry.problem)
    if isinstance(entry.value, list):
        raise PlaygroundError(f"Line {entry.line:,} is a list. A request is a JSON object: put one on each line.")
    request = parse(entry.value)
    with ProgressLine(title) as progress:
        return run_shown(request, progress, stop_after)


def _reason(error: Exception) -> str:
    if isinstance(error, PlaygroundError):
        return str(error)
    return f"The run failed with {type(error).__name__}: {' '.join(str(error).split())[:500]}"
