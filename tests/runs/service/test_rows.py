import pytest
import torch

from playground.runs.service.rows import RowCache

LENGTH = 2**16  # so four rows fill a third of three megabytes


@pytest.fixture(autouse=True)
def three_megabytes(monkeypatch):
    monkeypatch.setenv("PLAYGROUND_ROW_CACHE_MB", "3")


def filled(cache, keys, *, studied=False):
    for key in keys:
        cache.put("ann", key, torch.full([LENGTH], float(key)), studied=studied)
    return cache


def test_the_oldest_rows_go_when_the_bytes_run_out():
    cache = filled(RowCache(), range(7))
    assert [key for key in range(7) if cache.get("ann", key) is not None] == [3, 4, 5, 6]


def test_a_row_that_was_looked_at_outlives_any_amount_of_streaming():
    cache = filled(RowCache(), [0])
    cache.get("ann", 0)
    assert filled(cache, range(1, 100)).get("ann", 0).tolist() == [0] * LENGTH
    assert sum(row.nbytes for _, row in cache.contents()) <= 2 * 2**20


def test_of_the_rows_that_were_looked_at_the_longest_unused_goes_first():
    cache = filled(RowCache(), range(4), studied=True)
    cache.get("ann", 0)
    assert sorted(key for key, _ in filled(cache, [4], studied=True).contents()) == [0, 2, 3, 4]


def test_a_budget_of_nothing_keeps_nothing(monkeypatch):
    cache = filled(RowCache(), [0])
    monkeypatch.setenv("PLAYGROUND_ROW_CACHE_MB", "0")
    cache.clear()
    assert filled(cache, [0], studied=True).get("ann", 0) is None
