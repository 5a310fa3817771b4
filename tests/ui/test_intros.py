from itertools import pairwise

import pytest
from playwright.sync_api import expect

import playground
from playground.ui.intros import intros
from tests.ui.visitor import TOOLS

EXAMPLES = {(tab, example.label): example for tab, intro in intros().items() for example in intro.examples}


def favourite(trace):
    return trace.steps[0].choice.leaders[0].p


def text(trace):
    return trace.outputs[0].text


def shares(trace):
    return list(trace.outputs[0].probabilities.values())


def gap(trace):
    (difference,) = trace.outputs[1].differences
    return difference


CLAIMS = {
    "A fact": lambda trace: "Tokyo" in text(trace),
    "A sum": lambda trace: "100" in text(trace),
    "A wrong sum": lambda trace: text(trace) == "If Tom buys 3 apples, then he has 3 * 4 = 12 apples.",
    "Three replies": lambda trace: len({output.text for output in trace.outputs}) == 3,
    "A sure guess": lambda trace: favourite(trace) > 0.8,
    "Wide open": lambda trace: favourite(trace) < 0.1,
    "Stuck in a loop": lambda trace: trace.outputs[0].loop is not None,
    "Translate": lambda trace: text(trace) == "Ich möchte eine Tasse Tee.",
    "Beats greedy": lambda trace: trace.details.greedy.verdict == "model_error",
    "Likeliest texts": lambda trace: trace.details.proved,
    "Different openings": lambda trace: len({it.token_ids[0] for it in trace.details.ranking}) == 3,
    "Two words at once": lambda trace: "New Francisco" in text(trace),
    "One after the other": lambda trace: "New York" in text(trace),
    "Several gaps": lambda trace: len(trace.outputs[0].token_ids) == 5,
    "Two cities": lambda trace: (text(trace), trace.outputs[0].valid) == ("New Diego", False),
    "Sudoku": lambda trace: trace.outputs[0].valid and sorted(text(trace).split()[:4]) == list("1234"),
    "Copying is easy to guess": lambda trace: len(trace.steps) <= 3,
    "Toy weather": lambda trace: 0 < sum(trace.outputs[0].kept) < 20,
    "Vote on a number": lambda trace: trace.outputs[2].text.strip() == "So it is 7.",
    "Short against long": lambda trace: [output.winner for output in trace.outputs] == [0, 1],
    "It knows a capital": lambda trace: shares(trace)[0] > 0.6,
    "Wording matters": lambda trace: shares(trace)[2] > 5 * shares(trace)[0] > 5000 * shares(trace)[1],
    "A proverb": lambda trace: trace.outputs[0].perplexity < 10,
    "The same words, shuffled": lambda trace: trace.outputs[0].perplexity > 1000,
    "A penalty ends a loop": lambda trace: [output.loop_rate for output in trace.outputs] == [1, 0],
    "Two models write": lambda trace: ["Tokyo" in trial.text for trial in trace.steps] == [True, False],
    "A model and its smaller copy": lambda trace: trace.outputs[0].flips == [1, 7, 8],
    "Four decoders, measured": lambda trace: max(trace.outputs, key=lambda it: it.perplexity).label == "raw",
    "Hotter is less predictable": lambda trace: all(a.perplexity < b.perplexity for a, b in pairwise(trace.outputs)),
    "Too few questions to tell": lambda trace: gap(trace).losses >= 2 and not gap(trace).more_than_noise,
    "Enough to tell": lambda trace: gap(trace).wins == 0 and gap(trace).more_than_noise,
    "No watermark": lambda trace: trace.outputs[0].z < 1,
    "Watermarked": lambda trace: trace.outputs[0].z > trace.outputs[0].threshold,
}


@pytest.mark.parametrize(("tab", "label"), EXAMPLES)
def test_an_example_shows_what_its_label_says(tab, label):
    assert CLAIMS[label](playground.run(EXAMPLES[tab, label].request))


def test_an_example_runs_and_undo_brings_back_what_was_typed(visit):
    visitor = visit()
    for tab in ("chat", "sampler", "beam", "denoise", "speculate", *TOOLS):
        expect(visitor.tab(tab).find(".intro p")).not_to_be_empty()

    beam = visitor.tab("beam").set(prompt="My own words").run("Different openings")
    expect(beam.find(".tree .box.group")).to_have_count(3)
    expect(beam.find(".outdated").first).to_be_hidden()
    expect(beam.press("Undo").control("prompt")).to_have_value("My own words")


def test_a_tools_example_fills_in_the_controls_that_ask_for_it(visit):
    visitor = visit("compare").run("A penalty ends a loop")
    expect(visitor.find(".outdated")).to_be_hidden()
    shown = [trial["text"] for trial in visitor.trace()["steps"]]
    assert [trial["text"] for trial in visitor.run("Compare them").trace()["steps"]] == shown
    expect(visitor.tab("accuracy").run("Too few questions to tell").find(".outdated").first).to_be_hidden()
    assert "capital of Egypt" in visitor.control("questions").input_value()
    expect(visitor.tab("detect").run("No watermark").panel()).to_contain_text("No watermark found")


def test_a_term_gives_its_meaning_and_the_machinery_waits_to_be_asked_for(visit):
    sampler = visit("sampler", width=390)
    expect(sampler.page.get_by_role("button", name="Hand-in")).to_be_hidden()
    expect(sampler.find(".bars .was")).to_have_count(0)
    expect(sampler.find(".machinery").first).to_be_hidden()

    meaning = sampler.press("token").find(".meaning")
    expect(meaning).to_contain_text("A word, or a piece of one")
    box = meaning.bounding_box()
    assert 0 <= box["x"] <= 390 - box["width"]
    sampler.page.keyboard.press("Escape")
    expect(meaning).to_have_count(0)

    sampler.find("summary", has_text="Details").first.click()
    expect(sampler.find(".machinery").first).to_be_visible()
    expect(sampler.find(".machinery").first).to_contain_text("1 forward pass")
    box = sampler.find(".machinery").first.bounding_box()
    assert 0 <= box["x"] <= 390 - box["width"]
