import pytest
from axe_playwright_python.sync_playwright import Axe
from playwright.sync_api import expect

from playground.lessons import lesson_cards
from playground.ui.openers import TABS
from playground.wording import percent
from tests.ui.visitor import TOOLS


def open_every_fold(visitor):
    closed = visitor.find('[id$="-fold"] > button:not(.open)').locator("visible=true")
    while closed.count():
        closed.first.click()
    for summary in visitor.find(".fold > summary").locator("visible=true").all():
        summary.click()


@pytest.mark.parametrize("scheme", ["light", "dark"])
def test_axe_finds_no_serious_fault_in_our_components(visit, scheme):
    visitor, faults = visit(color_scheme=scheme), []

    def audit():
        found = Axe().run(visitor.page, context=".pg").response
        assert found["passes"]
        serious = [fault for fault in found["violations"] if fault["impact"] in ("serious", "critical")]
        faults.extend((fault["id"], node["html"][:160]) for fault in serious for node in fault["nodes"][:3])

    for tab in ("start", *TABS, *TOOLS):
        open_every_fold(visitor.tab(tab))
        audit()
    visitor.press("Lessons")
    audit()
    visitor.press(lesson_cards()[0].title)
    audit()
    assert not faults


def test_no_tab_is_wider_than_a_phone(visit):
    visitor = visit(width=390)
    for tab in (*TABS, *TOOLS):
        open_every_fold(visitor.tab(tab))
        edges = visitor.find(".card, .block, .tools").evaluate_all(
            "all => all.map(it => it.getBoundingClientRect().right)"
        )
        assert max(edges) <= 390, tab


def test_no_source_is_cut_off_beside_the_bars(visit):
    switch = visit("sampler").page.locator("#sampler-source")
    right = "it => it.getBoundingClientRect().right"
    assert switch.locator("label").last.evaluate(right) <= switch.evaluate(right)


def test_tokens_steps_and_cells_work_from_the_keyboard(visit):
    visitor = visit("chat")
    keys = visitor.page.keyboard
    visitor.page.get_by_label("Edit this turn (Model)").focus()
    for key in ("Tab", "Home", "ArrowRight", "ArrowRight"):
        keys.press(key)
    expect(visitor.find(".inspector h3")).to_contain_text("Token 3")

    visitor.tab("beam").find(".stepper input").focus()
    keys.press("ArrowLeft")
    expect(visitor.find(".stepper .where")).to_have_text("Step 5 of 6")
    for key in ("Tab", "Tab", "Tab", "Tab", "ArrowRight", "Home"):
        keys.press(key)
    expect(visitor.find(".fate")).to_contain_text(" a at step 1")

    visitor.tab("denoise").find('.cell[tabindex="0"]').focus()
    keys.press("ArrowRight")
    expect(visitor.find(".cellcard h3")).to_contain_text("Step 1, position 2")


def test_the_page_and_the_server_write_a_probability_alike(visit):
    values = [0, 1e-12, 1e-8, 3.21e-7, 0.00123, 0.0456, 0.0999, 0.1, 0.4694, 0.5, 0.9984, 0.9991, 1]
    script = "async values => values.map((await import(location.origin + '/playground/js/format.js')).percent)"
    assert visit().page.evaluate(script, values) == list(map(percent, values))
