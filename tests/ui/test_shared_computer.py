"""What browser tabs share, and what "Clear everything" leaves for the next person."""

from playwright.sync_api import expect

from playground.files.links import make_link
from tests.ui.test_saved_work import STORED
from tests.ui.visitor import TOOLS

WORD = "zqxword"
ON_THE_PAGE = """() => [location.href, document.body.outerHTML, JSON.stringify(sessionStorage),
    ...[...document.querySelectorAll("input, textarea")].map((box) => box.value)].join()"""
TYPE_EVERYWHERE = """(tab, word) => {
    for (const box of tab.querySelectorAll("textarea, input[type=text]")) {
        box.value = word;
        box.dispatchEvent(new Event("input", { bubbles: true }));
    }
}"""


def follow(visitor, link):
    visitor.page.evaluate("link => { location.hash = link }", link)
    return visitor


def test_nothing_that_was_typed_opened_or_refused_outlasts_clear_everything(revisit):
    visitor = revisit("beam")
    link = make_link({"tab": "beam", "request": {"kind": "beam", "table": f"{WORD}: b 1", "prompt": WORD}})
    visitor.run(lambda: follow(visitor, link)).share("Add to my hand-in").page.keyboard.insert_text(WORD)
    visitor.press("Close")
    for tab in ("start", "chat", "speculate", *TOOLS):
        visitor.tab(tab).page.locator(f"#{tab}-tab").evaluate(TYPE_EVERYWHERE, WORD)
    follow(visitor, f"lesson={WORD}")
    expect(visitor.page.get_by_role("alert").filter(has_text=WORD)).to_be_visible()
    follow(visitor, f"2.{WORD}")  # a damaged link stays in the address bar
    assert WORD in visitor.page.evaluate(STORED)

    visitor.clear_everything()
    for tab in ("chat", "beam", "speculate", *TOOLS):
        visitor.tab(tab)
    left = visitor.page.evaluate(ON_THE_PAGE) + visitor.page.evaluate(STORED)
    assert (WORD in left, link in left) == (False, False)


def test_the_browsers_own_undo_and_redo_bring_nothing_back(revisit):
    chat = revisit("chat")
    chat.control("message").press_sequentially(WORD)
    chat.clear_everything().tab("chat")
    for keys in ["Control+z"] * 2 + ["Control+Shift+z"] * 2:
        chat.control("message").press(keys)
        assert chat.control("message").input_value() == ""


def test_a_file_that_is_still_being_read_does_not_reach_the_next_person(revisit):
    visitor, held = revisit("rank"), []
    visitor.page.route("**/call/contexts*", lambda route: held.append(route))
    with visitor.page.expect_request("**/call/contexts*") as sent:
        visitor.upload("Or upload many questions", "mine.csv", f"question\n{WORD}?\n".encode())
    with visitor.page.expect_event("requestfailed", lambda request: request == sent.value):
        visitor.clear_everything()
    visitor.page.unroute_all(behavior="ignoreErrors")
    expect(visitor.tab("rank").find(".upload")).not_to_contain_text("mine.csv")
    expect(visitor.find(".problem").first).to_be_empty()


def test_browser_tabs_share_the_hand_in_and_a_replay_leaves_it_alone(revisit, served):
    one = revisit("beam")
    one.share("Add to my hand-in").page.keyboard.insert_text("First")
    replay = one.press("Close").download(lambda: one.share("Replay as an HTML file"))
    two = one.another_browser_tab().open(served, "rank")
    two.share("Add to my hand-in")
    two.page.get_by_label("Your note").nth(1).fill("Second")
    notes = one.press("Hand-in (2)").page.get_by_label("Your note")
    expect(notes.last).to_have_value("Second")
    two.page.close()

    one.press("Close").tab("rank").upload("Open a file", "replay.html", replay.read_bytes())
    expect(one.on("beam").find(".status").first).to_contain_text("Opened from a file")
    one.press("Hand-in (2)")
    assert [note.input_value() for note in notes.all()] == ["First", "Second"]
