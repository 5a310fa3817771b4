"""DRY's breakers. test_stages.py has its arithmetic."""

import pytest
import torch

from playground.decoding.stages.dry import Dry
from playground.decoding.stages.stage import History

NAMES = ["a", "b", "c", ":", "x:y", "<turn>", "</s>", "-", ">"]


def prices(text, **fields):
    known = {"text_of": NAMES.__getitem__, "special_ids": frozenset({5, 6}), "stop_ids": frozenset({6})}
    logits = Dry(1, 2, 2, **known | fields)(torch.zeros(1, len(NAMES)), [History([*map(NAMES.index, text.split())])])[0]
    return {NAMES[token]: round(-logit, 4) for token, logit in enumerate(logits.tolist()) if logit}


@pytest.mark.parametrize(
    ("text", "fields", "expected"),
    [
        ("a a b c a a b", {}, {"c": 2}),
        ("a : b c a : b", {}, {}),
        ("a : b c a : b", {"dry_sequence_breakers": []}, {"c": 2}),
        ("a : a b c a : a b", {}, {"c": 1}),  # the repeat is counted from the breaker
        ("a x:y b c a x:y b", {}, {}),  # inside a token
        ("a - > b c a - > b", {"dry_sequence_breakers": ["->"]}, {}),  # over two tokens
        ("a - b c a - b", {"dry_sequence_breakers": ["->"]}, {"c": 2}),
        ("a <turn> b c a <turn> b", {"dry_sequence_breakers": []}, {}),
        ("a b : a b", {}, {}),  # a breaker is never punished itself
        ("a b </s> a b", {}, {}),
        ("a b </s> a b", {"penalize_stop": True}, {"</s>": 1}),
    ],
)
def test_a_repeat_stops_at_a_breaker(text, fields, expected):
    assert prices(text, **fields) == expected
