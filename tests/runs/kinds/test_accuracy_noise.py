import itertools
import math
import random

import pytest

from playground.runs.kinds.accuracy.noise import interval, p_value
from playground.runs.kinds.accuracy.records import Attempt, MarkedReply
from playground.runs.kinds.accuracy.tally import finished_by_all, tally


@pytest.mark.parametrize(
    ("right", "answered", "ends"),
    [
        # Newcombe (1998), "Two-sided confidence intervals for the single proportion", method 3
        (81, 263, (0.2553, 0.3662)),
        (15, 148, (0.0624, 0.1605)),
        (0, 20, (0, 0.1611)),
        (1, 29, (0.0061, 0.1718)),
        # By hand, with z squared = 3.8415: (8 + 1.9207 ± 1.96 sqrt(1.6 + 0.9604)) / 13.8415, and 1 / 4.8415
        (8, 10, (0.4902, 0.9433)),
        (1, 1, (0.2065, 1)),
    ],
)
def test_the_interval_has_published_and_hand_worked_values(right, answered, ends):
    assert interval(right, answered) == pytest.approx(ends, abs=6e-5)


def test_from_each_end_of_the_interval_the_result_is_1_96_standard_errors_away():
    dice = random.Random(0)
    for answered in (dice.randint(1, 1000) for _ in range(300)):
        right = dice.choice([0, answered, dice.randint(0, answered)])
        low, high = interval(right, answered)
        assert 0 <= low <= right / answered <= high <= 1
        for end in {low, high} - {0, 1}:
            assert abs(right / answered - end) == pytest.approx(1.959964 * math.sqrt(end * (1 - end) / answered))


@pytest.mark.parametrize(
    ("wins", "losses", "p"),
    [(0, 0, 1), (1, 0, 1), (3, 3, 1), (5, 0, 2 / 32), (0, 6, 2 / 64), (8, 1, 2 * 10 / 512), (2, 10, 2 * 79 / 4096)],
)
def test_the_paired_test_has_hand_worked_values(wins, losses, p):
    assert p_value(wins, losses) == p


@pytest.mark.parametrize("tosses", range(11))
def test_p_is_the_share_of_all_coin_tosses_that_are_as_uneven(tosses):
    leads = [abs(sum(way)) for way in itertools.product((1, -1), repeat=tosses)]
    for wins in range(tosses + 1):
        assert p_value(wins, tosses - wins) == sum(lead >= abs(2 * wins - tosses) for lead in leads) / len(leads)


def test_a_thousand_questions_do_not_overflow():
    assert p_value(1000, 0) == 2.0**-999


def tallied(questions=range(20), **marks):
    text = [Attempt("", [], "stop", None)]
    replies = [
        MarkedReply(label, question, 0, text, 0, mark == "1", "")
        for label, row in marks.items()
        for question, mark in enumerate(row)
    ]
    return tally(finished_by_all(replies), questions)


def test_the_same_two_accuracies_differ_by_more_than_noise_only_if_the_pairs_say_so():
    [steady] = tallied(a="1" * 7 + "0" * 13, b="1" * 13 + "0" * 7)[1].differences
    [mixed] = tallied(a="1" * 7 + "0" * 13, b="0" * 7 + "1" * 13)[1].differences
    assert (steady.wins, steady.losses, steady.more_than_noise) == (6, 0, True)
    assert (mixed.wins, mixed.losses, mixed.more_than_noise) == (13, 7, False)
    assert mixed.verdict == "“b” won 13 questions against “a”, and lost 7."


def test_a_list_that_is_pasted_four_times_is_no_surer_than_the_list():
    def evidence(decoder):
        return decoder.accuracy, decoder.low, decoder.high, decoder.differences

    once, repeated = tallied("xyz", a="100", b="111"), tallied("xyz" * 4, a="100" * 4, b="111" * 4)
    assert list(map(evidence, repeated)) == list(map(evidence, once))
    assert (repeated[1].answered, repeated[1].differences[0].wins) == (12, 2)


def test_three_pairs_share_the_risk():
    a, b, c = tallied(a="1111111", b="1000000", c="0000000")
    assert a.differences == []
    pairs = [(it.rival, it.p_value, it.more_than_noise) for it in b.differences + c.differences]
    assert pairs == [("a", 1 / 32, False), ("a", 1 / 64, True), ("b", 1, False)]
    assert (c.differences[0].threshold, c.differences[0].verdict[:19]) == (0.05 / 3, "“a” won 7 questions")


def test_decoders_are_compared_only_on_the_questions_that_all_answered():
    a, b = tallied(a="101", b="10", c="")
    assert (a.answered, b.answered, b.differences[0].losses) == (2, 2, 0)
