"""The search and its statistics, on replies whose true shares are known. No model runs, so many runs are quick."""

import random
from itertools import combinations

import pytest

from playground.runs.kinds.decided import moves
from playground.runs.kinds.decided.records import Continuation
from playground.runs.kinds.decided.search import Search, survey


def gave(answer, given=0, follows=0, length=1):
    return Continuation(given, follows, length, 1, answer, "", cut_off=False)


def searched(seed, chances, share_of_yes, budget=300, length=None):
    """The reply is all zeros. `share_of_yes` is that of the texts that follow it for so many tokens, and no further."""
    dice, search = random.Random(seed), Search([0] * len(chances), chances, "yes", budget)
    for _, beginnings in search.rounds():
        for given in beginnings:
            follows = given.index(1) if 1 in given else len(given)
            while 1 not in given and follows < len(chances) and dice.random() < chances[follows]:
                follows += 1
            answer = "yes" if dice.random() < share_of_yes(follows) else "no"
            search.seen.append(gave(answer, len(given), follows, length or len(chances)))
    assert len(search.seen) <= budget
    return search


def named(search):
    return [rise.start for rise in search.confirmed()]


@pytest.mark.parametrize(("took", "left"), [("yyyn", "nny"), ("yy", "nnnn"), ("nn", "yyn"), ("yyy", "")])
def test_the_p_value_is_the_share_of_all_deals_that_are_as_uneven(took, left):
    deals = list(combinations(took + left, len(took)))
    as_uneven = [deal for deal in deals if deal.count("y") >= took.count("y")]
    p = moves.p_value([*map(gave, took)], [*map(gave, left)], "y")
    assert p == pytest.approx(len(as_uneven) / len(deals))


def test_two_suspects_share_the_risk():
    fresh = [gave("yes", follows=1)] * 3 + [gave("no")] * 5  # p = 1/56
    first, second = moves.Rise(0.5, 0, 1, "yes"), moves.Rise(0.4, 5, 6, "yes")
    assert [it.passed for it in moves.checks([first], fresh)] == [True]
    assert [it.passed for it in moves.checks([first, second], fresh)] == [False, False]


@pytest.mark.parametrize(("tokens", "chance", "share"), [(24, 0.7, 0.5), (8, 0.5, 0.8), (60, 0.9, 0.3)])
def test_where_no_token_moves_the_answer_one_is_named_in_at_most_5_percent_of_runs(tokens, chance, share):
    runs = [searched(seed, [chance] * tokens, lambda _: share) for seed in range(100)]
    assert sum(bool(it.checks) for it in runs) >= 90  # Luck nearly always gives a suspect.
    assert sum(bool(named(it)) for it in runs) <= 5


@pytest.mark.parametrize(("tokens", "step", "least"), [(24, 0, 18), (24, 11, 18), (24, 23, 18), (150, 97, 15)])
def test_one_deciding_token_is_found_and_gets_far_more_than_its_share_of_continuations(tokens, step, least):
    chances = [0.3 if at == step else (1, 0.9, 0.5)[at % 3] for at in range(tokens)]
    runs = [searched(seed, chances, lambda follows: 0.95 if follows > step else 0.1) for seed in range(20)]
    found = [it for it in runs if named(it)[:1] == [step]]
    assert len(found) >= least
    for search in found:
        assert sum(it.given in (step, step + 1) for it in search.seen) >= 60  # An even spread gives at most 24.


def test_continuations_that_ramble_are_fewer_and_still_get_their_test():
    short, long = (searched(0, [1, 0.4, 1], lambda follows: follows > 1, length=it) for it in (10, 200))
    assert named(short) == named(long) == [1]
    assert (len(short.seen), len(long.seen)) == (270, 96 + 48)


def test_the_survey_begins_only_after_tokens_that_have_rivals_and_thins_out_in_a_long_reply():
    assert survey([1, 0.5, 1, 0.5], 40) == [0] * 20 + [2] * 10 + [4] * 10
    assert survey([0.0] * 90, 100) == [place for place in range(0, 91, 10) for _ in range(10)]
