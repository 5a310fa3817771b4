import csv
import io
import json
import signal
import sys
from collections import Counter

import pytest

from playground import PlaygroundError
from playground.cli import main
from playground.cli.progress import ProgressLine
from playground.files.code import as_command, as_python
from playground.files.links import fingerprint, make_link, read_link
from playground.files.traces import read_trace
from playground.runs.figures.csv_export import csv_text
from playground.runs.kinds.accuracy.checks import ballot, expected_number, gist, is_right
from tests.runs.service.asking import ask, turns
from tests.traces import MARKUP, changed

TABLE = "sure: 7 1\nlikely: 7 0.6, 8 0.4\nhidden: um 0.4, 7 0.35, 9 0.25\num: 1 0.5, 2 0.5\nendless: endless 1"
RAW = {"kind": "sample", "table": TABLE, "preset": "raw"}
RUNS = {
    "greedy": RAW | {"temperature": 0},
    "raw": RAW,
    "vote": RAW | {"n": 15},
    "beam": {"kind": "beam", "table": TABLE},
}


def quiz(*prompts, **fields):
    questions = [{"question": prompt, "answer": 7} for prompt in prompts or ("sure", "likely", "hidden", "endless")]
    toy = {"as_chat": False, "check": "last_number", "max_new_tokens": 4, "runs": RUNS}
    return {"questions": questions} | toy | fields


