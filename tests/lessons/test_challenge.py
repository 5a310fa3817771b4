import pytest

import playground
from playground.errors import PlaygroundError
from playground.files.traces import read_trace
from playground.lessons import Verdict, check_challenge, lesson_cards


@pytest.fixture(autouse=True)
def _hosts_folder(tmp_path, monkeypatch):
    monkeypatch.setenv("PLAYGROUND_LESSONS_DIR", str(tmp_path))


def students_run(**changes):
    """As the page sends it: through a file."""
    return read_trace(playground.run(lesson_cards()[-1].request | changes).to_json().encode())


@pytest.mark.parametrize(
    ("changes", "verdict"),
    [
        ({}, Verdict(False, "3 are left.")),
        ({"top_p": 0}, Verdict(False, "Zero is too easy.")),
        ({"top_p": 0.3}, Verdict(True, "Top-p 0.3 keeps one.")),
        ({"top_p": 0.3, "seed": 1, "draws": 10, "preset": "greedy"}, Verdict(True, "Top-p 0.3 keeps one.")),
        (
            {"min_p": 0.9},
            Verdict(False, "“Min-p” is not part of this challenge. Set it back to 0, or press Start over."),
        ),
    ],
)
def test_the_verdict_gives_the_students_own_number(weather, changes, verdict):
    weather()
    assert check_challenge("weather", students_run(**changes)) == verdict


def test_a_stopped_run_does_not_pass(weather):
    weather()
    verdict = check_challenge("weather", students_run(top_p=0.3).model_copy(update={"complete": False}))
    assert verdict == Verdict(False, "This run was stopped part of the way. Let one finish.")


def test_a_run_of_another_kind_does_not_pass(weather):
    weather()
    verdict = check_challenge("08-beam-search", students_run())
    assert not verdict.passed
    assert "beam" in verdict.message


def test_a_goal_about_a_token_that_the_run_lacks_says_so(weather):
    weather(("kept == 1", "p('hail') > 0"))
    assert check_challenge("weather", students_run()) == Verdict(False, "“hail” is not among the bars of this run.")


def test_an_unknown_lesson_is_refused(weather):
    weather()
    with pytest.raises(PlaygroundError, match="lesson is not one"):
        check_challenge("sport", students_run())
