import math

from playwright.sync_api import expect

import playground

COVERED_BY_THE_DOCK = """label => {
  const middle = (node) => node.getBoundingClientRect().top + node.getBoundingClientRect().height / 2;
  scrollBy(0, middle(label) - middle(document.querySelector(".docked")));
  return Boolean(document.elementFromPoint(label.getBoundingClientRect().left + 20, middle(label)).closest(".docked"));
}"""


def test_the_tab_opens_on_an_example_and_explains_a_clicked_token(visit):
    speculate = visit("speculate", width=390)
    expect(speculate.find(".position h3")).to_contain_text("“·business” is refused, and “·language” replaces it")
    expect(speculate.find(".outdated")).to_be_hidden()
    kept, redrawn, target, _ = speculate.plotted("Speculated draws over the target's probabilities")
    assert all(abs(a + b - p) < 0.015 for a, b, p in zip(kept["y"], redrawn["y"], target["y"], strict=True))
    speculate.find(".rounds .bonus").first.click()
    expect(speculate.find(".position h3")).to_contain_text("“·taught” is a bonus")
    assert speculate.page.evaluate("document.documentElement.scrollWidth") <= 390


def test_on_a_phone_the_docked_card_hides_the_labels_behind_it(visit):
    speculate = visit("speculate", width=390)
    speculate.find(".rounds .bonus").first.evaluate("chip => chip.click()")
    expect(speculate.find(".docked")).to_be_visible()
    assert speculate.find("[data-testid=block-info]", has_text="Guesses").evaluate(COVERED_BY_THE_DOCK)


def test_the_draws_follow_a_click_and_survive_a_reload_and_a_link(visit, newcomer):
    speculate = visit("speculate").source("Toy models").run("Speculate")
    speculate.set(draft_tokens=2).find('.rounds [data-key="5"]').click()
    expect(speculate.find(".outdated")).to_be_visible()
    expect(speculate.panel()).to_contain_text("10,000 draws at token 6")
    trace = speculate.reload().trace()
    assert (trace["request"]["draft_tokens"], trace["request"]["temperature"]) == (4, 1)
    assert trace["notices"] == []
    assert trace["outputs"] == playground.run(trace["request"]).to_dict()["outputs"]
    expect(speculate.find(".rounds > li")).to_have_count(len(trace["steps"]))

    receiver = newcomer().open(speculate.link()).on("speculate")
    expect(receiver.panel()).to_contain_text("the same result as the sender's")
    expect(receiver.panel()).to_contain_text("10,000 draws at token 6")
    expect(receiver.find(".outdated")).to_be_hidden()


def test_apply_sets_the_cut_that_removes_a_speculated_token(visit):
    speculate = visit("speculate").run("Toy weather")
    [output] = speculate.trace()["outputs"]
    step = min(range(len(output["logprobs"])), key=output["logprobs"].__getitem__)
    speculate.find(f'.rounds [data-key="{step}"]').click()
    speculate.press("What would have prevented this?")
    favourite = round(1 - math.exp(output["logprobs"][step]), 1)  # the toy has two words
    expect(speculate.find(".prevention .cut > strong")).to_contain_text(["Top-k 1", f"Top-p {favourite}"])
    assert speculate.press("Apply Top-k 1").run("Speculate").trace()["outputs"][0]["text"] == " sun" * 20
