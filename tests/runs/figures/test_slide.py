from xml.etree import ElementTree

import pytest

import playground
from playground.paths import ASSETS
from playground.wording import percent
from tests.traces import FROZEN, KINDS, TOY


def saved(trace, folder):
    trace.save(folder / "slide.svg")
    return ElementTree.parse(folder / "slide.svg").getroot()


def texts(picture):
    return [it.text for it in picture.findall(".//{*}text")]


def test_each_token_has_its_probability_and_stays_text(tmp_path):
    trace = playground.run(
        {"kind": "text", "table": "a: b 0.95, <i>& 0.05\n<i>&: d 1", "prompt": "a", "text": " <i>& d"}
    )
    assert texts(saved(trace, tmp_path))[:5] == ["a", "5%", " <i>&", "100%", " d"]


def test_a_distributions_bars_are_as_long_as_its_probabilities(tmp_path):
    request = {"kind": "distribution", "probs": [3, 1], "labels": ["a\x00\uffff", "b"], "preset": "raw"}
    picture = saved(playground.run(request), tmp_path)
    widths = [float(it.get("width")) for it in picture.findall("{*}g/{*}rect")]
    assert [bar / track for track, bar in zip(widths[::2], widths[1::2], strict=True)] == pytest.approx(
        [0.75, 0.25, 0.75, 0.25]
    )
    assert {"75%", "25%"} <= set(texts(picture))


def boxes(picture):
    """Each token of a diagram, with its number and whether it is framed."""
    shapes = list(picture.find("{*}g"))
    found = [(it, *shapes[at + 1 : at + 3]) for at, it in enumerate(shapes) if it.get("rx") and it.get("stroke")]
    return [(token.text, note.text, box.get("stroke-width") == "2") for box, token, note in found]


def example(name):
    return playground.load(ASSETS / "examples" / f"{name}.json")


def test_a_search_is_a_tree_in_which_the_winner_is_framed(tmp_path):
    picture = saved(playground.run({"kind": "beam", "beam_width": 2, "max_new_tokens": 2, **TOY}), tmp_path)
    assert [(token, note) for token, note, framed in boxes(picture) if framed] == [("␣dog", "-0.92"), ("␣has", "-1.02")]
    assert ("␣car", "-2.30", False) in boxes(picture)
    assert len(picture.findall(".//{*}path")) == 4


def test_denoising_frames_each_token_at_the_step_that_filled_it(tmp_path):
    trace = example("denoise")
    filled = [percent(it.confidence) for step in trace.steps for it in step.cells if it.committed]
    assert [note for _, note, framed in boxes(saved(trace, tmp_path)) if framed] == filled


def test_speculation_shows_every_tested_guess_and_the_detector_every_green_token(tmp_path):
    trace = example("speculate")
    assert sum(note.startswith("p ") for _, note, _ in boxes(saved(trace, tmp_path))) == trace.outputs[0].tested
    trace = example("detect")
    assert sum(framed for *_, framed in boxes(saved(trace, tmp_path))) == trace.outputs[0].green


def test_a_long_run_is_cut_to_fit_and_says_so(tmp_path):
    request = {"table": "a: a 0.5, b 0.5\nb: a 1", "prompt": "a " * 300 + "a", "max_new_tokens": 250}
    for kind, remark in ("sample", "The rest of the text is left out."), ("beam", "first 8 of 250 steps"):
        picture = saved(playground.run({"kind": kind, **request}), tmp_path)
        assert remark in "".join(texts(picture))
        assert float(picture.get("height")) < 0.75 * float(picture.get("width"))


@pytest.mark.parametrize("file", [*(FROZEN / f"{it}.json" for it in KINDS), *sorted(ASSETS.glob("examples/*.json"))])
def test_every_kind_fits_inside_its_picture(file, tmp_path):
    trace = playground.load(file)
    picture, kind = saved(trace, tmp_path), trace.request.kind
    assert any(it.startswith((f"{kind} on", f"{kind}, ")) for it in texts(picture))
    assert float(picture.get("height")) < 0.75 * float(picture.get("width"))
    for it in picture.findall(".//{*}text"):
        end = float(it.get("x")) + 0.6 * float(it.get("font-size", 20)) * len(it.text or "")
        assert (end < float(picture.get("width")), float(it.get("y")) < float(picture.get("height"))) == (True, True)
