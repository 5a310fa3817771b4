"""What the detector says of chance is checked on texts that carry no watermark."""

import itertools
import random

import pytest

from tests.runs.service.asking import answer, ask


def test_with_no_watermark_so_many_green_tokens_come_as_often_as_it_says(small):
    """ "Green tokens: 9 of 20, where chance gives about 5.0." "With no watermark, the chance of so many is 4.1%." """
    text = "ABCDEFGHIJKLMNOPQRSTU"
    outputs = [answer("detect", text=text, watermark_key=key) for key in range(1001, 1201)]
    assert sum(it.green for it in outputs) / 200 == pytest.approx(20 * 0.25, abs=0.4)
    for green, chance in {it.green: it.p_value for it in outputs}.items():
        assert sum(it.green >= green for it in outputs) / 200 == pytest.approx(chance, abs=0.08)


def test_each_token_moves_the_score_by_its_colour_unless_its_pair_is_a_repeat(small):
    """ "A green token lifts it, and one that is not green lowers it, unless it repeats an earlier pair of tokens." """
    for seed in range(10):
        letters = random.Random(seed).choices("abcde", k=30)
        steps, pairs = (
            ask("detect", text="".join(letters), watermark_key=seed).steps,
            [*itertools.pairwise(letters)],
        )
        for at, (before, step) in enumerate(itertools.pairwise(steps)):
            way = 0 if pairs[at] in pairs[:at] else 1 if step.green else -1
            assert (step.z > before.z) - (step.z < before.z) == way