@pytest.mark.parametrize(
    ("check", "expected", "right", "wrong"),
    [
        ("exact", "Paris", [" paris.", "“PARIS”\n"], ["It is Paris", "Pari", ""]),
        ("exact", "1,200", ["1200.0", "1200."], ["-1200", "1200 km"]),
        ("exact", "C#", ["c#."], ["C"]),
        ("contains", "no", ["No, never.", "I know: no"], ["I know", "nothing"]),
        ("contains", "New York.", ["in new\nyork, I think"], ["New Yorker"]),
        ("contains", "4", ["4 or 5", "It is 4.0.", "3-4"], ["14", "4.5", "-4", "4,000"]),
        ("contains", "$4", ["It costs $4."], ["$4.50", "$45"]),
        ("contains", "北京", ["首都是北京。"], ["南京"]),
        ("contains", "café's (a+)", ["The CAFE\u0301’s (a+)"], ["café's aa"]),
        ("last_number", "12", ["7 + 5 = 12.", "$12.00"], ["12 or 13", "twelve", "-12"]),
        ("last_number", "9 * 2 = 18\n#### 1,018", ["1018"], ["18"]),
        ("last_number", "4250", [" \\boxed{4{,}250}"], ["250"]),
        ("last_number", "-40", [" The balance is -$40.", "$-40"], ["$40"]),
        ("last_number", "2500", [" About 2.5e3."], ["2500e3"]),
        ("last_number", "5 km", ["5", "5km", "5 kilometres"], ["5 m", "5 metres", "0.5 km"]),
        ("last_number", "60", ["60%"], ["1/60", "2^60"]),
        ("exact", "1/2", ["0.5", "\\frac{1}{2}"], [" -1/2", "2"]),
        ("exact", "50", ["50."], ["50%"]),
        ("exact", "2 + 5 = 7\n#### 7", ["7", "5 + 2\n#### 7"], ["2"]),
        ("contains", "2 + 5 = 7\n#### 7", [" It is 7.", "#### 1. Add\n7"], ["2 + 5", "7 + 1\n#### 8"]),
        ("contains", "5 km", ["5km", "5.0 km."], [" It is 0.5 km.", "-5 km", "1/5 km", "5 km/h", "5 km²"]),
        ("contains", "2", ["2 m"], ["1/2", "x^2", "5 m²", "CO2", "2e3", "2 million"]),
        ("contains", "Python 3.1", ["python 3.1."], ["Python 3.10", "Python 3.1.4"]),
        ("contains", "C", ["It is C.", "(c)"], ["C#", "C++", "5 °C", "B.C."]),
        ("contains", "I", ["I", "I is right"], ["I think B", "I'm not sure"]),
        (
            "contains",
            "A",
            ["A", "a.", "A) trout", "A is right", "I pick A here", "**A**"],
            [" B, because a whale breathes air.", "A whale, so B", "B. A whale does", "U.S.A.", "A+"],
        ),
        ("json", "", [' {"a": [1, null]}\n', "null"], ["", "{'a': 1}", '{"a": 1', "NaN", "```\n1\n```", "[" * 99_999]),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_check_tells_right_from_wrong(check, expected, right, wrong):
    assert [text for text in right + wrong if is_right(text, expected, check)] == right


def test_an_expected_number_is_read_or_refused_but_never_guessed():
    read = {"$1,200.50": "1200.5", "−7 °C": "-7", "1.2E+01": "12", "x = 3": "3", "60 km/h": "60"}
    read |= {"1/2": "0.5", "-$7": "-7", "2²": "4", "5 m^2": "5", "R5": "5"}
    assert {it: expected_number(it).value for it in read} == read
    assert not any(map(expected_number, ["3,5", "1 200", "(7)", "7-", "#DIV/0!", "seven"]))


def test_a_reply_picks_an_option_by_its_first_letter_or_else_by_its_text():
    question = "Which is a city?\nA. New\nB. trout\nC. New York"
    right, wrong = ["C", "c) New York", "New York."], ["A. New\nB. trout\nC. New York", "B, not C", "New", "a city"]
    for check, more in (("exact", []), ("contains", ["It is New York, not a trout.", "C, not A"])):
        assert [text for text in right + more + wrong if is_right(text, "C", check, question)] == right + more


def test_a_text_that_was_cut_off_casts_no_vote_on_its_last_number():
    table = "sum: 9 0.8, 5 0.2\n9: minus 1\nminus: 4 1\n4: is 1\nis: 5 1"
    pool = {"table": table, "preset": "raw", "n": 15, "max_new_tokens": 4}
    [reply] = ask("accuracy", **quiz("sum", runs={"vote": {"kind": "sample"} | pool})).steps
    assert Counter(it.text for it in reply.texts).most_common(1)[0][0] == " 9 minus 4 is"
    assert reply.texts[reply.winner].text == " 5"
    chosen = ask("choose", **pool, prompt="sum", rules=["vote"], answer="last_number")
    assert (chosen.outputs[0].text, set(chosen.outputs[0].answers)) == (" 5", {"5", None})
    assert "casts no vote" in chosen.notices[0]


def test_the_grid_shows_the_answer_and_not_the_echo_of_the_question():
    asked = "What is the capital of Peru?", "Lima"
    assert gist("The capital city is Lima.", *asked, "contains") == "Lima"
    assert gist("The capital of Peru is Cusco.", *asked, "contains") == "…Cusco."
    assert (gist("Peru", *asked, "exact"), gist(" ", *asked, "json")) == ("Peru", "(empty)")


def test_a_text_votes_with_what_the_check_reads_or_with_the_part_that_is_named():
    assert ballot("Yes, 7.", "last_number", None) == "7"
    assert ballot("Yes, 7.", "contains", None) == "yes, 7"
    assert ballot("Yes, 7.", "contains", "first_word") == "yes"
    assert ballot('{"a":1,"b":2}', "json", None) == ballot('{"b": 2, "a": 1}', "json", None) is not None


def test_each_decoder_gets_the_marks_that_the_toy_implies():
    trace = ask("accuracy", **quiz())
    marks = {label: [it.right for it in trace.steps if it.label == label] for label in RUNS}
    assert (marks["greedy"], marks["beam"]) == ([True, True, False, False], [True, True, True, False])
    greedy, _, vote, beam = trace.outputs
    assert (greedy.accuracy, beam.accuracy, beam.differences[0].wins, beam.differences[0].losses) == (0.5, 0.75, 1, 0)
    assert [(it.cut_off, it.texts) for it in (greedy, vote)] == [(1, 4), (15, 60)]
    assert trace.notices == []


@pytest.mark.parametrize("seed", range(3))
def test_a_vote_takes_the_commonest_answer_of_what_sample_draws_even_if_it_is_wrong(seed):
    trace = ask("accuracy", **quiz(*["likely"] * 20, seed=seed, runs={"raw": RAW, "vote": RAW | {"n": 3}}))
    for alone, vote in zip(trace.steps[::2], trace.steps[1::2], strict=True):
        drawn = [it.text for it in ask(**RAW, prompt="likely", n=3, seed=vote.seed).outputs]
        assert [it.text for it in vote.texts] == drawn
        assert vote.right == (drawn.count(" 7") >= 2)
        assert vote.winner == drawn.index(Counter(drawn).most_common(1)[0][0])
        assert alone.texts == vote.texts[:1]
    assert 0 < trace.outputs[0].right < 20  # On the same darts, all twenty would be right or wrong together.
    assert "19 repeats" in trace.notices[0]


def test_texts_that_never_end_and_votes_that_never_agree_get_advice():
    cut_off, split = ask("accuracy", **quiz("endless")).notices
    assert "Raise the limit" in cut_off
    assert "first word" in split


def test_a_chat_question_follows_the_system_prompt_and_shared_fields_reach_every_decoder(small):
    questions = [{"question": "Hi", "answer": "x"}]
    trace = ask("accuracy", questions=questions, system="Be brief.", max_new_tokens=5, model="writer")
    assert [(it.label, it.texts) for it in trace.outputs] == [("greedy", 1), ("chat", 1), ("vote of 5", 5)]
    alone = ask("sample", messages=turns("Hi", system="Be brief."), max_new_tokens=5, seed=trace.steps[1].seed)
    assert trace.steps[1].texts[0].token_ids == alone.outputs[0].token_ids


@pytest.mark.parametrize(
    ("fields", "words"),
    [
        ({"questions": []}, "questions is empty"),
        ({"questions": [{"question": "sure"}]}, "questions.0 has no expected answer"),
        ({"questions": [{"question": "sure", "answer": "3,5"}]}, "'3,5', which is not one number"),
        ({"questions": [{"question": "sure", "answer": 1}] * 1001}, "PLAYGROUND_MAX_CONTEXTS"),
        ({"questions": [{"question": "a" * 100_000, "answer": 1}]}, "PLAYGROUND_MAX_INPUT_CHARS"),
        ({"questions": [{"question": "sure", "answer": 1}] * 99, "max_new_tokens": 50}, "MAX_ACCURACY_TOKENS"),
        ({"questions": [{"question": "unknown", "answer": 1}]}, r"runs.greedy: .*At question 1\."),
        ({"max_new_tokens": 257}, "PLAYGROUND_MAX_BEAM_TOKENS"),
        ({"runs": {"a": {"kind": "text"}}}, "'a' needs a kind: sample or beam"),
        ({"runs": {"a": RAW | {"prompt": "sure"}}}, "'a' has prompt"),
        ({"runs": {"a": RAW | {"top_p": 2}}}, "runs.a.top_p must be at most 1"),
        ({"as_chat": True}, "switch as_chat off"),
        ({"system": "Be brief."}, "system belongs to a chat"),
    ],
)
def test_a_refusal_names_the_field(fields, words):
    with pytest.raises(PlaygroundError, match=words):
        ask("accuracy", **quiz(**fields))


@pytest.mark.parametrize(
    ("path", "value"),
    [
        ("steps.0.label", "other"),
        ("steps.0.label", "raw"),
        ("steps.0.question", 9),
        ("steps.0.winner", 1),
        ("steps.0.right", False),
        ("outputs.0.high", 2),
    ],
)
def test_a_damaged_trace_is_refused(path, value):
    with pytest.raises(PlaygroundError, match="damaged"):
        read_trace(json.dumps(changed(ask("accuracy", **quiz()).to_dict(), path, value)).encode())


def test_a_trace_a_link_and_code_give_the_same_result(capsys, monkeypatch):
    trace = ask("accuracy", **quiz(seed=3))
    assert read_trace(trace.to_json().encode()).outputs == trace.outputs
    assert read_link(make_link({"tab": "evaluate", "request": trace.request})).request == trace.request
    exec(as_python(trace.request), {})
    assert "greedy: 50% (15% to 85%)" in capsys.readouterr().out
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(as_command(trace.request).split("\n")[1].encode())))
    assert main(["run", "-"]) == 0
    again = read_trace(capsys.readouterr().out.encode())
    assert fingerprint(again) == fingerprint(trace) != fingerprint(ask("accuracy", **quiz(seed=4)))


