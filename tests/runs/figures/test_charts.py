import json

import pytest

import playground
from playground.files.traces import read_trace
from playground.runs.figures.look import BLUE, CUT, HIGH, LOW, MODEL
from tests.traces import FROZEN, KINDS, MARKUP, TOY, slots, stored


def marks(figure):
    return {mark.name: mark for mark in figure.data}


def test_bars_put_the_model_behind_and_end_with_all_other_tokens():
    request = {"kind": "distribution", "probs": [0.4, 0.2] + [0.02] * 20, "preset": "raw", "top_k": 2}
    figures = playground.run(request | {"labels": [" a", "\n"] + ["same"] * 20}).figures()
    model, final = figures["bars"].data[:2]
    names = figures["bars"].layout.yaxis.ticktext
    assert (model.name, model.marker.color, final.name, final.marker.color) == (
        "model",
        MODEL,
        "after the knobs",
        BLUE,
    )
    assert (names[0], names[1], names[-1]) == ("␣a", "↵", "all other tokens")
    assert len(set(model.y)) == len(names)
    assert (model.x[0], sum(model.x)) == pytest.approx((0.4, 1), abs=1e-5)
    assert (final.x[0], final.x[1], sum(final.x)) == pytest.approx((2 / 3, 1 / 3, 1), abs=1e-5)
    assert figures["funnel"].data[0].x == (22, 2)
    cut = marks(figures["curve"])["top-k keeps 2"]
    assert (cut.x, cut.line.color) == ((2, 2), CUT)


def test_a_sampled_text_is_charted_step_by_step():
    figures = playground.run({"kind": "sample", "preset": "greedy", **TOY}).figures()
    assert marks(figures["probability"])["model"].y == pytest.approx((0.5, 0.6, 1))
    assert marks(figures["probability"])["after the knobs"].y == (1, 1, 1)
    assert figures["entropy"].data[0].y == pytest.approx((1.361, 0.971, 0), abs=1e-3)
    assert figures["stop"].data[0].y == (0, 0, 1)


def test_the_tree_follows_the_winner_and_the_greedy_path():
    tree = marks(playground.run({"kind": "beam", "beam_width": 2, "max_new_tokens": 2, **TOY}).figures()["tree"])
    tokens = {
        (x, y): text for it in (tree["kept"], tree["finished"]) for x, y, text in zip(it.x, it.y, it.text, strict=True)
    }
    for name, words in (("winner", {"␣dog", "␣has"}), ("greedy", {"␣nice", "␣day"})):
        assert {tokens[x, y] for x, y in zip(tree[name].x, tree[name].y, strict=True) if x} == words
    assert "␣car" in tree["pruned"].text


def test_the_heat_map_holds_each_confidence_on_the_one_scale():
    figure = playground.load(FROZEN / "infill.json").figures()["confidence"]
    cells = {
        (step["step"], it["position"]): it["confidence"] for step in stored("infill")["steps"] for it in step["cells"]
    }
    drawn = {(y, x): p for y, row in enumerate(figure.data[0].z) for x, p in enumerate(row) if p is not None}
    scale = figure.layout.coloraxis
    assert drawn == cells
    assert (scale.colorscale, scale.cmin, scale.cmax) == (((0, LOW), (1, HIGH)), 0, 1)


def test_shares_and_measures_are_the_traces_own():
    shares = playground.load(FROZEN / "score.json").figures()["shares"].data[0].z
    assert [list(row) for row in shares] == [list(row["probabilities"].values()) for row in stored("score")["outputs"]]
    measures = marks(playground.load(FROZEN / "compare.json").figures()["measures"])
    assert list(measures["perplexity"].x) == [row["perplexity"] for row in stored("compare")["outputs"]]


@pytest.mark.parametrize("kind", KINDS)
def test_text_in_a_trace_stays_text(kind):
    trace = stored(kind)
    for container, key in slots(trace):
        if key in ("text", "why", "reason", "prompt", "id") and isinstance(container[key], str):
            container[key] = MARKUP + container[key]
    text, escaped = json.dumps(trace), json.dumps(MARKUP)
    opened = read_trace(text.replace('" blue"', escaped).replace('"sampled"', escaped).encode())
    drawn = "".join(
        str(figure.to_dict()["data"]) + str(figure.layout.to_plotly_json()) for figure in opened.figures().values()
    )
    for shown in (drawn, opened._repr_html_()):
        assert "&lt;b&gt;x" in shown
        assert "<b>x" not in shown
        assert "\x1b" not in shown
    assert "$" not in drawn
