import csv
import io

import pytest

import playground
from playground.errors import PlaygroundError
from playground.runs.figures.csv_export import csv_text
from tests.traces import FROZEN, TOY, stored


def rows(text):
    """An unquoted cell is read as a number, so a number that became text would show."""
    return list(csv.DictReader(io.StringIO(text, newline=""), quoting=csv.QUOTE_NONNUMERIC))


def frozen(kind):
    return playground.load(FROZEN / f"{kind}.json")


def test_a_sampled_token_is_a_row_with_its_probabilities():
    table = rows(playground.run({"kind": "sample", "preset": "greedy", **TOY}).to_csv())
    assert [(row["step"], row["token"]) for row in table] == [(0, " nice"), (1, " day"), (2, "<end>")]
    assert [row["model_probability"] for row in table] == pytest.approx([0.5, 0.6, 1])
    assert table[0]["logprob"] == pytest.approx(-0.693, abs=1e-3)


def test_a_beam_row_names_its_parent():
    table = rows(playground.run({"kind": "beam", "beam_width": 2, **TOY}).to_csv())
    nodes = {(row["step"], row["node"]): row for row in table}
    assert (nodes[1, 0]["token"], nodes[0, nodes[1, 0]["parent"]]["token"]) == (" has", " dog")
    assert nodes[0, 2]["fate"] == "pruned"


@pytest.mark.parametrize("kind", ["infill", "continue"])
def test_a_denoising_row_is_a_mask_at_a_step(kind):
    cells = [(cell["position"], cell["confidence"]) for step in stored(kind)["steps"] for cell in step["cells"]]
    assert [(row["position"], row["confidence"]) for row in rows(frozen(kind).to_csv())] == cells


def test_a_score_has_a_row_a_context_and_a_column_a_candidate():
    first, second = (output["probabilities"] for output in stored("score")["outputs"])
    assert rows(frozen("score").to_csv()) == [{"context": "The sky is", **first}, {"context": "Grass is", **second}]


def test_a_comparison_has_a_row_a_text_and_a_summary_a_decoder():
    trace = frozen("compare")
    texts = [(row["decoder"], row["seed"], row["perplexity"]) for row in rows(trace.to_csv())]
    assert texts == [(it["label"], it["seed"] or "", it["perplexity"]) for it in stored("compare")["steps"]]
    assert [(row["decoder"], row["texts"]) for row in rows(csv_text(trace.summary()))] == [("sampled", 2), ("beam", 1)]
    with pytest.raises(PlaygroundError, match="Only a comparison"):
        frozen("beam").summary()


def test_no_cell_is_a_live_formula():
    live = ["=", "=1+1", " -", "+A1", "@SUM(A1)", "\t1", "\r1", "\n=1", "\u00a0=1", "\ufeff=1", "＝1"]
    plain = ["a=1", " word", '","=1']
    trace = playground.run({"kind": "distribution", "probs": [1] * len(live + plain), "labels": live + plain})
    assert {row["token"] for row in rows(trace.to_csv())} == {*("'" + text for text in live), *plain}
