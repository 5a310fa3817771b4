import csv
import io
import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from playground.errors import PlaygroundError
from playground.files.contexts import read_contexts
from playground.runs.requests import parse
from tests.pythons import OPEN_BRACKETS, TRAILING_COMMA
from tests.traces import seeded

PROMPTS = {"prompts": ['Café, or "tea"?', "Two\nlines "]}
BRIEF, HI, WHY = (
    {"role": role, "content": content} for role, content in (("system", "Be brief."), ("user", "Hi"), ("user", "Why?"))
)
TALKS = {"conversations": [[BRIEF, HI], [WHY]]}
CLEAN = 'id,prompt\n1,"Café, or ""tea""?"\n2,"Two\nlines "\n'


def read(text, name="contexts.csv", encoding="utf-8"):
    return read_contexts(text.encode(encoding), name)[0].model_dump(exclude_none=True)


def lines(*values):
    return "".join(json.dumps(value) + "\n" for value in values)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be"])
@pytest.mark.parametrize("newline", ["\n", "\r\n", "\r"])
def test_any_unicode_encoding_and_line_ending_gives_the_clean_result(encoding, newline):
    assert read(CLEAN.replace("\n", newline), encoding=encoding) == PROMPTS


@pytest.mark.parametrize(
    "text",
    [
        'id;prompt\n1;"Café, or ""tea""?"\n2;"Two\nlines "',
        'PROMPT\tId\nCafé, or "tea"?\t1\n"Two\nlines "\t2\n',
        'Prompts\nCafé, or "tea"?\n\n"Two\nlines "\n',
        'id, prompt\n1, "Café, or ""tea""?"\n2, "Two\nlines "\n',
        "sep=,\n" + CLEAN,
        "My class, week 3\n,\n\n" + CLEAN + ",\n\n",
        "Questions\n" + CLEAN,
        CLEAN.replace("\n2", "\nid,prompt\n2"),
        f"```csv\n{CLEAN}```\n",
    ],
)
def test_a_table_as_people_save_it_gives_the_clean_result(text):
    assert read(text) == PROMPTS


@pytest.mark.parametrize(
    "text",
    [
        "system,user\nBe brief.,Hi\n,Why?\n",
        "Question;System prompt\nHi;Be brief.\nWhy?\n",
        "system,prompt\nBe brief.,Hi\n,Why?\n",
        "id,role,content\na,System,Be brief.\nb,user,Why?\na,user,Hi\n",
        "ID,Role,Content\n1,system,Be brief.\n,user,Hi\n2,user,Why?\n",
    ],
)
def test_a_table_can_hold_conversations(text):
    assert read(text) == TALKS


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        (lines(*PROMPTS["prompts"]), PROMPTS),
        (lines(*({"Prompt": prompt, "id": 1} for prompt in PROMPTS["prompts"])), PROMPTS),
        (json.dumps(PROMPTS["prompts"], indent=2), PROMPTS),
        (json.dumps(PROMPTS), PROMPTS),
        (lines([BRIEF, HI], [WHY]), TALKS),
        (lines({"messages": [BRIEF, HI | {"name": "x"}]}, {"conversation": [WHY]}), TALKS),
        (lines({"system": "Be brief.", "user": "Hi"}, {"prompt": [WHY]}), TALKS),
        (json.dumps(TALKS["conversations"], indent=1), TALKS),
        (json.dumps([BRIEF, HI], indent=1), {"conversations": [[BRIEF, HI]]}),
        ('"a\u2028b"\n\n\ufeff"c"', {"prompts": ["a\u2028b", "c"]}),
    ],
)
def test_json_in_each_form_is_read(text, expected):
    assert read(text, "contexts.jsonl") == expected
    assert parse({"kind": "score", "candidates": ["a"]} | expected).model_dump(include=set(expected)) == expected


@pytest.mark.parametrize(
    ("name", "data", "cause"),
    [
        ("a.csv", b"", "no prompt"),
        ("a.csv", b"prompt\n", "no prompt"),
        ("a.csv", b"text\nHello\n", "Line 1 is not a header"),
        ("a.csv", b"1,user,Hi\n1,assistant,Hello\n", "Line 2 holds a role"),
        ("a.csv", b'id,prompt\n1,"a\nb"\n2,Hello, world\n', "Line 4 has 3 cells"),
        ("a.csv", b'id,prompt\n1,a\n2,"open\n3,c\n', "Line 3 has a quote"),
        ("a.csv", b"id,prompt\n1,a\n2,\n", "Line 3 has nothing in its prompt"),
        ("a.csv", b"prompt,Prompt\na,b\n", "Line 1 names the column prompt twice"),
        ("a.csv", b"prompt,question\na,b\n", "Line 2 has both"),
        ("a.csv", b"role,content\nuser,a\nteacher,b\n", "Line 3: role must be"),
        ("a.csv", "prompt\ncafé\nthé".encode()[:-1], "Line 3 is not readable as UTF-8"),
        ("a.csv", "Вопрос\nПривет, мир\n".encode("cp1251"), "not a header.* read as Windows-1251"),
        ("a.xlsx", b"PK\x03\x04", "workbook"),
        ("a.jsonl", b'"a"\n\n{"prompt": \n"c"\n', "Line 3 is not valid JSON"),
        ("a.jsonl", b'"a"\n{"prompt": "b",}\n', f"Line 2 .* {TRAILING_COMMA}"),
        ("a.jsonl", b'# mine\n"a"\n', "Line 1 .* no comments"),
        ("a.jsonl", lines("a", [HI]).encode(), "Line 2 is a conversation"),
        ("a.jsonl", lines("a", 7).encode(), "Line 2 must be a string"),
        ("a.jsonl", lines([{"role": "user"}]).encode(), "Line 1: each message"),
        ("a.jsonl", lines("\ud800").encode(), "Line 1 holds half"),
        ("a.json", b'["a", null]', "Entry 2"),
        ("a.json", b"[" * 9999, OPEN_BRACKETS),
        ("a.jsonl", lines("a").encode() * 1001, "more than 1,000"),
        ("a.csv", b"prompt" + b"\n" * 100_001, "more than 100,000 lines"),
        ("a.csv", b"x" * (2**20 + 1), "limit of 1 MB"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_bad_file_is_refused_with_its_cause_and_line(monkeypatch, name, data, cause):
    monkeypatch.setenv("PLAYGROUND_MAX_UPLOAD_MB", "1")
    with pytest.raises(PlaygroundError, match=cause):
        read_contexts(data, name)


@seeded
@given(st.lists(st.text('a é,;"\t\n|中').map("x{}".format), min_size=1), st.sampled_from(",;\t"), st.booleans())
def test_whatever_a_spreadsheet_writes_comes_back(prompts, separator, numbered):
    sheet = io.StringIO()
    rows = [[number, text][not numbered :] for number, text in enumerate(["prompt", *prompts])]
    csv.writer(sheet, delimiter=separator).writerows(rows)
    assert read(sheet.getvalue()) == {"prompts": prompts}


def test_a_no_break_space_is_a_plain_one_in_a_table_and_is_kept_in_json():
    assert read_contexts("prompt\nThe\xa0sky is\n".encode(), "a.csv")[0].prompts == ["The sky is"]
    assert read_contexts('"The\xa0sky is"\n'.encode(), "a.jsonl")[0].prompts == ["The\xa0sky is"]
