"""A student takes the whole course in Chromium, with nothing but the page's own controls."""

import pytest
from playwright.sync_api import expect

from playground.lessons import lesson_cards
from playground.lessons.shelf import lessons
from tests.ui.visitor import PATIENCE_MS
from tests.ui.work import RUN_BUTTONS

FOLDS = {
    "02-greedy-loops": ["penalties"],
    "06-order": ["order"],
    "07-penalties": ["knobs", "penalties"],
    "11-diverse-beams": ["variation"],
    "12-token-healing": ["setup"],
}
BUTTONS = RUN_BUTTONS | {
    "weigh": "Weigh the texts",
    "choose": "Choose",
    "speculate": "Speculate",
    "tally": "Run 1,000 times",
}


def solve(student, card):
    solution = dict(lessons()[card.id].script.challenge.solution)
    student.unfold(*FOLDS.get(card.id, []))
    if card.kind == "detect":
        student.page.get_by_label("Text to check").fill(solution.pop("text"))
    if "beam_groups" in solution:
        student.source("Groups", "variation")
    if "choices" in solution:
        solution["choices"] = "\n".join(solution["choices"])
    if "texts" in solution:
        solution["texts"] = "\n".join(f"{text}: {weight}" for text, weight in solution["texts"].items())
    if "policy" in solution:
        student.choose("policy", solution.pop("policy"))
    if card.kind == "search":  # It follows a knob by itself.
        student.run(lambda: student.set(**solution))
        return
    order = solution.pop("order", None)
    student.set(**solution)
    if order:
        student.press("llama.cpp")
    if card.kind not in ("distribution", "detect"):
        student.run(BUTTONS.get(card.kind) or BUTTONS[card.tab])


def verdict(student, strip):
    status = strip.get_by_role("status")
    student.press("Hint", strip).press("Check my run", strip)
    expect(status).not_to_contain_text("Hint:")
    return status.inner_text()


def test_a_student_can_finish_every_lesson(visit):
    student, cards = visit(), lesson_cards()
    strip = student.page.locator("section.lesson")
    student.press("Lessons").press(cards[0].title)
    for card in cards:
        student.press(card.options[card.answer], strip).on(card.tab)
        expect(strip).to_contain_text(card.explanation, timeout=PATIENCE_MS)
        if card.id == "19-key-value-cache":  # the page counts for itself, and must agree with the lesson
            student.find("summary", has_text=card.title).click()
            expect(student.panel()).to_contain_text("computes 12 tokens. Without it, the model would compute 68,")
        if card.kind == "weigh":
            expect(student.press("How it bends the probabilities").panel("weigh")).to_contain_text("Masking writes")
        student.press("On to the challenge", strip)
        if card.id == "23-remasking":  # its challenge counts many runs, and its own run is a single one
            student.run(BUTTONS["tally"])
        assert "Not yet" in verdict(student, strip), card.id
        solve(student, card)
        assert "Solved" in verdict(student, strip), card.id
        if card != cards[-1]:
            student.press("Next lesson", strip)
    student.press("Lessons")
    expect(student.page.locator("dialog .classes h3")).to_have_count(6)
    expect(student.page.locator("ol.lessons .badge")).to_have_count(len(cards))


def test_an_address_starts_its_lesson_and_keeps_the_students_work(visit, newcomer, served):
    card = next(card for card in lesson_cards() if card.id == "17-watermarks")
    teacher = visit().press("Lessons").press(card.title).press("Copy address")
    address = teacher.page.get_by_label("Address", exact=True).input_value()
    assert address == f"{served}/#lesson=17-watermarks"

    student = newcomer(width=390).open(served, "chat").set(message="My own words")
    strip = student.page.locator("section.lesson")
    student.page.wait_for_function("Object.values(localStorage).join().includes('My own words')")
    student.page.goto("about:blank")
    expect(student.open(address).page.get_by_role("button", name=card.options[-1], exact=True)).to_be_in_viewport()
    student.press(card.options[0], strip).on("detect").press("On to the challenge", strip)
    student.tab("chat").page.goto(address)
    expect(student.on("detect").page.locator("section.lesson")).to_contain_text(card.task)

    student.page.goto(f"{served}/#lesson=<b>99</b>")
    expect(student.page.locator("p.error")).to_contain_text("no lesson called “<b>99</b>”. Press Lessons")
    expect(strip).to_contain_text(card.task)
    expect(student.tab("chat").control("message")).to_have_value("My own words")


