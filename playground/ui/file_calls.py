"""The unqueued calls that read a file. `python -m playground.ui.file_calls NAME` does one in a child process.

It reads the call's argument as JSON on standard input. Nothing here imports torch or Gradio, so it starts quickly.
"""

import base64
import binascii
import sys
from collections.abc import Callable
from typing import Any

from pydantic_core import from_json

from playground.errors import PlaygroundError
from playground.files.contexts import read_contexts
from playground.files.questions import read_questions
from playground.files.traces import read_trace
from playground.lessons import check_challenge
from playground.runs.figures.csv_export import csv_text
from playground.runs.trace import Trace
from playground.ui.wire import line, trace_line


def _bytes(file: Any) -> bytes:
    try:
        return base64.b64decode(file["data"], validate=True)
    except (binascii.Error, KeyError, TypeError, ValueError):
        raise PlaygroundError("The file did not arrive whole. Choose it again.") from None


def _trace(file: Any) -> Trace:
    return read_trace(_bytes(file))


def _contexts(file: Any) -> str:
    contexts, decoded = read_contexts(_bytes(file), str(file.get("name")))
    return line(contexts=contexts, notice=decoded.notice())


def _questions(file: Any) -> str:
    questions, decoded = read_questions(_bytes(file), str(file.get("name")))
    return line(questions=questions, notice=decoded.notice())


def _summary(file: Any) -> str:
    return line(text=csv_text(_trace(file).summary()))


FILE_CALLS: dict[str, Callable[[Any], str]] = {
    "open_trace": lambda file: trace_line(_trace(file), steps=True),
    "steps_csv": lambda file: line(text=_trace(file).to_csv()),
    "summary_csv": _summary,
    "contexts": _contexts,
    "questions": _questions,
    "challenge": lambda file: line(verdict=check_challenge(str(file.get("lesson")), _trace(file))),
}

if __name__ == "__main__":
    try:
        answer = FILE_CALLS[sys.argv[1]](from_json(sys.stdin.buffer.read()))
    except PlaygroundError as refusal:
        answer = line(error=str(refusal))
    sys.stdout.buffer.write(answer.encode())
