import torch

from playground.service.rows import RowCache

BUDGET = 800  # two shelves of ten rows


def filled(cache, keys):
    for key in keys:
        cache.put(key, torch.full([10], float(key)), BUDGET, studied=False)
    return cache


def test_the_oldest_rows_go_when_the_bytes_run_out():
    cache = filled(RowCache(), range(15))
    assert cache.bytes == 400
    assert [key for key in range(15) if cache.get(key, BUDGET) is not None] == list(range(5, 15))


def test_a_row_that_was_looked_at_outlives_any_amount_of_streaming():
    cache = filled(RowCache(), [0])
    cache.get(0, BUDGET)
    assert filled(cache, range(1, 100)).get(0, BUDGET).tolist() == [0] * 10
    assert cache.bytes <= BUDGET


def test_a_budget_of_nothing_keeps_nothing():
    cache = RowCache()
    cache.put(0, torch.zeros(10), 0, studied=True)
    assert cache.get(0, 0) is None
