"""Reads questions and their expected answers, for an `accuracy` request: JSON Lines, a JSON array, or a table."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from playground.errors import PlaygroundError, within
from playground.files.charsets import Decoded
from playground.files.json_lines import values
from playground.files.lists import placed, read_list
from playground.files.question_parts import PARTS, Options, options_in, passages_in
from playground.files.tables import column_name, rows
from playground.runs.kinds.accuracy.options import with_options
from playground.runs.kinds.accuracy.request import Question

_SPELLINGS = {
    "question": ("question", "prompt", "input", "user", "problem"),
    "answer": (
        *("answer", "expected", "expected answer", "expected output", "correct answer", "target", "ideal"),
        *("answer key", "answerkey", "correct option"),
    ),
    "system": ("system", "system prompt"),
}
_COLUMNS = PARTS | {word + ending: name for name, words in _SPELLINGS.items() for word in words for ending in ("", "s")}
_SPREADSHEET_ERROR = re.compile(r"#(?:N/A|NAME\?|(?:DIV/0|VALUE|REF|NUM|NULL|SPILL)!)")
_NO_HEADER = "begin with the line question,answer"


@dataclass
class _Entry:
    """Its options are added last, since it takes the whole file to tell whether they are counted from 0 or 1."""

    where: str
    asked: Question
    options: Options | None


def read_questions(data: bytes, name: str, encoding: str | None = None) -> tuple[list[Question], Decoded]:
    """The questions, and the text that they came from, whose `notice` the user must be shown."""
    found, decoded = read_list(data, name, encoding, _from_json, _from_table, "questions")
    if not found:
        raise PlaygroundError(f"There is no question to read: {_NO_HEADER}, and put one on each line under it.")
    readings = [set(it.options.readings(it.asked.answer)) for it in found if it.options]
    ways = set.intersection(*readings) if readings else set()
    return [_completed(entry, ways) for entry in found], decoded


def _from_table(text: str) -> Iterator[_Entry]:
    for line, row in rows(text, _COLUMNS, lambda names: "question" in names, _NO_HEADER):
        cells, where = {name: cell.strip() for name, cell in row.items()}, f"Line {line:,}"
        if column_name(cells["question"]) in ("total", "totals", "grand total"):
            raise PlaygroundError(f"{where} is a spreadsheet's total, not a question: delete it.")
        if errors := list(filter(_SPREADSHEET_ERROR.fullmatch, cells.values())):
            raise PlaygroundError(f"{where} holds the spreadsheet error {errors[0]}: mend that cell.")
        yield _entry(cells, where)


def _from_json(text: str) -> Iterator[_Entry]:
    for line, value in values(text):
        if isinstance(value, dict) and isinstance(value.get("questions"), list):
            value = value["questions"]
        for where, item in placed(value, line) if isinstance(value, list) else [(f"Line {line:,}", value)]:
            yield _entry(_by_column(item, where), where)


def _by_column(item: object, where: str) -> dict[str, Any]:
    if not isinstance(item, dict):
        raise PlaygroundError(f'{where} must be an object, such as {{"question": "What is 2 + 2?", "answer": 4}}.')
    if isinstance(inner := item.get("question"), dict) and "stem" in inner:  # as in ARC's own files
        item = item | inner | {"question": inner["stem"]}
    record = {}
    for key, value in item.items():
        if (name := _COLUMNS.get(column_name(key))) and value is not None:
            if name in record:
                raise PlaygroundError(f"{where} gives its {name} twice: remove {key[:40]!r}, or the other.")
            record[name] = value.replace("\xa0", " ") if isinstance(value, str) else value  # as in a table
    return record


def _entry(record: dict[str, Any], where: str) -> _Entry:
    if record.get("system"):
        raise PlaygroundError(f"{where} has a system prompt of its own: remove it, and give one for the whole run.")
    if not str(record.get("question", "")).strip():
        raise PlaygroundError(f"{where} has no question: fill it in, or delete it.")
    with within(where):
        asked = Question(question=record["question"], answer=_one_answer(record.get("answer", "")))
        if passages := passages_in(record):
            # BoolQ asks "is it…", to which a model says yes or no.
            ending = "\nTrue or false?" if asked.answer.lower() in ("true", "false") else ""
            asked = Question(question="\n\n".join([*passages, asked.question + ending]), answer=asked.answer)
        return _Entry(where, asked, options_in(record))


def _one_answer(answer: object) -> Any:
    """SQuAD lists what each of its readers answered, under "text"."""
    texts = answer.get("text") if isinstance(answer, dict) else None
    if not (texts and isinstance(texts, list)):
        return answer
    if any(text != texts[0] for text in texts):
        raise PlaygroundError("answers lists several different answers to its context: keep one.")
    return texts[0]


def _completed(entry: _Entry, ways: set[str]) -> Question:
    asked, options = entry.asked, entry.options
    if options is None:
        return asked
    with within(entry.where):
        letter = options.letter_of(asked.answer, ways) if asked.answer.strip() else ""
        return Question(question=with_options(asked.question, options.texts), answer=letter)
