"""The watermark detector, on the real model's tokenizer."""

import pytest
from playwright.sync_api import expect

import playground
from tests.ui.visitor import AWKWARD, PATIENCE_MS

TEXT = "The keeper lit the lamp, and the keeper lit the stove."


@pytest.fixture
def detector(revisit):
    return revisit("detect")


def box(visitor):
    return visitor.page.get_by_label("Text to check", exact=True)


def verdict(visitor):
    return visitor.find(".detect .sentence")


def shows(visitor, text, **settings):
    """The verdict, the marks and the chart are those that Python gives."""
    trace = playground.run({"kind": "detect", "text": text, **settings})
    expect(verdict(visitor)).to_have_text(trace.outputs[0].verdict, timeout=PATIENCE_MS)
    expect(box(visitor)).to_have_value(text)
    colours = ["not-counted" if not it.counted else "green" if it.green else "not-green" for it in trace.steps]
    expect(visitor.find(".layers .marks > span")).to_have_class(colours)
    line, *_, threshold = visitor.plotted("The z-score after each token")
    assert (line["y"], threshold["y"]) == (pytest.approx([it.z for it in trace.steps]), [3, 3])


def test_a_text_is_checked_as_it_is_typed_and_green_has_more_than_its_colour(detector):
    box(detector).fill(TEXT)
    shows(detector, TEXT)
    lines = [
        detector.find(f".layers .{name}").first.evaluate("it => getComputedStyle(it).borderBottom")
        for name in ("green", "not-green", "not-counted")
    ]
    assert [line.split()[0] != "0px" and line.split()[1] for line in lines] == ["solid", False, "dotted"]
    legend = detector.find(".green-text .meanings")
    assert legend.evaluate("it => it.scrollHeight <= it.clientHeight + 4")

    box(detector).press_sequentially(f" {AWKWARD}", delay=60)  # some keys fall while a check is on its way
    shows(detector, f"{TEXT} {AWKWARD}")
    assert detector.find(".layers .marks").text_content() == f"{TEXT} {AWKWARD}\n"
    detector.set(detect_key=7)
    shows(detector, f"{TEXT} {AWKWARD}", watermark_key=7)
    box(detector).fill("a " * 17_000)
    expect(detector.panel().locator(".problem")).to_contain_text("over the limit")
    expect(verdict(detector)).to_be_hidden()


def test_the_text_survives_a_reload_and_travels_in_a_link(detector, newcomer):
    box(detector.set(detect_fraction=0.5)).fill(TEXT)
    shows(detector, TEXT, watermark_fraction=0.5)
    link = detector.link(detector.panel())
    box(detector).press_sequentially(" Then he slept.")
    shows(detector.reload(), f"{TEXT} Then he slept.", watermark_fraction=0.5)
    shows(newcomer().open(link).on("detect"), TEXT, watermark_fraction=0.5)


def test_the_samplers_watermark_is_found_with_its_key_alone_and_undo_restores_the_typed_text(revisit):
    visitor = revisit("detect")
    box(visitor).fill(TEXT)
    visitor.tab("sampler").unfold("setup").add("watermark").press("Look for it in the text").on("detect")
    expect(visitor.panel().locator(".problem")).to_contain_text("There is no text yet")
    visitor.tab("sampler").set(watermark_bias=8, watermark_key=42, max_new_tokens=20, seed=1).run("Run")
    written = visitor.trace()["outputs"][0]["text"]
    visitor.press("Look for it in the text").on("detect")
    shows(visitor, written, watermark_key=42)
    expect(verdict(visitor)).to_contain_text("Watermark found")
    visitor.set(detect_key=43)
    expect(verdict(visitor)).to_contain_text("No watermark found")
    visitor.press("Undo")
    shows(visitor, TEXT)

    visitor.tab("sampler").press("Remove watermark").run("Run").tab("detect").press("Check the Sampler's text")
    expect(visitor.panel()).to_contain_text("That text was written with no watermark")
