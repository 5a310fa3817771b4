import itertools
import math
import random

import pytest
import torch
from scipy.stats import chisquare

from playground.decoding.explain.inspection import Inspection, count_hits
from playground.decoding.sampler import Sampler
from playground.decoding.stages.registry import stages_of
from playground.decoding.stages.stage import History
from playground.runs.requests import Knobs
from tests import definitions as plain
from tests.fakes import noise

FOUR = [math.log(p) for p in (0.1, 0.2, 0.3, 0.4)]


def inspect(logits, ids=(), **fields):
    sampler = Sampler(stages_of(Knobs(**{"preset": "raw"} | fields)), str)
    row, history = torch.tensor(logits), History(list(ids))
    return Inspection(row, history, *sampler.step(row, history), str)


def test_any_token_is_followed_through_every_stage():
    for seed in range(30):
        fields, logits, ids = plain.random_knobs(random.Random(seed), 60), noise(60, seed), [1, 2, 3, 1, 2]
        inspection, stages = inspect(logits, ids, **fields), plain.chain(Knobs(**fields), logits, ids, dice=(0, 0, 5))
        for rank, token in enumerate(plain.by_falling(logits), 1):
            it = inspection.explain(token)
            assert it.rank == rank
            assert it.after == pytest.approx([plain.softmax(after)[token] for _, after in stages], abs=1e-5)
            assert it.removed_by == next((name for name, after in stages if after[token] == -math.inf), None)
            assert it.why.startswith("Removed") == (it.removed_by is not None)


@pytest.mark.parametrize(
    ("fields", "token", "numbers"),
    [
        ({"top_p": 0.7}, 1, ["top-p", "20%", "2 likeliest tokens", "70%"]),
        ({"top_k": 3}, 0, ["top-k", "10%", "best 3", "20%"]),
        ({"min_p": 0.6}, 1, ["min-p", "20%", "24%", "40%"]),
        ({"top_k": 2, "min_p": 0.9}, 2, ["min-p", "42.9%", "51.4%", "57.1%"]),
        ({"temperature": 0}, 2, ["temperature 0", "30%", "40%"]),
        ({"typical_p": 0.4}, 3, ["typical-p", "40%", "50%", "2 tokens"]),
        ({"top_k": 2}, 3, ["survives", "40%", "57.1%"]),
    ],
)
def test_a_fate_is_told_with_its_numbers(fields, token, numbers):
    why = inspect(FOUR, **fields).explain(token).why
    assert [number for number in numbers if number not in why] == []


@pytest.mark.parametrize(
    ("fields", "places"),
    [({"presence_penalty": 1}, [2, 3]), ({"dry_multiplier": 1}, [2]), ({"no_repeat_ngram_size": 2}, [2]), ({}, [])],
)
def test_a_penalised_token_points_to_the_occurrences_that_caused_it(fields, places):
    assert inspect(FOUR, [0, 1, 2, 2, 0, 1], **fields).explain(2).occurrences == places


def test_the_arithmetic_is_the_softmax_of_the_logits_that_reach_the_temperature():
    sums = inspect([4.0, 1.0, -1.0], [0], repetition_penalty=2, temperature=0.5, top_k=1).arithmetic()
    assert (sums.after, sums.temperature) == ("penalties", 0.5)
    assert [(row.id, row.logit, row.scaled) for row in sums.rows] == [(0, 2, 4), (1, 1, 2), (2, -1, -2)]
    assert [row.exp for row in sums.rows] == pytest.approx([1, math.exp(-2), math.exp(-6)])
    assert [row.p for row in sums.rows] == pytest.approx(plain.softmax([4, 2, -2]))


def test_the_curve_covers_the_whole_tail_and_marks_each_cut():
    logits = noise(500, "curve")
    curve = inspect(logits, temperature=2, top_k=40, top_p=0.5).curve()
    totals = list(itertools.accumulate(sorted(plain.softmax(plain.temperature(logits, 2)), reverse=True)))
    nucleus = plain.top_p(plain.top_k(plain.temperature(logits, 2), 40), 0.5)
    assert (curve.ranks[0], curve.ranks[-1]) == (1, 500)
    assert curve.totals == pytest.approx([totals[rank - 1] for rank in curve.ranks], abs=1e-5)
    assert curve.cuts == {"top_k": 40, "top_p": sum(map(math.isfinite, nucleus))}


def test_a_stage_that_removes_the_leaders_has_no_cut_line():
    assert inspect(FOUR, xtc_probability=1, xtc_threshold=0.19).curve().cuts == {}


def test_many_darts_follow_the_final_distribution():
    counts = count_hits(inspect(FOUR, top_k=3).probs(-1), (0, 0, 0), range(9000)).tolist()
    assert counts[0] == 0
    assert chisquare([counts[1], counts[2], counts[3]], [2000, 3000, 4000]).pvalue > 0.01
