"""A browser's saved work, a hand-in, a replay and links from an earlier release, opened in today's page."""

import json

import pytest
from playwright.sync_api import expect

from tests.traces import FROZEN, holds, runs_in
from tests.ui.visitor import AWKWARD, PATIENCE_MS

RELEASE = FROZEN / "0f0d68c"
LINKS = json.loads((RELEASE / "links.json").read_bytes())
MOVED = {"versus": "compare", "measure": "compare"}
"""Where that release's tools are now. With work in both of these, the second's is one Undo away."""

FILL_STORAGE = """({ localStorage: texts, indexedDB: parts }) => new Promise((resolve) => {
    Object.assign(localStorage, texts);
    const request = indexedDB.open("playground", 1);
    request.onupgradeneeded = () => {
        const table = request.result.createObjectStore("parts");
        for (const [name, text] of Object.entries(parts)) table.put(text, name);
    };
    request.onsuccess = () => resolve(request.result.close());
})"""
READ_STORAGE = """async () => {
    const { Database } = await import(location.origin + "/playground/js/page/state/database.js");
    const database = new Database(), names = await database.names(), texts = await database.read(names);
    const parts = Object.fromEntries(names.map((name, at) => [name, texts[at]]));
    return { localStorage: { ...localStorage }, indexedDB: parts };
}"""


def work_in(storage):
    """The one record in a browser's storage, with each of its parts in its place."""

    def whole(text):
        return json.loads(text, object_hook=lambda it: whole(storage["indexedDB"][it["part"]]) if "part" in it else it)

    [record] = [text for name, text in storage["localStorage"].items() if name.startswith("playground.work.")]
    return whole(json.loads(record)["work"])


def as_downloaded(trace):
    return {key: value for key, value in trace.items() if key not in ("running", "fingerprint")}


def test_saved_work_comes_back_whole_in_every_tab_and_tool(newcomer, served):
    storage = json.loads((RELEASE / "saved-work.json").read_bytes())
    then, visitor = work_in(storage), newcomer()
    visitor.page.goto(f"{served}/playground/config.json")
    visitor.page.evaluate(FILL_STORAGE, storage)

    chat = visitor.open(served).on("chat")
    expect(chat.control("message")).to_have_value(AWKWARD)
    expect(chat.find(".turn > .text")).to_contain_text(["Name a colour.", "A colour", "And a fruit?", "A fruit"])
    expect(chat.find(".editor textarea")).to_have_value("Half an edit")
    expect(chat.find(".branch")).to_have_count(len(then["tabs"]["chat"]["now"]["branches"]))
    expect(chat.page.locator("section.lesson")).to_contain_text("Solved")
    expect(chat.page.get_by_role("button", name="Hand-in (4)")).to_be_visible()
    expect(chat.press("Lessons").page.locator("dialog li", has_text="done")).to_contain_text(["Top-k against top-p"])
    chat.press("Close", chat.page.locator("dialog"))

    for name in LINKS:
        visitor.tab(MOVED.get(name, name))
        if name == "measure":
            visitor.find(".undo button").first.click()
        assert holds(visitor.trace(), as_downloaded(then["tabs"][name]["now"]["panels"]["main"]["trace"])), name

    now = work_in(visitor.page.evaluate(READ_STORAGE))
    for name in then["tabs"].keys() - MOVED.keys():
        assert holds(now["tabs"][name], then["tabs"][name]), name
    measure, versus = now["tabs"]["compare"]["now"], now["tabs"]["compare"]["redo"][-1]["before"]
    assert holds(measure["values"], {"vary_knob": "top_k", "vary_values": "1, 40", "max_new_tokens": 2})
    assert holds(versus["values"], {"source": "table", "seed": "3", "vary_from": "greedy"})
    assert holds(now, {"handIn": then["handIn"], "lesson": then["lesson"]})


@pytest.mark.parametrize("name", ["hand-in.html", "replay.html"])
def test_a_hand_in_or_a_replay_opens_whole_and_its_new_copy_draws_offline(visit, newcomer, tmp_path, name):
    then, student = runs_in(RELEASE / name), visit()
    student.upload("Open a file", name, (RELEASE / name).read_bytes())
    if name == "replay.html":  # it opens on its tab
        student.share("Add to my hand-in", student.page.locator(".panel:visible", has_text="Opened from a file"))
    copy = student.download(lambda: student.press("Download the hand-in")).rename(tmp_path / "copy.html")
    assert holds(runs_in(copy), then)

    teacher = newcomer(offline=True)
    teacher.page.goto(copy.as_uri())
    expect(teacher.page.locator("article:has(.card)")).to_have_count(len(then["runs"]))
    expect(teacher.page.locator(".note")).to_have_text([run["note"] for run in then["runs"] if "note" in run])


def test_a_link_to_each_tab_and_tool_gives_the_senders_result(visit, served):
    receiver = visit()
    for name, link in LINKS.items():
        receiver.page.goto(f"{served}/#{link}")
        expect(receiver.page).to_have_url(f"{served}/", timeout=PATIENCE_MS)  # It has been read, and its run has begun.
        expect(receiver.on(MOVED.get(name, name)).settle().panel()).to_contain_text("the same result as the sender's")