def test_the_tables_and_the_figure_hold_the_results_and_keep_text_inert():
    trace = ask("accuracy", **quiz("sure", "hidden", runs={"=1+1": RUNS["greedy"], MARKUP: RUNS["vote"]}))
    texts = list(csv.DictReader(io.StringIO(trace.to_csv())))
    assert (len(texts), sum(row["right"] != "" for row in texts), texts[0]["decoder"]) == (32, 4, "'=1+1")
    first, second = csv.DictReader(io.StringIO(csv_text(trace.summary())))
    assert (first["accuracy"], first["p_value against =1+1"], second["p_value against =1+1"]) == ("0.5", "", "1.0")
    figure = trace.figures()["intervals"]
    assert figure.data[0].error_x.array[0] == pytest.approx(0.9055 - 0.5, abs=1e-4)
    assert "<" not in "".join(figure.layout.yaxis.ticktext)


@pytest.fixture
def command(tmp_path):
    (tmp_path / "quiz.csv").write_text("Question;Expected\nsure;7\nhidden;7\nendless;7\n")
    flags = ["--no-as-chat", "--max-new-tokens", "4", "--runs", json.dumps(RUNS)]
    return ["accuracy", "--file", str(tmp_path / "quiz.csv"), *flags]


def test_the_command_reads_a_file_and_reports_progress(command, capsys, monkeypatch):
    monkeypatch.setattr("playground.cli.progress.SECONDS_BETWEEN_LINES", 0)
    assert main(command) == 0
    out, err = capsys.readouterr()
    assert "accuracy: Question 2 of 3 (33%)" in err
    assert "greedy 1 of 3 33.3% 6.1% to 79.2% 1 of 3 texts" in " ".join(out.split())
    assert "“beam” won 1 question against “greedy”, and lost 0. 100% could be noise" in " ".join(out.split())


@pytest.mark.parametrize("door", ["accuracy", "run"])
def test_ctrl_c_keeps_the_results_so_far(door, command, capsys, monkeypatch, tmp_path):
    def interrupt(self, message, share):
        if message.startswith("Question 2"):
            signal.raise_signal(signal.SIGINT)

    (tmp_path / "two.jsonl").write_text(f"{json.dumps({'kind': 'accuracy'} | quiz())}\n" * 2)
    monkeypatch.setattr(ProgressLine, "report", interrupt)
    inherited = signal.signal(signal.SIGINT, signal.default_int_handler)  # a run in the background ignores it
    try:
        assert main([*command, "--json"] if door == "accuracy" else ["run", str(tmp_path / "two.jsonl")]) == 130
    finally:
        assert signal.signal(signal.SIGINT, inherited) is signal.default_int_handler
    trace = read_trace(capsys.readouterr().out.encode())
    assert (trace.complete, [it.answered for it in trace.outputs]) == (False, [1, 1, 1, 1])
