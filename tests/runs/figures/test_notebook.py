import re

import pytest

import playground
from playground.paths import ASSETS
from playground.runs.figures.look import BLUE, HIGH, INK, LOW, MODEL, tint
from tests.traces import FROZEN, KINDS, TOY, stored


def test_tokens_are_tinted_and_an_unlikely_one_is_underlined():
    page = playground.run(
        {"kind": "text", "table": "a: b 0.95, c 0.05\nc: d 1", "prompt": "a", "text": " c d"}
    )._repr_html_()
    (pale, first), (dark, second) = re.findall(r'<span style="([^"]*)"[^>]*>([^<]*)', page)
    assert (first, "underline" in pale) == (" c", True)
    assert (second, "underline" in dark, HIGH in dark) == (" d", False, True)


def test_beams_are_ranked():
    page = playground.run({"kind": "beam", "beam_width": 2, **TOY})._repr_html_()
    assert page.index(" dog has") < page.index(" nice day")


@pytest.mark.parametrize("kind", ["infill", "continue"])
def test_a_denoised_text_reads_as_its_output(kind):
    page = playground.load(FROZEN / f"{kind}.json")._repr_html_()
    assert "<span" in page
    assert stored(kind)["outputs"][0]["text"] in re.sub("<[^>]*>|↵", "", page)


@pytest.mark.parametrize("kind", KINDS)
def test_a_trace_shows_itself_briefly(kind):
    trace = playground.load(FROZEN / f"{kind}.json")
    assert re.fullmatch(rf"<Trace: {kind}.{{5,120}}>", repr(trace))
    static, _, script = trace._repr_html_().partition("<script>")
    assert len(static) < 20_000
    assert 0 < len(script) < 400_000


def test_a_very_long_run_is_shown_without_the_inspector(monkeypatch):
    monkeypatch.setattr("playground.runs.trace.MOST_STEPS", 1)
    page = playground.load(FROZEN / "beam.json")._repr_html_()
    assert ("<script" in page, "too long to explore" in page) == (False, True)


def test_the_html_export_holds_the_run():
    assert "The Eiffel Tower is" in playground.load(FROZEN / "beam.json").to_html()


def luminance(colour):
    """As WCAG 2 defines it."""
    linear = [
        byte / 255 / 12.92 if byte <= 10 else ((byte / 255 + 0.055) / 1.055) ** 2.4
        for byte in bytes.fromhex(colour[1:])
    ]
    return 0.2126 * linear[0] + 0.7152 * linear[1] + 0.0722 * linear[2]


def test_text_can_be_read_all_along_the_scale():
    assert (tint(0), tint(1)) == (LOW, HIGH)
    for step in range(101):
        assert (luminance(tint(step / 100)) + 0.05) / (luminance(INK) + 0.05) >= 4.5


def test_the_colours_are_the_pages():
    styles = (ASSETS / "css" / "views" / "1-base.css").read_text(encoding="utf-8")
    for name, colour in {"low": LOW, "high": HIGH, "final": BLUE, "model": MODEL}.items():
        assert f"--{name}: {colour}" in styles
