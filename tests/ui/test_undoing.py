"""Whatever removes or overwrites a visitor's work leaves a way back."""

import json

import pytest
from playwright.sync_api import expect

from playground.files.links import make_link, read_link
from playground.paths import ASSETS
from playground.ui.openers import TABS
from tests.ui.work import expect_screen, screen

TYPED = {"speculate": "prompt", "chat": "message", "sampler": "prompt", "beam": "prompt", "denoise": "prefix"}
COIN = "go: a 0.5, b 0.5\na: a 0.5, b 0.5\nb: a 0.5, b 0.5"


@pytest.mark.parametrize("tab", TABS)
def test_opening_a_file_can_be_undone_even_after_a_reload(visit, tab):
    visitor = visit(tab)
    if tab == "chat":
        visitor.unfold("setup").set(system="Mine")
    else:
        visitor.set(**{TYPED[tab]: "Mine"})
    if tab == "sampler":
        expect(visitor.find(".story")).to_have_text("Mine", timeout=120_000)
    mine = screen(visitor.settle())
    visitor.upload("Open a file", "trace.json", (ASSETS / "examples" / f"{tab}.json").read_bytes())
    expect(visitor.find(".status").first).to_contain_text("Opened from a file")
    expect(visitor.control("system" if tab == "chat" else TYPED[tab])).not_to_have_value("Mine")
    expect_screen(visitor.reload().press("Undo"), mine)
    expect(visitor.press("Redo").find(".status").first).to_contain_text("Opened from a file")


def test_a_preset_over_ones_own_knobs_can_be_undone(visit):
    sampler = visit("sampler").source("Toy probabilities").set(top_k=3, temperature=2)
    expect(sampler.control("preset")).to_have_value("your own")
    expect(sampler.choose("preset", "greedy").control("temperature")).to_have_value("0")
    expect(sampler.press("Undo").control("temperature")).to_have_value("2")
    expect(sampler.control("preset")).to_have_value("your own")


def test_no_branch_goes_by_itself_and_a_removed_one_comes_back(visit):
    sampler = visit("sampler").source("Toy model").unfold("setup").set(table=COIN, table_prompt="go", max_new_tokens=2)
    for seed in range(19):
        sampler.set(seed=seed).run("Run")
    branches = sampler.find(".branch .open")
    expect(branches).to_have_count(18)
    labels = branches.all_text_contents()
    assert len(set(labels)) == 18
    sampler.find(".branch .open + button").last.click()
    expect(branches).to_have_count(17)
    sampler.press("Undo")
    expect(branches).to_have_text(labels)


def test_a_link_holds_an_earlier_chat_only_if_it_is_ticked(visit):
    chat = visit("chat").unfold("setup").set(max_new_tokens=2, system="Private rules", message="Private words")
    chat.run("Send").press("New chat").set(system="", message="Hello").run("Send")
    assert "Private" not in json.dumps(read_link(chat.link()).to_dict())
    [branch] = read_link(chat.link(ticked=["Private words"])).branches
    assert [message.content for message in branch.messages] == ["Private rules", "Private words"]


def test_a_branch_keeps_a_reply_edited_by_hand_and_its_own_system_prompt(visit):
    chat = visit("chat").unfold("setup").set(max_new_tokens=2, system="Be a pirate.", message="Hello").run("Send")
    editor = chat.press("Edit this turn (Model)").find(".editor textarea")
    editor.fill(" ")
    expect(chat.press("Save").find(".editor .error")).to_contain_text("cannot be empty")
    editor.fill("Ahoy, by hand")
    chat.press("Save").press("New chat").set(system="Be a poet.", message="Hi").run("Send")
    chat.find(".branch .open", has_text="Ahoy, by hand").click()
    expect(chat.control("system")).to_have_value("Be a pirate.")
    sent = chat.set(message="Go on").run("Send").trace()["request"]["messages"]
    assert [message["content"] for message in sent] == ["Be a pirate.", "Hello", "Ahoy, by hand", "Go on"]


def test_a_hand_in_gets_a_removed_run_back_saves_offline_and_opens_again(visit):
    student = visit("beam")
    for tab in ("beam", "denoise"):
        student.tab(tab).share("Add to my hand-in").page.keyboard.insert_text(f"About {tab}")
        student.press("Close")
    box = student.press("Hand-in (2)").page.locator("dialog")
    expect(student.press("Remove").page.get_by_label("Your note")).to_have_count(1)
    student.press("Undo", box).download(lambda: student.press("Download the hand-in"))
    student.page.context.set_offline(True)
    saved = student.download(lambda: student.press("Download the hand-in"))

    later = visit().share("Add to my hand-in")
    later.page.keyboard.insert_text("Already here")
    later.press("Close").upload("Open a file", "hand-in.html", saved.read_bytes())
    notes = later.page.get_by_label("Your note")
    expect(notes).to_have_count(2)
    assert [note.input_value() for note in notes.all()] == ["About beam", "About denoise"]
    later.press("Undo", later.page.locator("dialog"))
    expect(notes).to_have_value("Already here")


def test_a_hand_in_that_cannot_fetch_its_pictures_code_saves_a_copy_that_opens(visit):
    student = visit("beam")
    student.page.context.set_offline(True)
    student.share("Add to my hand-in").page.keyboard.insert_text("Written offline")
    copy = student.press("Download the hand-in").download(lambda: student.press("Save a copy"))
    later = visit()
    later.upload("Open a file", "hand-in.json", copy.read_bytes())
    expect(later.page.get_by_label("Your note")).to_have_value("Written offline")


def test_a_link_over_a_toy_table_can_be_undone(visit):
    beam = visit("beam").source("Toy model").set(table=COIN, table_prompt="go").run("Search")
    mine = screen(beam)
    link = make_link({"tab": "beam", "request": {"kind": "beam", "table": "x: y 1", "prompt": "x"}})
    beam.run(lambda: beam.page.evaluate("link => { location.hash = link }", link))
    expect(beam.control("table")).to_have_value("x: y 1")
    expect_screen(beam.press("Undo"), mine)
