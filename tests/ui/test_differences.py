"""Two models on one text, and "End this loop", on the page."""

import gradio as gr
import pytest
from playwright.sync_api import expect

from playground.runs.kinds.text.verdict import RULE
from playground.ui.form import Form
from playground.ui.menu import Menu
from playground.ui.tabs.evaluate import TOOLS
from playground.wording import percent
from tests.ui.visitor import PATIENCE_MS

STUCK = "a: a 0.6, b 0.4\nb: c 0.7, <end> 0.3"


def test_two_models_show_their_flips_and_both_bars_and_a_link_brings_back_the_controls(revisit):
    visitor = revisit("compare").run("A model and its smaller copy")
    trace = visitor.trace()
    tokens, compared = visitor.find(".diverging .token"), [step["divergence"] for step in trace["steps"]]
    signs = [{"near_tie": "≈", "change_of_mind": "≠", None: None}[it["flip"]] for it in compared]
    assert tokens.evaluate_all("all => all.map(it => it.getAttribute('data-flip'))") == signs
    expect(visitor.panel()).to_contain_text(trace["outputs"][0]["verdict"])
    expect(visitor.panel()).to_contain_text(RULE)
    assert sum(len(it["y"]) for it in visitor.plotted("The divergence at each token")) == len(compared)

    tokens.nth(1).click()
    first = compared[1]["leaders"][0]
    numbers = visitor.find(".bars.both .row").nth(1).locator(".number")
    expect(numbers).to_have_text([percent(first["p"]), percent(first["q"])])

    link = visitor.link()
    visitor.choose("other_model", "t5-small").press("Compare them")
    expect(visitor.find(".error")).to_contain_text("Model B: The two models must share a vocabulary")
    visitor.clear_everything().open(link).on("compare")
    expect(visitor.panel()).to_contain_text("same result as the sender's", timeout=PATIENCE_MS)
    assert visitor.run("Compare them").trace()["outputs"][0]["flips"] == [1, 7, 8]


@pytest.mark.parametrize(
    ("named", "start"),
    [
        (["gpt2", "distilgpt2"], ["gpt2", "distilgpt2", "auto"]),
        (["gpt2"], ["gpt2", "same", "auto"]),
        ([], ["same", "bf16"]),
    ],
)
def test_the_tool_starts_on_the_two_models_that_the_host_named(named, start):
    with gr.Blocks(analytics_enabled=False):
        TOOLS["compare"](form := Form("compare"), Menu.of_catalogue(named))
    values = form.description()["values"]
    assert [values[key] for key in ("model_a", "other_model", "other_precision")][-len(start) :] == start


def test_a_loop_is_ended_with_the_text_that_was_promised_and_undo_brings_the_answers_back(revisit):
    visitor = revisit("sampler").source("Toy model").set(table=STUCK, table_prompt="a", temperature=0).run("Run")
    visitor.set(top_k=1).run("End this loop")  # A knob that was moved since is no part of the run.
    answers = visitor.find(".loop-slot .panel")
    found, link = visitor.trace(answers)["outputs"][1], visitor.link(answers)
    expect(answers.locator(".badge.warm").first).to_have_text("loop from token 1, period 1")  # Its end was not written.
    row = answers.locator(".remedy").nth(1)
    expect(row).to_contain_text(found["why"])
    expect(row.locator(".split")).to_have_text(" b")

    visitor.run(f"Apply Frequency penalty {found['setting']:g}")
    expect(answers).to_have_count(0)
    applied = visitor.trace()
    assert (applied["outputs"][0]["text"], applied["request"]["top_k"]) == (found["text"], 0)
    expect(visitor.control("frequency_penalty")).to_have_value(f"{found['setting']:g}")
    expect(visitor.find(".ender")).to_have_count(0)

    visitor.press("Undo")
    expect(row).to_contain_text(found["why"])
    visitor.press("Close", answers).run("Run")
    expect(answers).to_have_count(0)
    visitor.clear_everything().open(link).on("sampler")
    expect(answers).to_contain_text("same result as the sender's", timeout=PATIENCE_MS)


def test_a_given_text_can_be_asked_about(revisit):
    visitor = revisit("surprise").run("Measure my text")
    visitor.ask("Why not…", "cat")
    expect(visitor.find(".inspector .lookup").first).to_contain_text("cat")
