"""All that a visitor typed or made comes back, until they clear it. tests/js/store.test.js has the store's rules."""

import pytest
from playwright.sync_api import expect

from playground.files.links import make_link
from playground.lessons import lesson_cards
from playground.ui.openers import TABS
from tests.ui.work import RUN_BUTTONS, expect_screen, screen, work_on

STORED = """async () => {
    const { Database } = await import(location.origin + "/playground/js/page/state/database.js");
    const database = new Database();
    return JSON.stringify([localStorage, sessionStorage, await database.read(await database.names())]);
}"""


@pytest.mark.parametrize("tab", [*TABS, "rank"])
def test_everything_comes_back_after_a_reload_and_a_closed_tab(visit, served, tab):
    visitor = visit(tab)
    before = work_on(visitor)
    expect_screen(visitor.reload(), before)
    later = visitor.another_browser_tab()
    visitor.page.close()
    expect_screen(later.open(served).on(tab), before)
    expect(later.run(RUN_BUTTONS[tab]).find(".error")).to_have_count(0)


def test_the_open_lesson_and_the_hand_in_come_back(visit):
    card = next(card for card in lesson_cards() if card.id == "03-temperature")
    student = visit("sampler").set(prompt="My own prompt")
    student.press("Lessons").press(card.title).press(card.options[0]).press("On to the challenge").press("Hint")
    student.share("Add to my hand-in").page.keyboard.insert_text("My note")
    student.page.get_by_label("Title", exact=True).fill("My title")
    student.reload()
    expect(student.page.locator("section.lesson")).to_contain_text(card.hint)
    student.press("Hand-in (1)")
    expect(student.page.get_by_label("Your note")).to_have_value("My note")
    expect(student.page.get_by_label("Title", exact=True)).to_have_value("My title")
    student.press("Close", student.page.locator("dialog")).press("Close").press("Put mine back")
    expect(student.control("prompt")).to_have_value("My own prompt")


def test_a_reload_does_not_put_a_link_over_the_work_that_followed_it(newcomer, served):
    link = make_link({"tab": "beam", "request": {"kind": "beam", "table": "a: b 1", "prompt": "a"}})
    beam = newcomer().open(f"{served}/#{link}").on("beam")
    expect(beam.find(".ranking .words")).to_contain_text(" b")
    before = screen(beam.set(table="a: c 1").run("Search"))
    assert "#" not in beam.page.url
    beam.reload().page.wait_for_timeout(2000)
    assert screen(beam) == before


def test_a_run_that_is_stored_in_several_blocks_comes_back_whole(newcomer, served):
    request = {"kind": "sample", "table": "a: a 0.5, b 0.5\nb: a 0.5, b 0.5", "prompt": "a", "max_new_tokens": 300}
    sampler = newcomer().open(f"{served}/#{make_link({'tab': 'sampler', 'request': request})}").on("sampler")
    expect(sampler.find(".written .token")).to_have_count(300)
    sampler.settle()
    before = sampler.trace()
    assert sampler.reload().trace() == before
    assert "blocks of steps" in sampler.page.evaluate(STORED)


def test_a_reload_in_the_middle_of_a_run_keeps_the_text_so_far_and_offers_the_run_again(visit):
    sampler = (
        visit("sampler").unfold("setup").add("logit bias").set(max_new_tokens=2000, logit_bias="2: -100").press("Run")
    )
    tokens = sampler.find(".written .token")
    expect(tokens.nth(3)).to_be_visible(timeout=120_000)
    start = tokens.all_text_contents()[:4]
    expect(sampler.reload().find(".problem")).to_contain_text("cut off before its end")
    expect(sampler.find(".status").first).to_contain_text("Stopped")
    expect(sampler.find(".machinery").first).not_to_contain_text("no model call")
    assert tokens.all_text_contents()[:4] == start
    expect(sampler.press("Run it again").find(".status progress")).to_be_visible()
    sampler.press("Stop").settle()


def test_two_browser_tabs_keep_their_own_work_and_can_reach_each_others(visit, served):
    one = visit("beam").set(prompt="The first tab's")
    two = one.another_browser_tab().open(served).on("beam")
    expect(two.control("prompt")).to_have_value("The first tab's")
    two.set(prompt="The second tab's")
    expect(one.set(beam_width=7).reload().control("prompt")).to_have_value("The first tab's")
    expect(two.reload().control("prompt")).to_have_value("The second tab's")
    expect(two.control("beam_width")).to_have_value("4")
    one.page.close()
    two.press("Saved work").press("Open", two.page.locator("dialog li", has_text="The first tab's"))
    expect(two.control("beam_width")).to_have_value("7")
    expect(two.press("Saved work").page.locator("dialog li")).to_contain_text(["The second tab's"])


def test_one_control_clears_everything_in_every_browser_tab(visit, served):
    one = visit("chat")
    fresh = screen(one)
    one.unfold("setup").set(max_new_tokens=2, system="A confession", message="A confession").run("Send").press(
        "New chat"
    )
    one.set(message="A confession").run("Send").share("Add to my hand-in").page.keyboard.insert_text("A confession")
    two = one.press("Close").another_browser_tab().open(served, "sampler")
    expect(two.set(prompt="A confession").find(".story")).to_have_text("A confession", timeout=120_000)
    assert "confession" in one.page.evaluate(STORED)

    one.press("Saved work").press("Clear everything").press("Yes, clear everything")
    expect(one.page.locator("dialog")).to_have_count(0)
    for visitor in (one, two):
        expect_screen(visitor.on("start").tab("chat"), fresh)
        expect(visitor.page.get_by_role("button", name="Undo")).to_have_count(0)
        assert "confession" not in visitor.page.locator("body").text_content()
        assert "confession" not in visitor.page.evaluate(STORED)
        expect_screen(visitor.reload(), fresh)


def test_a_full_store_is_told_of_until_there_is_room(visit):
    beam = visit("beam")
    fill = """() => {
        for (let size = 2 ** 23, at = 0; size >= 1; at++)
            try { localStorage.setItem(`filler ${at}`, "x".repeat(size)); } catch { size /= 2; }
    }"""
    beam.page.evaluate(fill)
    notice = beam.page.get_by_text("storage is full")
    beam.set(prompt="A long prompt. " * 20)
    expect(notice).to_be_in_viewport()
    beam.page.evaluate("localStorage.clear()")
    beam.set(prompt="Room again")
    expect(notice).to_have_count(0)
    expect(beam.reload().control("prompt")).to_have_value("Room again")


def test_with_the_store_blocked_the_page_says_so_works_and_asks_before_it_closes(newcomer, served):
    beam, asked = newcomer(), []
    beam.page.add_init_script(
        """for (const name of ["localStorage", "sessionStorage", "indexedDB"])
            Object.defineProperty(window, name, { get() { throw new DOMException("Denied.", "SecurityError"); } });"""
    )
    beam.page.on("dialog", lambda dialog: asked.append(dialog.type))
    beam.open(served, "beam").source("Toy model").run("Search")
    expect(beam.page.get_by_text("does not let the page store your work")).to_be_visible()
    expect(beam.find(".ranking .words").first).to_contain_text("dog barks")
    beam.page.reload()
    assert asked == ["beforeunload"]
