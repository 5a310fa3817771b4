import pytest

from playground import PlaygroundError
from playground.files.contexts import read_contexts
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
        ('{"question": "a", "Choices": ["b", "c", "d"], "answer": 2}', "'2' could mean more than one of its choices"),
        ('{"question": "a", "choices": ["1", "0"], "answer": 0}', "more than one of its choices"),
        (
            '{"question": "a", "options": ["b", "c"], "answer": "whale"}',
            "Line 1: the answer 'whale' is none of its options",
        ),
        ('{"question": "a", "choices": [["b"], ["c"]], "answer": "A"}', "its choices must list 2 to 26 texts"),
        ("question,choices,answer\na,b or c,b", "its choices must list"),
        ("question,choices,A,B,answer\na,b|c,b,c,b", "both choices and a"),
        ('{"question": "a", "context": {"title": "b"}, "answer": "c"}', "its context must be text"),
        ('{"question": "a", "context": "b", "answers": {"text": ["b", "c"]}}', "several different answers"),
        ('{"question": "a", "image": "a.png", "answer": "c"}', "its image cannot be shown"),
        pytest.param("question,answer\n" + "a,1\n" * 1001, "more than 1,000 questions", id="too many"),
    ],
)
def test_a_refusal_names_the_line_and_the_cause(text, words):
    with pytest.raises(PlaygroundError, match=words):
        read(text)


@pytest.mark.parametrize(
    "text",
    [
        '{"question": "Which?", "CHOICES": ["trout", "whale"], "answer": "Whale"}',
        '{"question": "Which?", "choices": ["trout", "whale"], "answer": 2}',
        '{"question": "Which?", "options": {"A": "trout", "B": "whale"}, "answer": "b"}',
        '{"question": "Which?", "options": ["A)trout", "B)whale"], "answer": "(B)"}',
        '{"question": "Which?", "choices": {"text": ["trout", "whale"], "label": ["1", "2"]}, "answerKey": "2"}',
        '{"question": {"stem": "Which?", "choices": [{"text": "trout", "label": "A"}, '
        '{"text": "whale", "label": "B"}]}, "answerKey": "B"}',
        "question,A,B,C,answer\nWhich?,trout,whale,,B",
        "Question;Option_A;Option B;Answer\nWhich?;trout;whale;whale",
        "question,choice1,choice2,answer\nWhich?,trout,whale,2",
        "question,choices,answer\nWhich?,trout | whale,B",
        "question,choices,answer\nWhich?,\"['trout', 'whale']\",B",
    ],
)
def test_options_are_listed_under_their_question(text):
    assert read(text) == [("Which?\nA. trout\nB. whale", "B")]


@pytest.mark.parametrize(("answers", "letters"), [((2, 0), "CA"), ((2, 3), "BC"), ((2, 7), "AB")])
def test_the_whole_file_shows_what_a_number_for_an_answer_means(answers, letters):
    lines = (f'{{"question": "Which?", "choices": ["2", "7", "9"], "answer": {answer}}}' for answer in answers)
    assert "".join(answer for _, answer in read("\n".join(lines))) == letters


@pytest.mark.parametrize("column", ["context", "Passage", "BODY", "instruction"])
def test_a_passage_comes_before_its_question_in_marking_and_in_ranking(column):
    for text in (
        f"question,{column},answer\nWho?,Ada ran.,Ada",
        f'{{"question": "Who?", "{column}": ["Ada ran."], "answers": {{"text": ["Ada", "Ada"]}}}}',
    ):
        assert read(text) == [("Ada ran.\n\nWho?", "Ada")]
        assert read_contexts(text.encode(), "questions")[0].conversations[0][0].content == "Ada ran.\n\nWho?"


def test_a_passage_with_a_true_or_false_answer_asks_for_one():
    text = '{"question": "did ada run", "passage": "Ada ran.", "answer": true}'
    assert read(text) == [("Ada ran.\n\ndid ada run\nTrue or false?", "true")]
