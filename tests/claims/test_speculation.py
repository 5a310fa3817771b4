"""Each sentence of Speculate's verdict, checked by counting passes, and under any clock."""

import random
import re

import pytest

from playground.runs.kinds.speculate.cost import Clock, cost_of
from playground.runs.requests.knobs import PRESETS
from tests.definitions import random_knobs
from tests.runs.service.asking import ask

WORDS = ["sun", "fog", "rain"]


def random_table(dice):
    shares = [[0.6, 0.3, 0.1], [0.8, 0.15, 0.05], [0.4, 0.35, 0.25]]
    return {word: dict(zip(WORDS, dice.sample(dice.choice(shares), 3), strict=True)) for word in WORDS}


def typed(rows):
    return "\n".join(f"{word}: " + ", ".join(f"{it} {p}" for it, p in row.items()) for word, row in rows.items())


@pytest.fixture(scope="module")
def runs():
    """Under random tables, drafts, presets, orders and forced tokens."""
    made = []
    for seed in range(60):
        dice = random.Random(seed)
        target, draft = random_table(dice), random_table(dice)
        fields = {"table": typed(target), "prompt": "sun", "seed": seed, "max_new_tokens": dice.randint(1, 12)}
        if seed % 4 == 0:
            fields["force"] = {0: ask("sample", **fields, preset="raw").outputs[0].token_ids[-1]}
        fields |= random_knobs(dice, 3) if seed % 2 else {"preset": dice.choice(["raw", *PRESETS])}
        drafting = {"draft_tokens": dice.randint(1, 5)} | ({"draft_table": typed(draft)} if seed % 3 else {})
        made.append((ask("speculate", **fields, **drafting), fields, target, draft))
    return made


def test_the_verdict_counts_the_passes_that_the_target_makes(runs):
    """The target made 4 checks, where plain decoding takes 12 steps. So speculation gained nothing."""
    gains = set()
    for trace, fields, *_ in runs:
        verdict, [output] = trace.details.verdict, trace.outputs
        checks, steps = map(int, re.search(r"made (\d+) check.* takes (\d+) step", verdict).groups())
        plain = ask("sample", **fields | {"force": dict(enumerate(output.token_ids))})
        drafts_passes = output.drafted if trace.request.draft_table else 0
        assert (checks, steps) == (trace.stats.forward_passes - drafts_passes, plain.stats.forward_passes)
        assert ("gained nothing" in verdict) == (checks == steps)
        assert ("because nothing was guessed" in verdict) == (not any(it.draft for it in trace.steps))
        gains.add((checks < steps, output.drafted > 0))
    assert len(gains) == 3


def test_the_best_case_and_the_price_of_a_guess_are_the_limits(runs):
    """So speculation cannot be more than 3.00 times as fast. It can have paid only if a guess costs less than 0.50 of
    a plain step, because 16 guesses saved 8 steps."""
    pattern = r"more than ([\d.]+) times.* less than ([\d.]+) of .* because (\d+) guess\w* saved (\d+) step"
    gains = [(trace, told) for trace, *_ in runs if (told := re.search(pattern, trace.details.verdict))]
    assert len(gains) > 20
    for trace, told in gains:
        best, price, guesses, saved = map(float, told.groups())
        plain, checks = len(trace.outputs[0].token_ids), len(trace.steps)
        assert (guesses, saved) == (sum(len(it.draft) for it in trace.steps), plain - checks)
        assert best == pytest.approx(plain / checks, abs=0.0051)
        assert checks + guesses * (price - 0.01) < plain < checks + guesses * (price + 0.01)


def test_no_clock_changes_the_verdict_or_lifts_the_formula_over_the_counts(runs):
    """A check does at least a plain step's work, but it was timed at less. So these times prove no gain."""
    dice, doubted = random.Random(0), set()
    for trace, *_ in runs:
        [output], drafting = trace.outputs, dice.random() / 10
        clock = Clock(drafting + dice.random(), drafting, dice.random())
        cost = cost_of(output, clock, trace.request.draft_tokens, 1.0)
        assert cost.verdict == trace.details.verdict
        assert all(it.speedup <= it.ideal_speedup <= it.tokens for it in cost.forecasts)
        doubts = "prove no gain" in cost.timing.verdict
        assert doubts or clock.plain / clock.speculative <= len(output.token_ids) / len(trace.steps)
        doubted.add(doubts)
    assert doubted == {True, False}


def test_p_and_q_are_as_typed_unless_a_notice_names_what_changed_them(runs):
    """p and q are the typed probabilities after these stages: temperature. The raw preset has none."""
    checked = {"as typed": 0, "changed": 0}
    for trace, fields, target, draft in runs:
        if trace.request.force or not trace.request.draft_table:
            continue
        notices = [it for it in trace.notices if it.startswith("p and q")]
        labels = ", ".join(row.label for row in ask("sample", **fields).steps[0].choice.funnel)
        assert [it.partition(": ")[2].partition(". The raw")[0] for it in notices] == ([labels] if labels else [])
        checked["changed" if notices else "as typed"] += 1
        before = "sun"
        for position in (position for it in trace.steps for position in it.positions):
            for bar in position.bars if position.test and not notices else ():
                word = bar.text.strip()
                assert (bar.p, bar.q) == pytest.approx((target[before][word], draft[before][word]), abs=1e-6)
            before = position.token.text.strip()
    assert min(checked.values()) > 1
