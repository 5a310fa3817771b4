"""`infill` with `texts`: the perfect denoiser, and where a run goes wrong."""

import random

import pytest

import playground
from playground.decoding.denoise.policies import POLICIES
from playground.decoding.denoise.records import settled
from playground.errors import PlaygroundError
from playground.files.traces import read_trace
from playground.runs.requests import parse
from playground.runs.service.caller import Caller
from playground.runs.service.run import run_to_end
from tests.runs.service.asking import answer, ask

CITIES = {"New York": 3, "New Delhi": 2.5, "San Diego": 4.5}


def chances(cell):
    return {it.text.strip(): it.p for it in cell.leaders}


def test_a_word_has_its_share_of_the_texts_that_agree_with_what_is_on_show():
    first, second = ask("infill", texts=CITIES, temperature=0).steps
    assert chances(first.cells[0]) == pytest.approx({"New": 0.55, "San": 0.45})
    assert chances(first.cells[1]) == pytest.approx({"York": 0.3, "Delhi": 0.25, "Diego": 0.45})
    assert chances(second.cells[0]) == pytest.approx({"York": 3 / 5.5, "Delhi": 2.5 / 5.5})


def test_if_no_text_agrees_the_nearest_stand_in_and_the_given_words_are_blamed():
    trace = ask("infill", texts={"a b c": 1, "a d e": 3, "f g h": 9}, text="a  unknown[gap 1]", temperature=0)
    [output] = trace.outputs
    assert chances(trace.steps[0].cells[0]) == pytest.approx({"e": 0.75, "c": 0.25})
    assert (output.text, output.valid, output.clash.step) == ("a unknown e", False, None)
    assert output.clash.why == "It was wrong before the first step: no true text has “unknown” where it was given."


def test_spaces_do_not_matter_and_every_way_to_lay_out_a_gap_works():
    texts = {" New\tYork ": 1, "New York": 1, "New  Delhi": 1.5}
    assert ask("infill", texts=texts).request.texts == {"New York": 2, "New Delhi": 1.5}
    for layout in ({"prefix": "New", "missing_tokens": 1}, {"text": "[gap 1][gap 1]"}, {"pins": {0: "New"}}):
        assert answer("infill", texts=texts, temperature=0, **layout).text == "New York"


def test_a_confidence_that_equals_the_threshold_on_paper_reaches_it_and_a_tie_goes_to_the_leftmost():
    texts = {"a b": 0.7, "a c": 0.2, "d b": 0.1}  # 0.7 + 0.2 is under 0.9 in floating point
    assert answer(
        "infill", texts={"a b": 0.9, "c d": 0.1}, policy="threshold", threshold=0.9, temperature=0
    ).remaining == [0]
    assert (
        ask("infill", texts=texts, policy="threshold", threshold=0.9, temperature=0).steps[0].cells[0].confidence == 0.9
    )
    for policy in ("confidence", "margin", "entropy", "entropy_bound"):
        cells = ask("infill", texts="sudoku", policy=policy, temperature=1).steps[0].cells
        assert [cell.rank for cell in cells] == list(range(1, 17))


def test_the_clash_names_the_step_and_the_positions():
    output = answer("infill", texts=CITIES, temperature=0, steps=1)
    assert (output.clash.step, output.clash.positions) == (0, [0, 1])
    assert output.clash.why == (
        "It went wrong at step 1: no true text has “New” at position 1 and “Diego” at position 2 together. "
        "That step filled positions 1 and 2 at once, each blind to the other."
    )


@pytest.mark.parametrize("policy", POLICIES)
def test_a_clash_is_impossible_needs_all_its_words_and_is_the_first(policy):
    wrong = 0
    for seed in range(25):
        dice = random.Random(seed)
        texts = {" ".join(dice.choices("abc", k=5)): dice.uniform(1, 3) for _ in range(6)}
        knobs = {"steps": 3, "threshold": 0.3, "entropy_bound": 2, "remask": 0.3, "temperature": 1, "seed": seed}
        trace = ask("infill", texts=texts, policy=policy, **knobs)
        [output], filled = trace.outputs, settled(trace.steps)
        assert read_trace(trace.to_json().encode()).outputs == [output]
        assert output.valid == (output.text in texts) == (output.clash is None)

        def possible(positions, texts=texts, words=output.text.split()):  # noqa: B008
            return any(all(text.split()[at] == words[at] for at in positions) for text in texts)

        if clash := output.clash:
            wrong += 1
            assert not possible(clash.positions)
            assert all(possible(set(clash.positions) - {at}) for at in clash.positions)
            assert possible([at for at, (step, _) in filled.items() if step < clash.step])
            assert clash.step == max(filled[at][0] for at in clash.positions)
    assert wrong > 2


def test_a_stopped_run_has_no_verdict_and_shows_what_was_masked_again():
    request = parse({"kind": "infill", "texts": CITIES, "policy": "ancestral", "remask": 0.5, "steps": 12})
    whole = playground.run(request)
    assert len(whole.steps) == 12
    assert any(step.remasked for step in whole.steps)
    for steps in range(1, 12):
        [output] = run_to_end(request, Caller(), stop_after=steps).outputs
        assert (output.valid, output.finish_reason) == (None, "cancelled")
        assert output.token_ids.count(0) == whole.steps[steps - 1].remaining


def test_only_a_square_of_digits_is_a_grid():
    assert ask("infill", texts="sudoku", text="1 2 [gap 14]").details.columns == 4
    assert ask("infill", texts={"a b c d e f g h i": 1}).details.columns is None


@pytest.mark.parametrize(
    ("fields", "words"),
    [
        ({"texts": {"New York": 1, "Rome": 1}}, "texts: 'Rome' has 1 word, and 'New York' has 2"),
        ({"texts": {" ": 1}}, "texts: one of them is empty"),
        ({"texts": {}}, "texts is empty"),
        ({"texts": {"a": 0}}, "texts.a must be over 0"),
        ({"texts": "chess"}, "texts must be an object.*sudoku"),
        ({"texts": {str(n): 1 for n in range(10_001)}}, "texts is too long"),
        ({"texts": {f"{n:020}": 1 for n in range(6000)}}, "most are in texts"),
        ({"texts": {"\ud83d": 1}}, "half of a character"),
        ({"texts": CITIES, "text": "[gap 3]"}, "text has 3 words and masks in all, and each true text has 2"),
        ({"texts": CITIES, "model": "modernbert"}, "leave out model"),
        ({"texts": CITIES, "pins": {0: "Old"}}, "pins: texts has no word 'Old'"),
        ({"texts": CITIES, "policy": "ancestral", "steps": 257}, "steps must be at most 256"),
        ({"texts": CITIES, "policy": "treshold"}, "policy must be one of.*Did you mean threshold"),
        ({"texts": CITIES, "policy_knobs": {"a": 1}}, "policy_knobs is for a policy of your own"),
    ],
)
def test_a_bad_request_is_told_what_to_change(fields, words):
    with pytest.raises(PlaygroundError, match=words):
        ask("infill", **fields)
