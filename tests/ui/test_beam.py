import re

import pytest
from playwright.sync_api import expect

from playground.files.links import read_link
from tests.ui.visitor import AWKWARD


@pytest.fixture
def beam(revisit):
    return revisit("beam")


def node(beam, text):
    return beam.find(".tree .pick").filter(has_text=re.compile(f"^{re.escape(text)}$")).first


def fate(beam):
    return beam.find(".fate")


def watch_steps(beam):
    """Returns a function that gives each step label shown since. Polling could miss one that shows only briefly."""
    script = """tab => {
        const shown = (window.shown = new Set());
        const note = () => shown.add(tab.querySelector('.stepper .where').textContent);
        new MutationObserver(note).observe(tab, { childList: true, subtree: true });
    }"""
    beam.find(".workspace").evaluate(script)
    return lambda: beam.page.evaluate("[...shown]")


def test_a_search_draws_its_tree_its_scores_and_where_greedy_fell_out(beam):
    beam.run("Search")
    expect(beam.find(".status").first).not_to_contain_text("Recorded")
    best = beam.find(".ranking tbody tr").first.locator("td")
    expect(best).to_have_text(["1", " the tallest man-made structurecut off", "−4.37", "6", "1.833", "−2.383"])
    expect(beam.find(".winning > .box").last).to_contain_text("winner")
    expect(beam.find(".greedy > .box").nth(1)).to_contain_text("testament")
    expect(fate(beam)).to_contain_text("fell out of the beam at step 2")

    node(beam, " testament").click()
    expect(fate(beam)).to_contain_text("Pruned: it ranks 5")
    expect(beam.find(".step h3")).to_have_text("The ranking at step 2")
    expect(beam.find(".step tbody tr").nth(4)).to_contain_text("cut line")
    node(beam, " not").click()
    expect(fate(beam)).to_contain_text("It died at step 2")


def test_play_and_the_slider_walk_through_the_steps(beam):
    beam.find(".stepper input").fill("1")
    expect(beam.find(".tree .pick")).to_have_count(8)
    shown = watch_steps(beam)
    beam.press("Play")
    expect(beam.find(".stepper .where")).to_have_text("Step 6 of 6")
    assert shown()[-5:] == [f"Step {step} of 6" for step in range(2, 7)]
    expect(beam.find(".stepper .play")).to_have_text("Play")


def test_a_wide_tree_grows_folds_its_twigs_and_pans_and_zooms(beam):
    shown = watch_steps(beam)
    beam.set(beam_width=8, max_new_tokens=50).run("Search")
    assert shown()[-1] == "Step 50 of 50"
    assert set(shown()) - {"Step 6 of 6", "Step 0 of 0", "Step 50 of 50"}
    assert beam.find(".tree .box").count() < 30
    folded = beam.find(".tree .pick").count()
    beam.find(".twigs").first.click()
    assert beam.find(".tree .pick").count() > folded
    beam.press("Unfold all")
    expect(beam.find(".tree .pick")).to_have_count(sum(len(step["extensions"]) for step in beam.trace()["steps"]))

    viewport, tree = beam.find(".viewport"), beam.find(".tree")
    width = tree.bounding_box()["width"]
    beam.press("Zoom in")
    assert tree.bounding_box()["width"] > 1.2 * width
    box, before = viewport.bounding_box(), viewport.evaluate("it => it.scrollLeft")
    beam.page.mouse.move(box["x"] + 400, box["y"] + 100)
    beam.page.mouse.down()
    beam.page.mouse.move(box["x"] + 200, box["y"] + 100, steps=4)
    assert viewport.evaluate("it => it.scrollLeft") > before + 100


def test_the_length_penalty_re_ranks_at_once_and_what_is_shared_follows(beam):
    beam.unfold("setup").set(prompt="Who wrote Hamlet?", as_chat=True, max_new_tokens=30).run("Search")
    length = beam.find(".ranking tbody tr").first.locator("td").nth(3)
    expect(length).to_have_text("25")
    expect(beam.find(".ranking .sentence")).to_contain_text("changes at a penalty of 0.66")
    beam.set(length_penalty=0)
    expect(length).to_have_text("13")
    request = read_link(beam.link()).request
    assert request.length_penalty == beam.trace()["request"]["length_penalty"] == 0
    expect(beam.find(".workspace")).not_to_contain_text("the search's own length penalty")
    beam.find(".ranking summary").click()
    assert len(beam.plotted("Each finished text's score")) >= 4


