"""The columns that hold the rest of a question: a passage to read, and options to choose from."""

import ast
import re
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from string import ascii_uppercase
from typing import Any

from playground.errors import PlaygroundError

LETTERS = ascii_uppercase
_PASSAGES = [
    word + ending
    for word in (
        *("instruction", "background", "context", "passage", "paragraph", "article"),
        *("document", "story", "body", "text", "table"),
    )
    for ending in ("", "s")
]
_LISTS = ["choices", "options", "answer_choices", "answer_options", "alternatives", "candidates", "endings"]
_SINGLE = [
    *"abcdefghij",
    *(
        f"{word}{gap}{label}"
        for word in ("option", "choice", "answer", "ending", "sol", "op")
        for gap in ("", "_")
        for label in [*"abcdefghij", *map(str, range(11))]
    ),
]
PARTS = {name.replace("_", " "): name for name in (*_PASSAGES, *_LISTS, *_SINGLE, "image")}
"""Each column's name, by its spelling."""


@dataclass(frozen=True)
class Options:
    column: str
    texts: list[str]
    labels: list[str]
    """What the file calls each one, if it does."""

    def readings(self, answer: str) -> dict[str, int]:
        """Which option the answer names, by each way to read it. A 2 may be a text, or count from 0, or from 1."""
        size, name = len(self.texts), answer.strip(" ().").casefold()
        ways: dict[str, Sequence[object]] = {"letter": self.labels or LETTERS[:size]}
        if any(map(str.isdigit, self.labels)):
            ways = {"letter": LETTERS[:size], "label": self.labels}
        else:
            ways |= {"from 0": range(size), "from 1": range(1, size + 1)}
        found = {way: at for way, names in ways.items() for at, it in enumerate(names) if str(it).casefold() == name}
        if "letter" in found:
            return {"label": found["letter"]}
        texts, text = [it.casefold() for it in self.texts], answer.strip().casefold()
        if answer.strip() in self.texts:
            return found | {"text": self.texts.index(answer.strip())}
        return found | ({"text": texts.index(text)} if text in texts else {})

    def letter_of(self, answer: str, ways: Collection[str]) -> str:
        """`ways` are those that fit every answer of the file, if any does."""
        places = {at for way, at in self.readings(answer).items() if way in ways or not ways}
        if len(places) == 1:
            return LETTERS[places.pop()]
        fault = "could mean more than one" if places else "is none"
        raise PlaygroundError(
            f"the answer {answer[:40]!r} {fault} of its {self.column}: write the right one's letter, A for the first."
        )


def passages_in(record: Mapping[str, Any]) -> list[str]:
    if record.get("image"):
        raise PlaygroundError("its image cannot be shown to the model: remove the questions that need one.")
    passages = []
    for name in filter(record.get, _PASSAGES):
        parts = record[name] if isinstance(record[name], list) else [record[name]]
        if not all(isinstance(part, str) for part in parts):
            raise PlaygroundError(f"its {name} must be text, or a list of texts.")
        passages += [part.strip() for part in parts if part.strip()]
    return passages


def options_in(record: Mapping[str, Any]) -> Options | None:
    lists, singles = ([name for name in names if record.get(name, "") not in ("", [])] for names in (_LISTS, _SINGLE))
    if len(columns := lists + singles[:1]) > 1:
        raise PlaygroundError(f"it has options under both {columns[0]} and {columns[1]}: remove one.")
    if lists:
        return _listed(lists[0], record[lists[0]])
    if singles:
        labelled = {re.sub(r"^.*?([a-j]|\d+)$", r"\1", name): record[name] for name in singles}
        return _listed(f"options ({', '.join(singles)})", labelled)
    return None


def _listed(column: str, value: Any) -> Options:
    """From a list, an object with a key for each label, ARC's two shapes, or a table's cell."""
    labels: Any = []
    if isinstance(value, str):
        value = _split(value.strip())
    if isinstance(value, dict):
        labels, value = (
            (value.get("label", []), value["text"]) if "text" in value else (list(value), list(value.values()))
        )
    elif isinstance(value, list) and all(isinstance(it, dict) for it in value):
        labels, value = [it["label"] for it in value if "label" in it], [it.get("text") for it in value]
    if not (
        isinstance(value, list)
        and isinstance(labels, list)
        and 2 <= len(value) <= len(LETTERS)
        and len(labels) in (0, len(value))
        and all(isinstance(it, str | int | float) and str(it).strip() for it in value)
    ):
        raise PlaygroundError(f'its {column} must list 2 to {len(LETTERS)} texts, as in ["trout", "whale"].')
    texts = [str(it).strip() for it in value]
    lettered = [
        re.fullmatch(rf"(?is)\(?{letter} ?[.):]\s*(.+)", it) for letter, it in zip(LETTERS, texts, strict=False)
    ]
    if all(lettered):  # such as "A) trout"
        texts = [it[1] for it in lettered if it]
    return Options(column, texts, [str(label) for label in labels])


def _split(cell: str) -> object:
    """A cell may hold a list as JSON or Python writes it, or options with a line, a bar or a semicolon between them."""
    if not cell.startswith(("[", "{")):
        return cell.split(next((it for it in "\n|;" if it in cell), "\n"))
    try:
        return ast.literal_eval(cell)
    except (ValueError, TypeError, SyntaxError, RecursionError, MemoryError):
        return None
