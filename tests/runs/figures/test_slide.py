from xml.etree import ElementTree

import pytest

import playground
from tests.traces import FROZEN, KINDS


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
    assert [bar / track for track, bar in zip(widths[::2], widths[1::2], strict=True)] == [0.75, 0.75, 0.25, 0.25]
    assert {"75%", "25%"} <= set(texts(picture))


@pytest.mark.parametrize("kind", KINDS)
def test_every_kind_fits_inside_its_picture(kind, tmp_path):
    picture = saved(playground.load(FROZEN / f"{kind}.json"), tmp_path)
    assert f"{kind} " in texts(picture) or f"{kind}, " in texts(picture)
    for it in picture.findall(".//{*}text"):
        end = float(it.get("x")) + 0.6 * float(it.get("font-size", 20)) * len(it.text or "")
        assert (end < float(picture.get("width")), float(it.get("y")) < float(picture.get("height"))) == (True, True)
