"""Requests whose right answers come from elsewhere: each line of reference.jsonl names its source."""

import json
from pathlib import Path

import pytest

import playground

CASES = [json.loads(line) for line in Path(__file__).with_name("reference.jsonl").read_text("utf-8").splitlines()]


@pytest.mark.parametrize("case", CASES, ids=lambda case: case["name"])
def test_a_request_gives_the_reference_values(case):
    for output, expected in zip(playground.run(case["request"]).outputs, case["outputs"], strict=True):
        for name, value in expected.items():
            assert getattr(output, name) == pytest.approx(value, abs=2e-3), name
