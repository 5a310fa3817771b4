"""A student takes the whole course in Chromium, with nothing but the page's own controls."""

from playwright.sync_api import expect

from playground.lessons import lesson_cards
from playground.lessons.shelf import lessons
from tests.ui.conftest import browser, newcomer, visit  # noqa: F401
from tests.ui.visitor import PATIENCE_MS

FOLDS = {"02-greedy-loops": ["penalties"], "06-order": ["order"], "07-penalties": ["knobs", "penalties"]}
RUN_BUTTONS = {"chat": "Retry", "sampler": "Run", "beam": "Search", "denoise": "Denoise"}


def solve(student, card):
    solution = dict(lessons()[card.id].script.challenge.solution)
    order = solution.pop("order", None)
    student.unfold(*FOLDS.get(card.id, [])).set(**solution)
    if order:
        student.press("llama.cpp")
    student.page.wait_for_timeout(1000)  # the page waits for typing to pause
    if card.kind != "distribution":
        student.run(RUN_BUTTONS[card.tab])


def verdict(student, strip):
    status = strip.get_by_role("status")
    student.press("Hint", strip).press("Check my run", strip)
    expect(status).not_to_contain_text("Hint:")
    return status.inner_text()


def test_a_student_can_finish_every_lesson(visit):  # noqa: F811
    student, cards = visit(), lesson_cards()
    strip = student.page.locator("section.lesson")
    student.press("Lessons").press(cards[0].title)
    for card in cards:
        student.press(card.options[card.answer], strip).on(card.tab)
        expect(strip).to_contain_text(card.explanation, timeout=PATIENCE_MS)
        student.press("On to the challenge", strip)
        assert "Not yet" in verdict(student, strip), card.id
        solve(student, card)
        for _ in range(30):  # a knob's redraw gives no sign that it is under way
            if "Solved" in (words := verdict(student, strip)):
                break
            student.page.wait_for_timeout(500)
        assert "Solved" in words, card.id
        if card != cards[-1]:
            student.press("Next lesson", strip)
    student.press("Lessons")
    expect(student.page.locator("ol.lessons .badge")).to_have_count(len(cards))
