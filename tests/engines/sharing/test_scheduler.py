from types import SimpleNamespace

from playground.engines.sharing.scheduler import Budget


def steps(length, count=32):
    return [((number,) * length, 1) for number in range(count)]


def engine(**changes):
    """Every text is in its cache."""
    return SimpleNamespace(**{"cached": lambda ids, visitor: len(ids), "batches": True, "pass_tokens": 100} | changes)


def test_steps_of_short_texts_go_together_and_those_of_long_texts_are_spread_over_passes():
    assert Budget(engine(), calls=2).take(steps(100), "ann").whole == 32
    assert Budget(engine(), calls=2).take(steps(8000), "ann").whole == 4
    assert Budget(engine(), calls=1).take(steps(8000), "ann").whole > 12


def test_a_lone_step_has_a_place_in_a_pass_whose_tokens_are_spent():
    budget = Budget(engine(), calls=1)
    assert budget.take([((1,) * 100, 100), ((2,) * 9, 2)], "ann").whole == 1
    assert budget.take(steps(40_000, count=2), "ann").whole == 1


def test_an_engine_that_cannot_batch_gets_one_sequence_of_each_call():
    budget = Budget(engine(batches=False), calls=2)
    assert [budget.take(steps(10), "ann").whole for _ in range(2)] == [1, 1]
