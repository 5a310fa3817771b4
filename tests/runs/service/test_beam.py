import math

import pytest

from playground.errors import PlaygroundError
from tests.runs.service.asking import PETS, ask

CORNERED = "<start>: a 0.6, b 0.4\na: b 1\nb: a 1"


def beam(**fields):
    return ask("beam", **{"table": PETS, "prompt": "The", "beam_width": 2} | fields)


def test_a_search_can_be_worked_by_hand():
    trace = beam(num_return_sequences=2)
    assert [(it.text, it.length, it.finish_reason) for it in trace.outputs] == [
        (" dog has", 3, "stop"),
        (" nice woman", 3, "stop"),
    ]
    assert [it.score for it in trace.outputs] == pytest.approx([math.log(0.36) * 6 / 8, math.log(0.2) * 6 / 8])
    assert [(it.text, it.fate) for it in trace.steps[0].extensions] == [
        (" nice", "kept"),
        (" dog", "kept"),
        (" car", "pruned"),
    ]
    assert trace.steps[0].extensions[2].margin == pytest.approx(math.log(4))
    assert trace.stats.forward_passes == 3


def test_a_tie_goes_to_the_earlier_beam_and_then_to_the_lower_id():
    step = beam(table="The: a 0.5, b 0.5\nb: y 0.5, x 0.5\na: x 0.5, y 0.5", beam_width=3).steps[1]
    assert [(it.parent, it.text) for it in step.extensions] == [(0, " y"), (0, " x"), (1, " y"), (1, " x")]
    assert (step.extensions[3].margin, "a tie goes to" in step.extensions[3].why) == (0, True)


@pytest.mark.parametrize(("penalty", "text"), [(-1, ""), (0, ""), (2, " a b c")])
def test_a_higher_length_penalty_favours_longer_text(penalty, text):
    assert beam(table="The: <end> 0.6, a 0.4\na: b 1\nb: c 1", length_penalty=penalty).outputs[0].text == text


@pytest.mark.parametrize(
    ("early", "text", "ended"), [(True, "", "stopped early"), (False, " a b c", "come to its end")]
)
def test_stopping_early_can_miss_a_better_text(early, text, ended):
    trace = beam(table="The: <end> 0.6, a 0.4\na: b 1\nb: c 1", beam_width=1, length_penalty=2, early_stopping=early)
    assert trace.outputs[0].text == text
    assert ended in trace.details.ended


def test_greedy_wins_a_narrow_search_and_falls_out_of_a_wider_one():
    table = "The: a 0.4, b 0.36, c 0.24\na: x 1/3, y 1/3, z 1/3\nb: x 0.5, y 0.5"
    assert beam(table=table, beam_width=1).details.greedy.verdict == "won"
    greedy = beam(table=table).details.greedy
    assert (greedy.text, greedy.lost_at, greedy.margin) == (" a x", 1, pytest.approx(math.log(0.18 / (0.4 / 3))))
    assert "at step 2, on “ x”" in greedy.why
    assert beam(table=table, greedy=False).details.greedy is None


@pytest.mark.parametrize(
    ("width", "text", "verdict", "lost_at", "words"),
    [
        (1, "dog has", "search_error", 0, "0.223 below the cut line"),
        (2, "dog has", "won", None, "It won."),
        (2, "dog has <end> dog", "won", None, "It won."),
        (2, "dog", "won", None, "begins with"),
        (2, "nice woman", "model_error", None, "never fell out"),
        (2, "nice guy <end>", "model_error", 1, "at step 2"),
        (2, "car", "open", 0, "type more"),
        (2, "dog woman", "impossible", 1, "“ woman” is blocked there, or has no chance"),
    ],
)
def test_why_not_tells_a_search_error_from_a_model_error(width, text, verdict, lost_at, words):
    report = beam(beam_width=width, why_not=text).details.why_not
    assert (report.verdict, report.lost_at) == (verdict, lost_at)
    assert words in report.why


def test_why_not_is_cut_at_the_length_limit_with_a_notice():
    trace = beam(why_not="car is", max_new_tokens=1)
    assert trace.details.why_not.score == pytest.approx(math.log(0.1))
    assert "length limit" in trace.notices[0]


def test_why_not_scores_a_found_text_as_the_search_did(small):
    fields = {"prompt": "Hi", "max_new_tokens": 6, "repetition_penalty": 1.3, "no_repeat_ngram_size": 2}
    found = ask("beam", **fields, why_not="zqzq.a")
    read = ask("text", prompt="Hi", text="zqzq.a").outputs[0]
    assert [token.id for token in found.details.why_not.tokens] == read.token_ids
    assert (found.details.why_not.verdict, len(found.details.why_not.totals)) == ("impossible", 3)


def test_a_search_whose_every_token_is_blocked_gives_the_best_so_far():
    trace = ask("beam", table=CORNERED, no_repeat_ngram_size=1, num_return_sequences=3)
    assert [(it.text, it.finish_reason) for it in trace.outputs] == [(" a b", "blocked"), (" b a", "blocked")]
    assert trace.notices == [
        "Every next token was blocked, so this is the best result so far.",
        "The search finished only 2 texts.",
    ]
    assert {it.fate for it in trace.steps[-1].extensions} == {"blocked"}


def test_a_greedy_path_that_is_cornered_says_so():
    greedy = ask("beam", table="<start>: a 0.6, c 0.4\na: a 1", no_repeat_ngram_size=1).details.greedy
    assert (greedy.text, greedy.verdict) == (" a", "impossible")


def test_a_search_that_cannot_begin_is_refused():
    with pytest.raises(PlaygroundError, match="no_repeat_ngram_size"):
        ask("beam", table=CORNERED, prompt="a b", no_repeat_ngram_size=1)


def test_a_search_goes_on_past_a_full_context(small):
    trace = ask("beam", prompt="y" * 510, max_new_tokens=5, why_not="abcd")
    assert trace.outputs[0].length == 5
    assert "older half" in trace.notices[0]


@pytest.mark.parametrize("text", ["The dog has", "the dog has", "THE  dog has", "dog has"])
def test_a_whole_sentence_is_scored_without_the_prompt_that_it_begins_with(text):
    trace = beam(beam_width=1, why_not=text, add_spaces=True)
    assert (trace.details.why_not.text, trace.details.why_not.verdict) == (" dog has", "search_error")
    assert any("begins with the prompt" in notice for notice in trace.notices) == (text != "dog has")


@pytest.mark.parametrize(
    ("text", "add_spaces", "scored"),
    [
        ("Go on, now", True, ", now"),
        ("now", True, " now"),
        (" Go on", True, " Go on"),
        ("Go on, now", False, "Go on, now"),
    ],
)
def test_why_not_scores_what_a_person_meant_only_when_asked_to(small, text, add_spaces, scored):
    trace = ask("beam", prompt="Go on", beam_width=1, max_new_tokens=12, why_not=text, add_spaces=add_spaces)
    assert trace.details.why_not.text == scored
