"""Masking against conditioning, by exact enumeration of random toys."""

import math
import random
from collections import Counter

import pytest
import regex

from tests.runs.service.asking import answer, ask

WORDS = ["a", "ab", "你"]


def random_toy(dice):
    """Any word, or the end, may follow any other."""
    rows = {}
    for word in ["go", *WORDS]:
        weights = [dice.randint(1, 9) for _ in range(4)]
        rows[word] = {it: (weight, sum(weights)) for it, weight in zip([*WORDS, "<end>"], weights, strict=True)}
    lines = (f"{word}: " + ", ".join(f"{it} {a}/{b}" for it, (a, b) in row.items()) for word, row in rows.items())
    return "\n".join(lines), {word: {it: a / b for it, (a, b) in row.items()} for word, row in rows.items()}


def enumerated(rows, choices, text="", last="go", p=1.0, masked=1.0):
    """Each choice, with the model's own probability and masking's."""
    words = [word for word in WORDS if any(it.startswith(f"{text} {word}") for it in choices)]
    if text in choices and not words:
        return {text: (p, masked)}
    mass = sum(rows[last][word] for word in words + ["<end>"] * (text in choices))
    found = {text: (p * rows[last]["<end>"], masked * rows[last]["<end>"] / mass)} if text in choices else {}
    for word in words:
        step = rows[last][word]
        found |= enumerated(rows, choices, f"{text} {word}", word, p * step, masked * step / mass)
    return found


@pytest.mark.parametrize("seed", range(8))
def test_both_sets_of_probabilities_and_every_weight_equal_the_enumeration(seed):
    dice = random.Random(seed)
    table, rows = random_toy(dice)
    choices = sorted({"".join(" " + dice.choice(WORDS) for _ in range(dice.randint(1, 3))) for _ in range(5)})
    exact = enumerated(rows, choices)
    total = sum(p for p, _ in exact.values())
    toy = {"table": table, "prompt": "go", "choices": choices}
    trace = ask("weigh", **toy)
    assert [it.text for it in trace.outputs] == choices
    assert [it.masked for it in trace.outputs] == pytest.approx([exact[it][1] for it in choices], abs=1e-4)
    assert [it.conditioned for it in trace.outputs] == pytest.approx([exact[it][0] / total for it in choices], abs=1e-4)
    assert trace.details.stuck == pytest.approx(1 - sum(masked for _, masked in exact.values()), abs=1e-4)
    if not trace.details.stuck:
        for output in ask("sample", **toy, preset="raw", n=16).outputs:
            p, masked = exact[output.text]
            assert math.exp(output.log_weight) == pytest.approx(p / masked, rel=1e-5)


GO = {"table": "Go: left 0.5, right 0.5\nGo left: home 1\nGo right: home 0.1, away 0.9", "prompt": "Go"}


def test_weighted_samples_and_their_effective_number_are_as_worked_by_hand():
    request = GO | {"regex": " (left|right) home", "n": 32, "seed": 5}
    drawn = Counter(it.text for it in ask("sample", **request, preset="raw").outputs)
    left, right, trace = drawn[" left home"], drawn[" right home"], ask("weigh", **request)
    chances = {it.text: (it.masked, it.conditioned) for it in trace.outputs}
    assert chances[" right home"] == pytest.approx((right / 32, 0.1 * right / (left + 0.1 * right)))
    assert trace.details.effective_samples == pytest.approx((left + 0.1 * right) ** 2 / (left + 0.01 * right))


def test_a_sample_that_was_cut_off_has_no_weight():
    trace = ask("weigh", **GO, regex=" left| right home", max_new_tokens=1)
    assert {it.text: (it.conditioned, it.valid) for it in trace.outputs} == {
        " left": (pytest.approx(1), True),
        " right": (0, False),
    }
    assert ask("weigh", **GO, regex=" right home", max_new_tokens=1).details.effective_samples == 0


def test_every_way_to_split_a_choice_into_tokens_counts(small):
    trace = ask("weigh", prompt="a", choices=[" the", "he"])
    splits = Counter(step.text for step in trace.steps)
    assert splits[" the"] > 1
    assert splits["he"] == 2
    assert sum(it.masked for it in trace.outputs) + trace.details.unsettled_masked == pytest.approx(1)
    for step in trace.steps:
        forced = answer("sample", prompt="a", choices=[" the", "he"], force=dict(enumerate(step.token_ids)))
        assert (sum(forced.logprobs), forced.log_weight) == pytest.approx((step.logprob, step.log_weight), abs=1e-3)
        assert regex.fullmatch(" the|he", forced.text)
