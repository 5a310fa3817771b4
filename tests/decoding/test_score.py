import pytest

from playground.decoding.score.candidates import Question, score
from tests import definitions as plain
from tests.fakes import Babbler

NAMES = ["short", "its start", "long"]
TAILS = [[4, 1], [], [5, *[2, 3] * 70]]
QUESTIONS = [[[*context, *tail] for tail in TAILS] for context in ([0], [0, 3, 3])]


def summed(model, ids, start, temperature=1.0):
    rows = (plain.temperature(model.row(ids[:at]), temperature) for at in range(start, len(ids)))
    return sum(plain.log_softmax(row)[token] for row, token in zip(rows, ids[start:], strict=True))


@pytest.mark.parametrize(("temperature", "on_tokens"), [(1, False), (50, False), (0.5, True), (3, True)])
def test_shares_equal_a_slow_loop(temperature, on_tokens):
    model = Babbler()
    outputs = score(model, [Question(texts, 1) for texts in QUESTIONS], NAMES, temperature, on_tokens)
    for output, texts in zip(outputs, QUESTIONS, strict=True):
        sums = [summed(model, ids, len(texts[1])) for ids in texts]
        tempered = [summed(model, ids, len(texts[1]), temperature) for ids in texts]
        shares = plain.softmax(tempered if on_tokens else plain.temperature(sums, temperature))
        assert list(output.probabilities.values()) == pytest.approx(shares, rel=1e-3)
        assert list(output.logprobs.values()) == pytest.approx(sums, abs=1e-3)
        assert output.tokens == {"short": 2, "its start": 0, "long": 141}
        assert list(output.own_logprobs.values()) == pytest.approx([summed(model, ids, 1) for ids in texts], abs=1e-3)
        assert list(output.own_tokens.values()) == [len(ids) - 1 for ids in texts]


@pytest.mark.parametrize("on_tokens", [False, True])
def test_temperature_zero_gives_everything_to_the_best_untempered_sum(on_tokens):
    model, texts = Babbler(), [[0, token, 5 - token] for token in range(6)]
    [output] = score(model, [Question(texts, 1)], list("abcdef"), 0, on_tokens)
    best = max(texts, key=lambda ids: summed(model, ids, 1))
    assert list(output.probabilities.values()) == [ids == best for ids in texts]


def test_a_lone_candidate_gets_everything():
    [output] = score(Babbler(), [Question([[0, 1]], 1)], ["a"], 1, on_tokens=False)
    assert output.probabilities == {"a": 1}
