"""The expected values come from a slow loop over the stock models, with no cache."""

import pytest

from tests.runs.service.asking import answer

PAIR = {"model": "gpt2", "draft": "distilgpt2"}


@pytest.mark.parametrize(
    ("fields", "token_ids", "kept"),
    [
        (
            PAIR | {"prompt": "The history of the bicycle", "preset": "greedy"},
            [318, 257, 1621, 286, 703, 340, 373, 15646, 11, 703, 340, 373, 973, 11],
            [0, 1, 1, 0, 2, 0, 2, 0],
        ),
        (
            PAIR | {"prompt": "On Monday we", "preset": "raw", "top_k": 10, "draft_tokens": 3, "seed": 1},
            [4499, 326, 262, 1966, 1182, 286, 262, 5349, 290, 1459, 3437, 286],
            [1, 3, 1, 3],
        ),
        (
            {"model": "distilgpt2", "prompt": "red green blue yellow red green blue yellow red", "preset": "greedy"},
            [4077, 4171, 7872, 2266, 4077, 4171, 7872, 2266, 4077, 4171],
            [4, 4],
        ),
    ],
    ids=["greedy", "sampled", "lookup"],
)
def test_real_models_write_and_keep_what_a_slow_loop_does(fields, token_ids, kept):
    output = answer("speculate", **fields, max_new_tokens=len(token_ids))
    assert (output.token_ids, output.kept) == (token_ids, kept)
