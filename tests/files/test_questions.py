import pytest

from playground import PlaygroundError
from playground.files.questions import read_questions

READ = [("What is 2 + 2?", "4"), ("Name a café, please", "Zoë")]
LINES = (
    '{"question": "What is 2 + 2?", "answer": 4}\n{"Prompt": "Name a café, please", "Expected_Answer": "Zoë", "id": 1}'
)


def read(text, name="questions", encoding="utf-8"):
    return [(it.question, it.answer) for it in read_questions(text.encode(encoding), name)[0]]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
@pytest.mark.parametrize(
    "text",
    [
        'question,answer\nWhat is 2 + 2?,4\n"Name a café, please",Zoë',
        "Questions\r\n\r\nID;Expected;QUESTION\r\n1; 4 ;What is 2 + 2?\r\n;;\r\n2;Zoë;Name a café, please\r\n",
        "input\ttarget\nWhat is 2 + 2?\t4\nName a café, please\tZoë\n",
        LINES,
        LINES.replace("What is", "What\xa0is"),
        "[" + LINES.replace("\n", ",\n") + "]",
        '{"questions": [' + LINES.replace("\n", ",") + "]}",
    ],
)
def test_a_file_is_read_however_it_was_saved(text, encoding):
    assert read(text, encoding=encoding) == READ


@pytest.mark.parametrize(("given", "answer"), [("0", "0"), ("1e-7", "0.0000001"), ("false", "false"), ("null", "")])
def test_a_json_answer_becomes_text(given, answer):
    assert read(f'{{"question": "a", "answer": {given}}}') == [("a", answer)]


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("", "no question to read"),
        ("question,answer\n", "no question to read"),
        ("What is 2 + 2?,4", "begin with the line question,answer"),
        ("question,answer\nIf a, then what?,b", "Line 2 has 3 cells"),
        ("question,answer\na,1\n,2", "Line 3 has no question"),
        ("question,answer\na,1\nTotal:,1", "Line 3 is a spreadsheet's total"),
        ("question,answer\na,#DIV/0!", "Line 2 holds the spreadsheet error"),
        ("question,answer,target\na,1,2", "column answer twice"),
        ("system,question,answer\nBe brief.,a,1", "Line 2 has a system prompt"),
        ('{"question": "a", "answer": 1, "target": 2}', "Line 1 gives its answer twice"),
        ('{"question": "a", "answer": ["b", "c"]}', "Line 1: answer must be text, not a list"),
        ('{"question": "\\ud83d", "answer": "b"}', "half of a character"),
        ('{"question": "a", "answer": "\\ud83d"}', "half of a character"),
        ('["a"]', "Entry 1 of the list at line 1 must be an object"),
        ('{"question": "a"}\n{"question": ', "Line 2 is not valid JSON"),
        pytest.param("question,answer\n" + "a,1\n" * 1001, "more than 1,000 questions", id="too many"),
    ],
)
def test_a_refusal_names_the_line_and_the_cause(text, words):
    with pytest.raises(PlaygroundError, match=words):
        read(text)
