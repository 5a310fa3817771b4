"""The JSON values in a saved response: one, or one a line, or the events of a stream."""

import re
from collections.abc import Iterator
from typing import Any

from playground.errors import PlaygroundError
from playground.files.json_lines import entries

_SIGN = re.compile(r'"(?:choices|output|completion_probabilities|logprobs|done|tokens_predicted|error)"\s*:')
_TRACE = re.compile(r'"format"\s*:\s*[1-9]')  # not 0, which may be the log-probability of the token "format"
_EVENT = re.compile(r"^[^\S\n]*data:", re.MULTILINE)
_JSON = re.compile(r"^[^\S\n]*[{\[]", re.MULTILINE)
_PYTHON = re.compile(r"""[\s\[]*+(?:\{\s*+'|[A-Z]\w*+\(\w++=)""")  # {'id': ...}, or ChatCompletion(id=...)


def is_response(text: str) -> bool:
    return bool(_PYTHON.match(text) or (_SIGN.search(text) and not _TRACE.search(text)))


def messages_in(text: str) -> Iterator[Any]:
    """What is passed over leaves its line empty, so that a fault is named by its line in the file."""
    if _PYTHON.match(text):
        raise PlaygroundError(
            "This is a Python dict or object as print shows it, and not JSON. Print json.dumps(reply), or "
            "reply.model_dump_json(), or give the reply itself to playground.from_response."
        )
    if _EVENT.search(text):
        data = (line.strip().partition("data:") for line in text.split("\n"))
        text = "\n".join("" if before or rest.strip() == "[DONE]" else rest for before, _, rest in data)
    elif start := _JSON.search(text):  # A copy from a terminal may begin with the command, or with HTTP's headers.
        text = "\n" * text.count("\n", 0, start.start()) + text[start.start() :]
    for entry in entries(text):
        if entry.problem:
            raise PlaygroundError(f"The response cannot be read. {entry.problem}")
        yield from entry.value if isinstance(entry.value, list) else [entry.value]
