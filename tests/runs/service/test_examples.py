"""The effects that the lessons and the tabs' openers point to, on real weights."""

import math

import pytest

from playground import run
from playground.ui.openers import opener
from tests.runs.service.asking import answer, ask, turns

SMOL = {"model": "smollm2-135m"}


def chances(prompt, word, model="smollm2-135m", **knobs):
    return answer("distribution", model=model, prompt=prompt, preset="raw", why_not=[word], **knobs).why_not[0].first


@pytest.mark.parametrize(
    ("prompt", "best", "p", "nucleus", "ten"),
    [("The United States of", " America", 0.88, 4, None), ("Yesterday I saw a", " man", 0.047, 1886, 0.24)],
)
def test_top_p_keeps_few_of_a_peaked_distribution_and_many_of_a_flat_one(prompt, best, p, nucleus, ten):
    choice = ask("distribution", **SMOL, prompt=prompt, preset="raw", top_p=0.9).steps[0].choice
    assert (choice.leaders[0].text, choice.leaders[0].p) == (best, pytest.approx(p, rel=0.015))
    assert choice.kept == pytest.approx(nucleus, rel=0.001)
    assert ten is None or 1 - choice.tail == pytest.approx(ten, abs=0.005)


def test_a_trailing_space_changes_the_answer():
    assert chances("The capital of France is", " Paris").p == pytest.approx(0.47, abs=0.005)
    assert chances("The capital of France is", "Paris").p == pytest.approx(0.00007, abs=0.000005)
    assert chances("The capital of France is ", "7").rank == 1


def test_a_greedy_loop_grows_surer_of_itself():
    trace = ask("sample", **SMOL, prompt="I don't know.", preset="greedy", max_new_tokens=40)
    assert trace.outputs[0].text == " I'm not sure what to do." * 5
    nots = [step.choice.token.p for step in trace.steps if step.choice.token.text == " not"]
    assert nots == pytest.approx([0.20, 0.15, 0.54, 0.71, 0.81], abs=0.006)
    assert (trace.outputs[0].loop.start, trace.outputs[0].loop.period) == (0, 8)


@pytest.mark.parametrize(("model", "before", "after"), [("smollm2-135m", 0.45, 0.03), ("gpt2", 0.96, 0.02)])
def test_a_mild_penalty_does_harm(model, before, after):
    be = chances("To be or not to", " be", model, repetition_penalty=1.15)
    assert (be.p, be.final, be.occurrences) == (pytest.approx(before, abs=0.006), pytest.approx(after, abs=0.006), [1])


def test_a_strong_penalty_breaks_an_answer():
    chat = SMOL | {"messages": turns("What is 10 times 10?"), "preset": "greedy", "max_new_tokens": 20}
    assert answer("sample", **chat).text == "10 times 10 is 100."
    assert "100" not in answer("sample", **chat, repetition_penalty=1.5).text


def test_the_vote_finds_the_capital_that_the_likeliest_text_per_token_misses():
    _, per_token, vote, _ = run(opener("choose")).outputs
    assert (per_token.text.split()[0], vote.text.split()[0], max(vote.scores)) == ("Toronto,", "Ottawa.", 5 / 8)


def test_the_surprise_and_watermark_examples_have_the_numbers_that_teachers_are_told():
    removed_by = run(opener("surprise")).outputs[0].removed_by
    assert (len(removed_by) - removed_by.count(None), len(removed_by)) == (8, 22)
    assert run(opener("detect")).outputs[0].z == pytest.approx(5.12, abs=0.005)


def test_beam_beats_greedy():
    trace = ask("beam", **SMOL, prompt="The Eiffel Tower is", max_new_tokens=6)
    winner, greedy = trace.outputs[0], trace.details.greedy
    assert (winner.text, greedy.text) == (" the tallest man-made structure", " a testament to the enduring power")
    assert (winner.total, greedy.totals[-1]) == pytest.approx((-4.37, -7.55), abs=0.006)
    assert "fell out of the beam at step 2," in greedy.why


def test_the_length_penalty_decides_between_a_short_answer_and_a_long_one():
    chat = SMOL | {"messages": turns("Who wrote Hamlet?"), "max_new_tokens": 30, "greedy": False}
    short, long = (answer("beam", **chat, length_penalty=penalty) for penalty in (0, 1))
    assert (short.length, long.length) == (13, 25)
    assert math.log(long.total / short.total) / math.log((5 + 25) / (5 + 13)) == pytest.approx(0.66, abs=0.006)


def test_a_cut_off_beam_wins_under_a_high_length_penalty():
    trace = ask("beam", **SMOL, messages=turns("What is 2 + 2?"), max_new_tokens=30, length_penalty=2)
    assert trace.outputs[0].finish_reason == "length"
    assert "2 + 2 = 4." in [text.text for text in trace.details.ranking[1:]]


@pytest.mark.parametrize(("steps", "city"), [(1, "New Francisco"), (2, "New York")])
def test_tokens_that_are_committed_together_can_clash(steps, city):
    gap = {"prefix": "The largest city in the United States is", "suffix": ".", "missing_tokens": 2}
    trace = ask("infill", model="modernbert", **gap, temperature=0, steps=steps, check_clashes=True)
    assert trace.outputs[0].text == f"{gap['prefix']} {city}."
    assert any(cell.recheck and cell.recheck.clash for cell in trace.steps[0].cells) == (steps == 1)


def test_the_surest_masks_are_filled_first():
    gap = {"prefix": "To make a good cup of tea,", "suffix": "and wait for three minutes.", "missing_tokens": 8}
    trace = ask("infill", model="modernbert", **gap, temperature=0)
    assert trace.outputs[0].text == f"{gap['prefix']} pour a cup of water into the pot {gap['suffix']}"
    order = [cell.position + 1 for step in trace.steps for cell in step.cells if cell.committed]
    assert order == [2, 4, 5, 1, 3, 7, 6, 8]
