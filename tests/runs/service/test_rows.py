import pytest
import torch

from playground.runs.service.rows import RowCache
from tests.backends import in_new_process
from tests.runs.service.asking import answer

LENGTH = 2**15  # so four rows fill half of a megabyte


@pytest.fixture(autouse=True)
def one_megabyte(monkeypatch):
    monkeypatch.setenv("PLAYGROUND_ROW_CACHE_MB", "1")


def filled(cache, keys, *, studied=False):
    for key in keys:
        cache.put(key, torch.full([LENGTH], float(key)), studied=studied)
    return cache


def test_the_oldest_rows_go_when_the_bytes_run_out():
    cache = filled(RowCache(), range(7))
    assert [key for key in range(7) if cache.get(key) is not None] == [3, 4, 5, 6]


def test_a_row_that_was_looked_at_outlives_any_amount_of_streaming():
    cache = filled(RowCache(), [0])
    cache.get(0)
    assert filled(cache, range(1, 100)).get(0).tolist() == [0] * LENGTH
    assert sum(row.nbytes for _, row in cache.contents()) <= 2**20


def test_of_the_rows_that_were_looked_at_the_longest_unused_goes_first():
    cache = filled(RowCache(), range(4), studied=True)
    cache.get(0)
    assert sorted(key for key, _ in filled(cache, [4], studied=True).contents()) == [0, 2, 3, 4]


def test_a_budget_of_nothing_keeps_nothing(monkeypatch):
    cache = filled(RowCache(), [0])
    monkeypatch.setenv("PLAYGROUND_ROW_CACHE_MB", "0")
    cache.clear()
    assert filled(cache, [0], studied=True).get(0) is None


WITHOUT_LIBRARIES = """
import sys
sys.modules["cachetools"] = sys.modules["chardet"] = None
import playground
print(playground.run({"kind": "sample", "prompt": "Hi", "model": "writer", "max_new_tokens": 4}).outputs[0].token_ids)
"""


def test_a_model_runs_and_writes_the_same_where_cachetools_is_not_installed(small):
    expected = answer("sample", prompt="Hi", max_new_tokens=4).token_ids
    assert in_new_process(WITHOUT_LIBRARIES) == f"{expected}\n"
