import math

import pytest

from playground.decoding.sampler import Sampler
from playground.decoding.stages.top_k import TopK
from playground.decoding.text import distinct, perplexity, read
from tests import definitions as plain
from tests.fakes import Babbler, Letters


def test_each_token_of_a_text_gets_the_models_probability_and_its_fate():
    model, tokens = Babbler(12), Letters().encode("badcafe" * 10)
    steps = list(read(model, Letters(), [0], tokens, Sampler([TopK(4)], Letters().label), seed=0))
    assert "".join(step.text for step in steps) == "badcafe" * 10
    for at, (step, token) in enumerate(zip(steps, tokens, strict=True)):
        row = model.row([0, *tokens[:at]])
        assert step.choice.logprob == pytest.approx(plain.log_softmax(row)[token], abs=1e-5)
        assert step.choice.token.removed_by == (None if token in plain.by_falling(row)[:4] else "top_k")


def test_perplexity_is_the_size_of_an_equally_unsure_fair_choice():
    assert perplexity([math.log(1 / 2), math.log(1 / 8)]) == pytest.approx(4)
    assert perplexity([]) is None


@pytest.mark.parametrize(("n", "share"), [(1, 2 / 5), (2, 2 / 4), (5, 1), (6, None)])
def test_distinct_is_the_share_of_ngrams_that_are_new(n, share):
    assert distinct([1, 2, 1, 2, 1], n) == share