def test_the_toy_model_tells_a_search_error_from_a_model_error(beam):
    expect(beam.find(".workspace .outdated")).to_be_hidden()
    beam.source("Toy model").set(beam_width=1, max_new_tokens=2)
    expect(beam.find(".workspace .outdated")).to_be_visible()
    expect(beam.run("Search").find(".workspace .outdated")).to_be_hidden()
    expect(beam.find(".ranking tbody tr")).to_contain_text([" nice woman"])
    expect(fate(beam)).to_contain_text("It won")
    beam.run(lambda: beam.ask("Why not this text?", "dog barks"))
    expect(beam.find(".lookup")).to_contain_text("A search error")
    expect(beam.find(".lookup")).to_contain_text("Sum −1.02")  # ln(0.4 × 0.9)
    expect(beam.find(".lookup")).to_contain_text("at step 1")
    beam.run(lambda: beam.ask("Why not this text?", "car drives"))
    expect(beam.find(".lookup")).to_contain_text("the model itself prefers the winner")
    expect(beam.find(".lookup .notice")).to_have_count(0)
    beam.run(lambda: beam.ask("Why not this text?", "The nice woman runs"))  # with the prompt, and a token too long
    expect(beam.find(".lookup .chip")).to_have_text([" nice", " woman"])
    expect(beam.find(".lookup .notice")).to_contain_text("its first 2 tokens only")
    expect(beam.find(".lookup")).to_contain_text("score −1.380")  # ln(0.5 × 0.4) ÷ (7/6)
    beam.set(length_penalty=2)
    expect(beam.find(".lookup")).to_contain_text("score −1.182")
    expect(beam.find(".workspace")).not_to_contain_text("the search's own length penalty")

    beam.unfold("widths").run("Compare the widths")
    rows = beam.panel("widths").locator("tbody tr")
    expect(rows).to_contain_text([" nice woman", " dog barks", " dog barks", " dog barks"])


def test_a_blocked_token_names_its_n_gram_and_a_dead_end_gives_the_best_so_far(beam):
    beam.source("Toy model").unfold("rules").set(table="a: b 1\nb: a 1", table_prompt="a", no_repeat_ngram_size=2)
    beam.run("Search")
    expect(beam.find(".notice")).to_contain_text("best result so far")
    expect(beam.find(".ranking tbody tr")).to_contain_text([" b a"])
    beam.find(".step .pick").first.click()
    expect(fate(beam)).to_contain_text("Blocked: it would repeat “ a b”")


def test_typed_text_stays_text_and_a_broken_table_names_its_line(beam):
    words = AWKWARD.split()
    table = "\n".join(f"{word}: {following} 1" for word, following in zip(["go", *words], words, strict=False))
    beam.source("Toy model").set(table=table, table_prompt="go").run("Search")
    expect(beam.find(".ranking .words")).to_have_text(f" {AWKWARD}")
    expect(beam.find(".tree")).to_contain_text(AWKWARD)
    beam.find(".ranking summary").click()
    expect(beam.find(".chart .entry")).to_contain_text("<b>x</b> ${1+1}")
    beam.set(table="go: on 1\non: and 0.5").run("Search")
    expect(beam.find(".error")).to_contain_text("line 2")
    expect(beam.find(".ranking .words")).to_have_text(f" {AWKWARD}")


def test_stop_keeps_the_tree_so_far(beam):
    beam.set(beam_width=16, max_new_tokens=256).unfold("rules").set(early_stopping=False).press("Search")
    expect(beam.find(".stepper .where")).to_have_text(re.compile(r"Step \d\d of"), timeout=120_000)
    beam.press("Stop").settle()
    expect(beam.find(".status").first).to_contain_text("Stopped")
    assert 10 <= len(beam.trace()["steps"]) < 256
    expect(beam.find(".ranking tbody tr").first).to_be_visible()


def test_probabilities_say_whether_they_are_from_before_or_after_a_block(beam):
    beam.source("Toy model").unfold("rules").set(table="a: a 0.8, b 0.2", table_prompt="a", no_repeat_ngram_size=1)
    beam.set(max_new_tokens=1).run("Search").find(".tree .pick").first.click()
    expect(fate(beam)).to_contain_text("100% after the rules against repeats")
    beam.find(".step .chip").last.click()
    expect(fate(beam)).to_contain_text("80% before the block")


def test_why_not_does_not_score_the_prompt_twice(beam):
    beam.set(prompt="Once upon a time", beam_width=1, max_new_tokens=12).run("Search")
    ending = ", in a small village nestled between rolling hills and dense forests"
    beam.run(lambda: beam.ask("Why not this text?", f"once upon a time{ending}"))
    expect(beam.find(".lookup")).to_contain_text("A search error")
    beam.ask("Why not this text?", "")
    expect(beam.find(".error")).to_contain_text("“Why not this text?” is empty")


def test_a_tokens_fate_comes_into_view_under_a_tall_tree(beam):
    table = "\n".join(f"{word}: a 0.3, b 0.25, c 0.2, d 0.15, e 0.1" for word in "abcde")
    beam.source("Toy model").set(table=table, table_prompt="a", beam_width=16, max_new_tokens=4).run("Search")
    beam.press("Unfold all").page.evaluate("scrollTo(0, 0)")
    expect(fate(beam)).not_to_be_in_viewport(ratio=0.9)
    beam.find(".tree .pick").nth(1).dispatch_event("click")  # a real click would first scroll to it
    expect(fate(beam)).to_be_in_viewport(ratio=0.9)


def test_on_a_phone_a_refusal_comes_into_view(visit):
    beam = visit("beam", width=390)
    beam.page.set_viewport_size({"width": 390, "height": 500})
    expect(beam.set(beam_width=0).press("Search").find(".error")).to_be_in_viewport()
