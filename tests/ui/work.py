"""Some work on each tab, of every sort that the tab can hold, and a way to read it all back from the screen."""

from playwright.sync_api import expect

from tests.ui.visitor import AWKWARD

RUN_BUTTONS = {
    "chat": "Retry",
    "sampler": "Run",
    "beam": "Search",
    "denoise": "Denoise",
    "speculate": "Speculate",
    "rank": "Rank the answers",
}
RESULTS = ".status, .branch, .turn > .text, .story, .ranking tbody, .heat, .pins, .upload, .order ol, [id$=-fold] tbody"
_READ = """(tab, results) => {
    const shown = (selector) => [...tab.querySelectorAll(selector)].filter((it) => it.checkVisibility());
    const valueOf = (it) => (["checkbox", "radio"].includes(it.type) ? it.checked : it.value);
    return {
        typed: shown("textarea, input:not([type=range])").map(valueOf),
        made: shown(results).map((it) => it.textContent),
    };
}"""


def screen(visitor):
    """What is typed and what was made, on the tab on show."""
    return visitor.page.locator(f"#{visitor.name}-tab").evaluate(_READ, RESULTS)


def expect_screen(visitor, expected):
    """Gradio fills its controls a moment after the page is drawn."""
    for _ in range(100):
        if screen(visitor) == expected:
            return
        visitor.page.wait_for_timeout(200)
    assert screen(visitor) == expected


def _chat(chat):
    chat.unfold("setup", "knobs").set(system="Be brief.", max_new_tokens=3, top_k=7)
    chat.set(message="Name a colour.").run("Send").run("Retry")
    chat.set(message="And a fruit?").run("Send")
    chat.set(message=AWKWARD)
    chat.press("Edit this turn (You)").find(".editor textarea").fill("Half an edit")


def _rank(rank):
    rank.upload("Or upload many questions", "q.csv", b"question\nIs ice hot?\nIs fire hot?\n")
    expect(rank.find(".upload")).to_contain_text("2 contexts")
    rank.run("Rank the answers").set(rank_question=AWKWARD)


def _sampler(sampler):
    sampler.source("Toy model").set(table="go: left 0.5, right 0.5\nleft: go 1\nright: go 1", table_prompt="go")
    sampler.unfold("setup", "order").press("llama.cpp").set(temperature=0.7, max_new_tokens=6, seed=5)
    sampler.run("Run").run("Back")
    sampler.find(".ask input").first.fill("half a question")


def _beam(beam):
    beam.source("Toy model").set(table="go: left 0.6, right 0.4\nleft: go 1", table_prompt="go", beam_width=2)
    beam.unfold("rules", "widths").set(early_stopping=False).run("Search").run("Compare the widths")
    beam.run(lambda: beam.ask("Why not this text?", "right"))


def _denoise(denoise):
    denoise.set(prefix="The cat", suffix=".", missing_tokens=3).run("Denoise")
    denoise.find('.cell[data-key="0.0"]').click()
    denoise.run(denoise.find(".cellcard button.take").nth(2).click)
    expect(denoise.find(".pins")).to_contain_text("keep your 1 pin")


def _speculate(speculate):
    speculate.source("Toy models").set(table="go: left 0.6, right 0.4\nleft: go 1", table_prompt="go", draft_tokens=2)
    speculate.set(draft_table="go: left 0.1, right 0.9\nleft: go 1").run("Speculate")


_WORK = {"chat": _chat, "sampler": _sampler, "beam": _beam, "denoise": _denoise, "speculate": _speculate, "rank": _rank}


def work_on(visitor):
    """Works on the tab on show, and returns the screen."""
    fresh = screen(visitor)
    _WORK[visitor.name](visitor)
    visitor.page.wait_for_timeout(500)
    now = screen(visitor.settle())
    assert all(now[part] != fresh[part] for part in now)
    return now
