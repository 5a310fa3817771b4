"""What a visitor has deleted, cleared or started over leaves nothing behind: on screen, in a link, or in a verdict."""

import json
import re

from playwright.sync_api import expect

from playground.files.links import make_link, read_link

TOY = {"table": "a: b 0.6, c 0.4", "prompt": "a"}


def opened(newcomer, served, tab, kind):
    link = make_link({"tab": tab, "request": {"kind": kind, **TOY}})
    visitor = newcomer().open(f"{served}/#{link}").on(tab)
    expect(visitor.find(".status").first).not_to_contain_text("Recorded")
    return visitor.settle()


def shared(visitor):
    return json.dumps([read_link(visitor.link()).to_dict(), visitor.trace()])


def test_a_why_not_word_is_shared_until_it_is_deleted_or_everything_is_cleared(newcomer, served):
    sampler = opened(newcomer, served, "sampler", "distribution")

    def look_up_and_move_a_knob(top_k):
        sampler.ask("Why not…", "zqx")
        expect(sampler.set(top_k=top_k).find('[data-stage="top_k"]')).to_contain_text(f"keeps {top_k}")
        expect(sampler.find(".lookups").first).to_contain_text("zqx")

    look_up_and_move_a_knob(1)
    assert "zqx" in shared(sampler)
    sampler.ask("Why not…", "another")
    assert "zqx" not in shared(sampler)
    sampler.find(".ask input").first.fill("")
    assert "zqx" not in shared(sampler)

    look_up_and_move_a_knob(2)
    sampler.press("Draw 1,000").tab("chat").ask("Why not…", "zqx")
    expect(sampler.find(".lookups").first).to_contain_text("zqx", timeout=120_000)
    sampler.press("Saved work").press("Clear everything").press("Yes, clear everything")
    sampler.on("start").tab("sampler").source("Toy model")
    expect(sampler.find(".story")).to_have_text("<start> The")
    request = read_link(sampler.link()).request
    assert (request.why_not, request.draws) == ([], 0)
    assert "zqx" not in sampler.tab("chat").page.locator("body").text_content()


def test_a_deleted_question_about_a_search_is_not_shared(newcomer, served):
    beam = opened(newcomer, served, "beam", "beam")
    beam.run(lambda: beam.ask("Why not this text?", "c"))
    assert read_link(beam.link()).request.why_not == "c"
    beam.find(".ask input").fill("")
    trace = beam.trace()
    assert (trace["request"]["why_not"], trace["details"]["why_not"]) == (None, None)
    assert read_link(beam.reload().link()).request.why_not is None


def test_a_result_from_before_start_over_does_not_solve_the_lesson(newcomer, served):
    student = newcomer().open(f"{served}/#lesson=14-distortion")
    strip = student.page.locator("section.lesson")
    student.press("The Indian city").on("sampler").press("On to the challenge").unfold("weigh")
    student.set(choices=" New Delhi\n Chicago\n New York").run("Weigh the texts").press("Check my run")
    expect(strip).to_contain_text("Solved")
    student.press("Start over").press("On to the challenge").press("Check my run")
    expect(strip).to_contain_text("There is no run of yours to check yet")


def test_new_chat_takes_away_the_news_of_a_run_that_was_cut_off(visit):
    chat = visit("chat").unfold("setup", "knobs").add("logit bias")
    chat.set(max_new_tokens=2000, logit_bias="2: -100", message="Count.").press("Send")
    expect(chat.find(".turn", has_text="Count.").locator("+ .turn .token").first).to_be_visible(timeout=120_000)
    expect(chat.reload().find(".problem").first).to_contain_text("cut off before its end")
    expect(chat.press("New chat").find(".problem").first).to_be_empty()


def test_a_forced_word_that_is_refused_leaves_the_reply_and_retry_leaves_the_box(revisit):
    chat = revisit("chat").unfold("constraint").choose("constraint", "a regular expression")
    chat.set(regex="(Yes|No) thanks", message="Hi").run("Send")
    reply = chat.find(".turn.assistant > .text").inner_text()
    chat.find(".turn .pick").first.click()
    chat.ask("Why not…", "Maybe")
    expect(chat.find(".lookups").first).to_contain_text("Maybe")
    expect(chat.find(".lookups button")).to_have_count(0)
    chat.ask("Why not…", "Yes sir")  # only its second token is forbidden
    expect(chat.run("Force “Yes·sir”").find(".problem").first).to_contain_text("forbids")
    expect(chat.find(".turn.assistant > .text")).to_have_text(reply)
    expect(chat.find(".branch")).to_have_count(0)
    expect(chat.set(message="Hi").run("Retry").control("message")).to_have_value("Hi")


def test_a_new_surprise_takes_the_old_overlay_away(visit):
    surprise = visit("surprise", width=390).set(text="a cat").run("Lay it over the model's own")
    expect(surprise.find(".chart[aria-label='The decoders compared']")).to_be_visible(timeout=120_000)
    surprise.set(text="a dog").run("Measure my text")
    expect(surprise.find(".chart[aria-label='The decoders compared']")).to_have_count(0)
    expect(surprise.find(".story")).to_be_in_viewport()


def test_an_example_leaves_timing_on_and_a_closed_fold_names_what_it_changed(revisit):
    speculate = revisit("speculate").run("Copying is easy to guess")
    title = speculate.page.locator("#speculate-setup-fold > button")
    expect(title).to_have_accessible_name(re.compile(r"Changed: Length limit ▼"))
    expect(speculate.unfold("setup").control("time_plain")).to_be_checked()


def test_toy_probabilities_offer_no_setting_of_a_model(revisit):
    sampler = revisit("sampler").unfold("setup").source("Toy model")
    expect(sampler.control("model")).to_be_hidden()
    expect(sampler.control("heal_tokens")).to_be_visible()
    expect(sampler.source("Toy probabilities").control("heal_tokens")).to_be_hidden()
