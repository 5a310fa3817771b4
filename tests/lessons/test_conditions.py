"""Conditions and measures, on toy models whose numbers can be worked out by hand."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import playground
from playground.errors import PlaygroundError
from playground.lessons.conditions import Condition, Sentence
from playground.lessons.measures import NotInRun

PROBS = {"kind": "distribution", "probs": [0.5, 0.25, 0.25], "labels": ["Sun", "rain", "5%"], "preset": "raw"}
TABLE = "The: nice 0.5, dog 0.4, car 0.1\nnice: woman 0.4, house 0.3, day 0.3\ndog: barks 0.9, runs 0.1\ncar: is 1"


@pytest.fixture(scope="module")
def chances():
    return playground.run(PROBS | {"temperature": 0.5, "top_k": 3})  # 0.25 : 0.0625 : 0.0625


@pytest.mark.parametrize(
    ("source", "truth"),
    [
        ("kept == 3", True),
        ("kept != 3", False),
        ("kept >= 3 and kept <= 3", True),
        ("kept > 3 or kept < 3", False),
        ("not kept > 3", True),
        ("49% < best_p < 51%", True),
        ("40% < best_p < 45%", False),
        ('p("5%") < 26%', True),
        ('best == "sun"', False),
        ('"SU" in best', True),
        ('"su" not in best', False),
        ("temperature > -1", True),
        ("penalize_stop", False),
        ('penalty_scope == "all"', True),
    ],
)
def test_a_condition_holds_or_not(chances, source, truth):
    assert Condition(source, "distribution").holds(chances) is truth


def test_a_sentence_writes_numbers_as_the_page_does(chances):
    sentence = Sentence('{best} {p("Sun")} {final("Sun")} {entropy} {temperature} {stages}', "distribution")
    assert sentence.filled(chances) == "Sun 50% 66.7% 1.5 0.5 temperature, top-k"


def test_braces_in_a_students_text_stay_text():
    trace = playground.run(PROBS | {"labels": ["{kept}", "b", "c"]})
    assert Sentence("{best} {kept}", "distribution").filled(trace) == "{kept} 3"


def test_the_measures_of_a_sampled_text():
    request = {"kind": "sample", "table": "a: b 0.6, c 0.4\nb: a 1", "prompt": "a", "preset": "greedy"}
    trace = playground.run(request | {"max_new_tokens": 20})
    sentence = Sentence('{length} {cut_off} {loop_period} {times("B a")} {token_p(3)} {worst_rank} {kept(2)}', "sample")
    assert sentence.filled(trace) == "20 true 2 10 60% 1 1"


def test_the_measures_of_a_beam_search():
    trace = playground.run({"kind": "beam", "table": TABLE, "prompt": "The", "beam_width": 2, "max_new_tokens": 2})
    sentence = Sentence("{texts}: {text} {sum} {token_p(2)}, {text(2)}; {greedy_text} {greedy_sum}", "beam")
    assert sentence.filled(trace) == "2: dog barks −1.02 90%, nice woman; nice woman −1.61"  # ln 0.36 and ln 0.2


def test_the_measures_of_a_constraint():
    request = {"table": TABLE, "prompt": "The", "choices": [" nice day", " dog runs"]}
    sentence = Sentence('{masked(" nice day")} {conditioned(" nice day")}', "weigh")
    assert sentence.filled(playground.run(request | {"kind": "weigh"})) == "55.6% 78.9%"  # 0.5 : 0.4 and 0.15 : 0.04
    trace = playground.run(request | {"kind": "sample", "preset": "greedy"})
    assert Sentence("{allowed} {allowed(2)} [{regex}]", "sample").filled(trace) == "90% 30% []"


def test_the_measures_of_mirostat():
    request = {"kind": "sample", "table": "a: a 0.5, b 0.5\nb: a 0.5, b 0.5", "prompt": "a", "preset": "raw"}
    trace = playground.run(request | {"mirostat": 2, "mirostat_tau": 3, "max_new_tokens": 3})
    assert Sentence("{surprise} {mu(1)} {mu(3)}", "sample").filled(trace) == "1.00 6.00 6.40"
    with pytest.raises(NotInRun, match="mirostat off"):
        Condition("surprise > 0", "sample").holds(playground.run(request))


def test_the_measures_of_speculation():
    request = {"kind": "speculate", "table": "a: b 1\nb: c 1\nc: a 1", "draft_table": "a: b 1\nb: a 1\nc: a 1"}
    trace = playground.run(request | {"prompt": "a", "preset": "greedy", "draft_tokens": 3, "max_new_tokens": 5})
    # It guesses b a b and keeps b, then guesses a b and keeps both.
    assert Sentence("{text}: {rounds} {guesses} {guesses_kept}", "speculate").filled(trace) == "b c a b c: 2 5 3"


def test_the_measures_of_a_vote():
    texts = ["Rome", "Oslo, I think", "oslo"]
    trace = playground.run({"kind": "choose", "texts": texts, "rules": ["vote"], "answer": "first_word"})
    assert Sentence('{winner("vote")}: {votes} {saying("ROME")}', "choose").filled(trace) == "Oslo, I think: 2 1"
    with pytest.raises(NotInRun, match="did not use the rule mbr"):
        Condition('winner("mbr") == ""', "choose").holds(trace)


@pytest.mark.parametrize(("source", "words"), [('p("fog") > 0', "“fog” is not among"), ("kept(2) > 0", "no token 2")])
def test_what_a_run_lacks_is_neither_true_nor_false(chances, source, words):
    with pytest.raises(NotInRun, match=words):
        Condition(source, "distribution").holds(chances)


@pytest.mark.parametrize(
    ("source", "words"),
    [
        ("kpet > 3", "Did you mean kept?"),
        ("greedy_sum < 0", "a distribution run has no greedy_sum"),
        ("kept", "not true or false"),
        ("kept = 3", "cannot be read"),
        ("kept + 1 > 3", "cannot be read"),
        ("best.upper() == 'A'", "cannot be read"),
        ("print('a') == 1", "has no print"),
        ("kept is 3", "compare with =="),
        ("best > 3", "a number with a number"),
        ("3 in kept", "text in text"),
        ("kept and best", "join comparisons"),
        ("p > 0.5", 'write it as p("token", step)'),
        ("p(1) > 0.5", 'write it as p("token", step)'),
        ("stages(1) == ''", "no brackets"),
        ("top_k(1) > 1", "no brackets"),
    ],
)
def test_a_faulty_condition_is_refused_before_any_run(source, words):
    with pytest.raises(PlaygroundError) as refused:
        Condition(source, "distribution")
    assert words in str(refused.value)


WORDS = ["kept", "best", "p", "top_k", "(", ")", '"a"', "1", "5%", "-", ",", "<", "==", "in", "not", "and", "[", "]"]


@settings(derandomize=True, max_examples=400, deadline=None)
@given(st.lists(st.sampled_from([*WORDS, "{", "}", "None", "kept < 2", 'p("a")']), max_size=6))
def test_a_condition_that_is_accepted_can_be_judged(chances, words):
    try:
        assert Condition(" ".join(words), "distribution").holds(chances) in (True, False)
    except (PlaygroundError, NotInRun) as problem:
        assert "\n" not in str(problem)  # noqa: PT017
