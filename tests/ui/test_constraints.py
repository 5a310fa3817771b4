"""Output must match, on the page."""

import json
import re

from playwright.sync_api import expect


def constrain(visitor, kind):
    return visitor.unfold("constraint").choose("constraint", kind)


def test_a_schema_is_explained_token_by_token_and_a_link_brings_it_back(visit, newcomer):
    visitor = constrain(visit("sampler"), "a JSON Schema").press("Use the example")
    expect(visitor.find(".funnel")).to_contain_text(re.compile(r"schema keeps \d+, holding"))
    trace = visitor.run("Run").trace()
    [output] = trace["outputs"]
    assert json.loads(output["text"]).keys() == {"category", "urgent"}
    expect(visitor.find(".story")).to_contain_text("✓ valid")
    heights = visitor.find(".strip .well > span").evaluate_all("all => all.map(it => parseFloat(it.style.height))")
    assert [round(it) for it in heights] == [round(100 * mass) for mass in output["allowed_mass"]]
    visitor.find(".strip .pick").first.click()
    expect(visitor.find(".strip .pick").first).to_contain_text("✕")
    expect(visitor.find(".bars .removed").first).to_contain_text("expected “{")

    receiver = newcomer().open(visitor.link()).on("sampler")
    expect(receiver.panel()).to_contain_text("the same result as the sender's")
    expect(receiver.control("json_schema")).to_have_value(trace["request"]["json_schema"])

    visitor.set(json_schema='{"type": "object",\n "a" 1}')
    expect(visitor.find(".problem").first).to_contain_text(
        "JSON Schema is not valid JSON: expecting ':' delimiter at line 2"
    )
    visitor.choose("constraint", "a grammar").reload().choose("constraint", "a JSON Schema")
    expect(visitor.control("json_schema")).to_have_value('{"type": "object",\n "a" 1}')


def test_both_costs_of_a_constraint_are_shown_on_a_toy(visit):
    visitor = constrain(visit("sampler").source("Toy model"), "one of a list of choices")
    visitor.set(choices=" nice day\n dog runs").run("How it bends the probabilities")
    # Masking: 0.5 against 0.4. Conditioning: 0.5 × 0.3 against 0.4 × 0.05.
    expect(visitor.panel("weigh").locator("tbody .number")).to_have_text(["55.6%", "88.2%", "44.4%", "11.8%"])
    steps = visitor.run("Free against constrained").trace(visitor.panel("free"))["steps"]
    free = sum(step["text"] in (" nice day", " dog runs") for step in steps if step["label"] == "free")
    expect(visitor.panel("free").locator("h3")).to_contain_text([f"free: {free} of 8", "constrained: 8 of 8"])


def test_the_warning_about_a_trailing_space_offers_healing_and_chat_and_beam_take_a_constraint(visit):
    visitor = visit("sampler").set(prompt="The capital of France is ", temperature=0)
    visitor.press("Fix it with token healing")
    expect(visitor.find(".inspector .bars .row .chip").first).to_have_text(" Paris")
    expect(visitor.run("Step").find(".story")).to_contain_text("The capital of France is Paris")

    constrain(visitor.tab("beam"), "one of a list of choices").press("Use the example").run("Search")
    expect(visitor.find(".ranking tbody tr").first).to_contain_text("Chicago✓ valid")
    visitor.choose("constraint", "anything")
    expect(visitor.find(".outdated").first).to_be_visible()

    constrain(visitor.tab("chat"), "a regular expression").press("Use the example").run("Send")
    expect(visitor.find(".turn.assistant").last).to_contain_text(re.compile(r"\d{4}-\d\d-\d\d(loop[^✓]*)?✓ valid"))