def test_a_wrong_guess_and_a_wrong_run_are_told_the_real_numbers(visit):
    student = visit().press("Lessons").press("Top-k against top-p").press("A few dozen")
    card = student.page.locator(".lesson")
    expect(card).to_contain_text("Not quite. The answer: More than a thousand.", timeout=120_000)
    expect(student.on("sampler").find('[data-stage="top_p"]')).to_contain_text("keeps 1,886")
    student.press("On to the challenge").press("Check my run")
    expect(card).to_contain_text("Not yet. At Top-p 0.9, the count of survivors is 1,886.")
    student.set(top_p=0.43)
    expect(student.find('[data-stage="top_p"]')).to_contain_text("holding 43")
    student.press("Check my run")
    expect(card).to_contain_text("Solved")
    student.press("Lessons")
    expect(student.page.locator("dialog li").filter(has_text="Top-k against top-p")).to_contain_text("done")


def test_a_challenge_about_the_next_token_is_judged_on_the_knobs_even_after_a_run(visit):
    card = next(card for card in lesson_cards() if card.id == "03-temperature")
    student = visit().press("Lessons").press(card.title).press(card.options[0]).on("sampler")
    student.press("On to the challenge").unfold("setup").set(max_new_tokens=3).run("Run")
    solve(student, card)
    assert "Solved" in verdict(student, student.page.locator("section.lesson"))


def test_closing_a_lesson_offers_the_visitors_own_settings_back(visit):
    card = next(card for card in lesson_cards() if card.id == "07-penalties")
    student = visit("chat").unfold("setup").set(system="Speak like a pirate.")
    student.press("Lessons").press(card.title).press(card.options[0]).press("On to the challenge")
    expect(student.control("system")).to_have_value("")
    student.press("Close").press("Put mine back").press("New chat")
    expect(student.control("system")).to_have_value("Speak like a pirate.")
    request = student.set(message="Hi", max_new_tokens=2).run("Send").trace()["request"]
    assert (request["preset"], request["repetition_penalty"], len(request["messages"])) == ("chat", 1, 2)


def test_no_lesson_shows_a_run_while_the_student_predicts(visit):
    student = visit()
    for card in {card.tab: card for card in lesson_cards()}.values():
        student.press("Lessons").press(card.title)
        expect(student.page.locator(f"#{card.tab}-tab .input").first).to_be_visible()
        expect(student.page.locator(".card").locator("visible=true")).to_have_count(0)
    student.press("Close")
    expect(student.page.locator(".card").locator("visible=true").first).to_be_visible()


def test_a_slow_lessons_answer_does_not_take_over_the_lesson_opened_after_it(visit):
    student, (slow, later), held = visit(), lesson_cards()[2:4], []
    student.page.route("**/playground/run*", lambda route: held.append(route), times=1)
    student.press("Lessons").press(slow.title).press(slow.options[0])
    strip = student.page.locator("section.lesson")
    expect(strip).to_contain_text("Running the model")
    student.press("Lessons").press(later.title)
    held[0].continue_()
    student.settle().page.wait_for_timeout(500)
    expect(strip).to_contain_text(later.question)


@pytest.mark.parametrize("width", [1366, 390])
def test_the_strip_stays_in_view_beside_the_knobs_and_a_hint_leaves_the_way_on(visit, width):
    card = next(card for card in lesson_cards() if card.id == "07-penalties")
    student = visit(width=width).press("Lessons").press(card.title).press(card.options[0]).press("On to the challenge")
    solve(student, card)
    student.control("frequency_penalty").scroll_into_view_if_needed()
    strip = student.page.locator("section.lesson")
    assert student.page.evaluate("scrollY") > 300
    expect(strip).to_be_in_viewport(ratio=0.99)
    assert "Solved" in verdict(student, strip)
    expect(student.press("Hint").page.get_by_role("button", name="Next lesson")).to_be_visible()
