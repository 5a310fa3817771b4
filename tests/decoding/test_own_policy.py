import pytest
import torch

import playground
from playground.decoding.stages import own
from playground.errors import PlaygroundError
from tests.runs.service.asking import answer, ask

TEXTS = {"we ate soup": 5, "we had tea": 4, "you ate tea": 2.5, "you had soup": 1.2}


@pytest.fixture(autouse=True)
def none_left_over(monkeypatch):
    monkeypatch.setattr(own, "_decorated", {})


@pytest.mark.parametrize(
    "form",
    [
        lambda rows, masks: rows,
        lambda rows, masks: set(rows.tolist()),
        lambda rows, masks: list(rows),
        lambda rows, masks: rows.numpy(),
        lambda rows, masks: torch.isin(torch.arange(masks), rows),
    ],
)
def test_a_students_confidence_policy_equals_ours_however_it_returns_the_masks(form):
    @playground.policy
    def mine(probs, candidates, count):
        confidence = probs[torch.arange(len(probs)), candidates]
        probs.zero_()  # It has a copy of its own.
        return form(confidence.argsort(descending=True, stable=True)[:count], len(probs))

    fields = {"texts": TEXTS, "steps": 2, "temperature": 1, "times": 60}
    assert answer("tally", policy="mine", **fields).texts == answer("tally", **fields).texts


def test_knobs_reach_it_and_a_class_has_its_own_state_for_each_text():
    @playground.policy
    class Growing:
        def __init__(self, start: int = 1):
            self.size = start - 1

        def __call__(self, probs, candidates, count):
            self.size += 1
            return range(min(self.size, len(probs)))

    assert answer("infill", texts="sudoku", policy="Growing").remaining == [15, 13, 10, 6, 1, 0]
    trace = ask("infill", texts="sudoku", policy="Growing", policy_knobs={"start": 7}, steps=1)
    assert trace.outputs[0].remaining == [9, 1, 0]
    assert trace.steps[0].cells[7].why == (
        "Not yet: that is what Growing (start = 7) returned, when the schedule asked for 16 of 16 masks."
    )
    assert answer("tally", texts="sudoku", policy="Growing", times=3).passes == 6


@pytest.mark.parametrize(
    ("result", "words"),
    [
        ([], "committed none"),
        (torch.zeros(3, dtype=torch.bool), "committed none"),
        (None, "returned nothing"),
        ([3], "returned 3. Return the rows to commit, from 0 to 2"),
        ([0.5], "returned 0.5"),
        ([True], "returned True"),
        (ZeroDivisionError("oops"), r"line \d+ of test_own_policy.py: ZeroDivisionError: oops"),
    ],
)
def test_a_wrong_result_names_the_policy_and_the_fix(result, words):
    @playground.policy
    def mine(probs, candidates, count):
        if isinstance(result, Exception):
            raise result
        return result

    with pytest.raises(PlaygroundError, match=f"The policy mine failed at .*{words}"):
        ask("infill", texts=TEXTS, policy="mine")


def test_the_hosts_file_is_read_again_when_it_is_saved_and_its_traces_open_without_it(tmp_path, monkeypatch):
    file = tmp_path / "mine.py"
    monkeypatch.setenv("PLAYGROUND_STAGES", str(file))
    for row, first in (("0", 0), ("len(probs) - 1", 2)):
        file.write_text(f"import playground\n@playground.policy\ndef mine(probs, words, count):\n    return {row}\n")
        trace = ask("infill", texts=TEXTS, policy="mine")
        assert [cell.position for cell in trace.steps[0].cells if cell.committed] == [first]
    with pytest.raises(PlaygroundError, match="no stage named mine"):
        ask("distribution", logits=[1, 2], stages={"mine": {}})
    trace.save(tmp_path / "trace.json")
    monkeypatch.delenv("PLAYGROUND_STAGES")
    assert playground.load(tmp_path / "trace.json").outputs == trace.outputs


def test_a_policy_needs_three_parameters_and_a_name_of_its_own():
    def short(probs):
        return 0

    def margin(probs, candidates, count):
        return 0

    with pytest.raises(PlaygroundError, match="first 3 parameters"):
        playground.policy(short)
    playground.policy(margin)
    with pytest.raises(PlaygroundError, match="my_margin"):
        ask("infill", texts=TEXTS, policy="margin")
