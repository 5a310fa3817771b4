import pytest

import playground
from playground.lessons import audit_lesson


def test_a_true_lesson_has_no_faults(weather):
    assert audit_lesson(weather(), playground.run) == []


@pytest.mark.parametrize(
    ("old", "new", "fault"),
    [
        ("It keeps 3.", "It keeps 4.", "claim 4: the run says 'It keeps 3', and the lesson does not."),
        ("It keeps 3.", "It keeps 30.", "claim 4: the run says 'It keeps 3', and the lesson does not."),
        ("It keeps 3.", "It keeps 3,000.", "claim 4: the run says 'It keeps 3', and the lesson does not."),
        ("sun 0.5, rain 0.25", "sun 0.55, rain 0.2", "claim 1: the run says 'is “sun”, with 55%', and the lesson"),
        ("The bars.", "The 4 bars.", "look: no claim backs '4'."),
        ("Go lower.", "Lose “rain”.", "hint: no claim backs 'rain'."),
        ("just 1 token", "just 2 tokens", "task: no claim backs '2'."),
        ("kept == 3", "kept == 2", "claim 3: kept == 2 is false."),
        ("kept == 3", "kept(2) == 3", "claim 3: This run has no token 2."),
        ("Top-p {top_p} keeps {kept}", "Top-p {top_p} keeps 2", "claim 5: '2' is neither in braces nor in its check."),
        ("answer = 2", "answer = 1", "answer: no claim backs the right option."),
        ("top_p = 0.4", "top_p = 0.7", "challenge: the solution fails. 2 are left."),
        ("top_p = 0.4", "top_k = 1", "challenge: the solution fails. “Top-k” is not part"),
        ("kept == 1", "kept >= 1", "challenge: the lesson's own run already passes."),
    ],
)
def test_a_text_or_challenge_that_parts_from_the_run_is_caught(weather, old, new, fault):
    faults = audit_lesson(weather((old, new)), playground.run)
    assert any(found.startswith(fault) for found in faults), faults
