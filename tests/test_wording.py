import pytest

from playground.wording import count, percent


@pytest.mark.parametrize(
    ("p", "text"),
    [(0, "0%"), (1e-30, "<0.000001%"), (7e-5, "0.007%"), (0.0471, "4.7%"), (0.0999, "10%"), (0.4286, "42.9%")],
)
def test_a_possible_token_is_never_shown_as_impossible(p, text):
    assert percent(p) == text


def test_an_uncertain_token_is_never_shown_as_certain():
    assert [percent(p) for p in (0.999, 0.99996, 1)] == ["99.9%", ">99.9%", "100%"]


def test_a_count_agrees_with_its_noun():
    assert [count(n, "token") for n in (0, 1, 1886)] == ["0 tokens", "1 token", "1,886 tokens"]
