from decimal import Decimal
from fractions import Fraction
from typing import get_args

import pytest
from hypothesis import given
from hypothesis import strategies as st
from sacrebleu.metrics import CHRF

from playground.decoding.choose import rules
from playground.decoding.choose.answers import answer_of
from playground.decoding.choose.chrf import chrf, ngrams
from playground.decoding.choose.records import AnswerPart
from tests.traces import seeded

texts = st.text("abAB .\n\u00a0é😀", max_size=24) | st.text(max_size=12)


@seeded
@given(texts, texts)
def test_chrf_is_sacrebleus(text, reference):
    expected = CHRF().sentence_score(text, [reference]).score / 100
    assert chrf(ngrams(text), ngrams(reference)) == pytest.approx(expected, abs=1e-12)


@seeded
@given(st.lists(texts, min_size=1, max_size=4))
def test_mbr_is_the_mean_over_every_reference_with_itself_and_copies(pool):
    pool = [*pool, pool[0]]
    expected = [sum(CHRF().sentence_score(text, [other]).score for other in pool) / 100 / len(pool) for text in pool]
    scores = rules.mbr(list(rules.agreement(pool)))
    assert scores == pytest.approx(expected, abs=1e-12)
    assert rules.winner(scores) != len(pool) - 1  # a copy ties with its original, which comes first


@pytest.mark.parametrize(
    ("part", "text", "answer"),
    [
        ("whole", ' "Paris, France!" \n', "paris, france"),
        ("whole", "**STRASSE**", "strasse"),
        ("whole", "Straße。", "strasse"),
        ("whole", "(1,200.50).", "1200.5"),
        ("whole", "-5.", "-5"),
        ("whole", ".5", "0.5"),
        ("whole", "C++", "c++"),
        ("whole", " ?! ", None),
        ("whole", "", None),
        ("first_line", "\n\nYes.\nNo.", "yes"),
        ("first_word", "- Yes, it is", "yes"),
        ("first_word", "007 is", "7"),
        ("last_number", "3 + 4 = 7.", "7"),
        ("last_number", "It costs $1,200.00 in all", "1200"),
        ("last_number", "x = −4", "-4"),
        ("last_number", "pages 3-4", "4"),
        ("last_number", "1, 2,3", "3"),
        ("last_number", "1,2345", "2345"),
        ("last_number", "well...5", "5"),
        ("last_number", "-0.0", "0"),
        ("last_number", "100", "100"),
        ("last_number", "no idea", None),
        ("last_number", "\\boxed{4{,}250}", "4250"),
        ("last_number", "The balance is -$40.", "-40"),
        ("last_number", "from $5-$10", "10"),
        ("last_number", "答案是-5。", "-5"),
        ("last_number", "It is minus 5", "-5"),
        ("last_number", "9 minus 4", "4"),
        ("last_number", "COVID-19", "19"),
        ("last_number", "About 2.5e3.", "2500"),
        ("last_number", "6 × 10⁻²", "0.06"),
        ("last_number", "2^{10}", "1024"),
        ("last_number", "1.5 million people", "1500000"),
        ("last_number", "9.8 m/s^2", "9.8"),
        ("last_number", "25 cm2 of H2O, or (a + b)^2", "25"),
        ("last_number", "1 1/2 cups", "1.5"),
        ("last_number", "2¾", "2.75"),
        ("last_number", "$-\\frac26$", "-1/3"),
        ("last_number", "at 3:30", "3:30"),
        ("last_number", "$-2\\sqrt{3}$", "-2√3"),
        ("last_number", "1/0", "1/0"),
        ("last_number", "9^999999999", "9^999999999"),
        ("last_number", "50 per cent", "50%"),
        ("whole", "**50 %**.", "50%"),
        ("whole", "1,200km", "1200 km"),
        ("whole", "$1,200.00", "$1200"),
        ("first_word", "C#, I think", "c#"),
    ],
)
def test_an_answer_ignores_case_and_outer_punctuation(part, text, answer):
    assert answer_of(text, part) == answer


@seeded
@given(st.integers(-(10**40), 10**40), st.sampled_from(["whole", "first_line", "first_word", "last_number"]))
def test_numbers_compare_by_value(number, part):
    assert {answer_of(it, part) for it in (f"{number}", f"{number:,}.", f"{number}.00")} == {str(number)}


def spellings(value):
    """Ways to write a fraction exactly, made by Python's own formatting."""
    sign, size = "-" * (value < 0), abs(value)
    whole, rest = divmod(size.numerator, size.denominator)
    yield f"{sign}{size.numerator}/{size.denominator}"
    yield f"{sign}\\frac{{{2 * size.numerator}}}{{{2 * size.denominator}}}"
    if 0 < whole < 1000 and size.denominator < 100:
        yield f"{sign}{whole} {rest}/{size.denominator}"
    if 10**6 % size.denominator == 0:
        decimal = Decimal(size.numerator) / size.denominator
        digits, tens = f"{decimal:e}".split("e")
        yield from (f"{sign}{decimal:{style}}" for style in ("f", ",f", "e", "E", ".8f"))
        yield from (f"{sign}${decimal:,f}", f"\\${sign}{decimal:f}", f"{sign}{decimal:,f}".replace(",", "{,}"))
        yield f"{sign}{digits} \\times 10^{{{tens}}}".replace("-", "−")


@seeded
@given(
    st.builds(Fraction, st.integers(-(10**9), 10**9) | st.integers(-99, 99), st.sampled_from([1, 2, 3, 7, 8, 1000])),
    st.sampled_from(["{}", "3 - 4 is not it. It is {}.", "\\boxed{{{}}}", "**{}** m^2", "x={}, I think", "({} km/h)"]),
)
def test_a_number_is_read_whole_however_it_is_written(value, sentence):
    [answer] = {answer_of(sentence.format(spelling), "last_number") for spelling in spellings(value)}
    assert Fraction(answer) == value


@seeded
@given(st.text("0123456789-−.,/^{}e $%²½\\frac:*a#", max_size=16), st.sampled_from(get_args(AnswerPart)))
def test_any_text_gives_an_answer_or_none(text, part):
    assert answer_of(text, part) != ""


def test_different_answers_do_not_merge():
    different = ["C", "C#", "C++", "50", "50%", "1/2", "-1/2", "x", "-x", "O", "O-", "O+", "5 m", "5 m²", "5 km"]
    different += ["Python 3.1", "Python 3.10", "1.2.3", "1.2.30", "$50", "-$50"]
    assert len({answer_of(f"“{text}”.", "whole") for text in different}) == len(different)


def test_texts_with_no_answer_do_not_vote_for_each_other():
    assert rules.vote([None, "a", None, None, "b", "a"]) == [0, 2 / 6, 0, 0, 1 / 6, 2 / 6]


@pytest.mark.parametrize(("scores", "best"), [([-2, -1, -1], 1), ([None, -3], 1), ([None, None], 0), ([0, 0], 0)])
def test_the_first_best_wins(scores, best):
    assert rules.winner(scores) == best
