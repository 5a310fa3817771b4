"""Stop strings, groups and stochastic search, through whole requests."""

import csv
import io
import itertools
from collections import Counter

import pytest

import playground
from playground import PlaygroundError
from tests.runs.service.asking import PETS, ask


def pets(**fields):
    return ask("beam", **{"table": PETS, "prompt": "The", "max_new_tokens": 4, "length_penalty": 0} | fields)


def texts(trace):
    return [text.text for text in trace.details.ranking]


def test_a_stop_string_may_span_tokens_and_ends_the_question_too():
    trace = pets(beam_width=2, stop="g ha", why_not="dog has runs")
    assert (trace.outputs[0].text, trace.outputs[0].tokens) == (" do", [" dog", " has"])
    assert (trace.details.why_not.text, trace.details.why_not.verdict) == (" do", "won")
    assert trace.details.why_not.why.startswith("Your text holds a stop string")
    assert pets(beam_width=2, stop="g ha", why_not="dog has").details.why_not.why == "It won."


def test_a_penalty_sends_each_group_its_own_way_and_leaves_the_sums_alone():
    trace = pets(beam_width=3, beam_groups=3, diversity_penalty=2, why_not="dog runs")
    found = [(text.group, text.text, text.total) for text in trace.details.ranking]
    expected = [(1, " dog has", -1.0217), (0, " nice woman", -1.6094), (2, " car drives", -2.9957)]
    assert found == [(group, text, pytest.approx(total, abs=1e-3)) for group, text, total in expected]
    assert "fell out of group 2 at step 2" in trace.details.why_not.why
    assert trace.details.ended == "Each group ended because every extension that it ranked had come to its end."
    assert {row["group"] for row in csv.DictReader(io.StringIO(trace.to_csv()))} == {"0", "1", "2"}


def test_groups_with_no_penalty_say_that_they_are_alike():
    trace = pets(beam_width=2, beam_groups=2)
    assert (texts(trace), "every group makes the same search" in trace.notices[0]) == ([" nice woman"] * 2, True)


def test_a_seed_repeats_its_draws_and_a_wider_beam_begins_with_them():
    orders = set()
    for seed in range(8):
        everything = texts(pets(beam_width=16, stochastic=True, seed=seed))
        assert len(set(everything)) == 9
        assert texts(pets(beam_width=3, stochastic=True, seed=seed, length_penalty=3)) == everything[:3]
        orders.add(tuple(everything))
    assert len(orders) == 8


def test_only_a_stochastic_search_has_a_seed_and_rolls_in_a_comparison():
    assert (pets().request.seed, pets(stochastic=True).request.seed) == (None, 42)
    run = {"kind": "beam", "table": PETS, "prompt": "The"}
    trials = ask("compare", runs={"plain": run, "drawn": run | {"stochastic": True}}, seeds=[1, 2]).steps
    assert [trial.seed for trial in trials] == [None, 1, 2]


def test_under_a_constraint_the_draws_follow_the_masked_probabilities():
    chances = {" nice guy": 0.5, " dog runs": 0.4, " car is": 0.1}  # the model's own are 0.15, 0.02 and 0.03
    about, runs = {"beam_width": 2, "stochastic": True, "choices": list(chances), "greedy": False}, 200
    pairs = Counter(tuple(texts(pets(seed=seed, **about))) for seed in range(runs))
    expected = {
        (a, b): runs * chances[a] * chances[b] / (1 - chances[a]) for a, b in itertools.permutations(chances, 2)
    }
    assert sum((pairs[pair] - mean) ** 2 / mean for pair, mean in expected.items()) < 20.5  # chi-squared, 5, p = 0.001


def test_groups_and_stop_strings_keep_to_a_constraint():
    choices = [" nice guy", " dog runs", " car is"]
    ranking = pets(beam_width=2, beam_groups=2, diversity_penalty=9, choices=choices, stop="runs").details.ranking
    assert [(text.text, text.valid) for text in ranking] == [(" nice guy", True), (" dog ", False)]


@pytest.mark.parametrize("fields", [{"stochastic": True}, {"beam_groups": 2, "diversity_penalty": 1}])
def test_the_trace_survives_a_file_and_draws_its_figures(fields, tmp_path):
    trace = pets(why_not="car is", **fields)
    trace.save(tmp_path / "trace.json")
    assert playground.load(tmp_path / "trace.json") == trace
    marks = [text for mark in trace.figures()["tree"].data for text in mark.text or ()]
    assert ("group 2" in marks) == ("beam_groups" in fields)
    assert next(iter(trace.digest())).header[1] == ("group" if "beam_groups" in fields else "noisy sum")


@pytest.mark.parametrize(
    ("fields", "complaint"),
    [
        ({"beam_groups": 3}, "beam_groups must divide beam_width, which is 4"),
        ({"beam_groups": 0}, "beam_groups"),
        ({"diversity_penalty": -1}, "diversity_penalty"),
        ({"beam_groups": 2, "stochastic": True}, "set beam_groups to 1"),
        ({"stop": [""]}, "stop"),
    ],
)
def test_bad_fields_are_refused_by_name(fields, complaint):
    with pytest.raises(PlaygroundError, match=complaint):
        pets(**fields)
