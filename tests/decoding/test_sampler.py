import math
import random
from collections import Counter

import pytest
import torch
from scipy.stats import chisquare

from playground.decoding.sampler import Sampler, run_stages
from playground.decoding.stages.registry import stages_of
from playground.decoding.stages.stage import History
from playground.runs.requests import Knobs
from tests import definitions as plain
from tests.fakes import noise

STOP = frozenset({2})


def sampler(knobs):
    return Sampler(stages_of(knobs, stop_ids=STOP), str, STOP)


def close(value):
    return pytest.approx(value, abs=2e-5)


@pytest.mark.parametrize(
    ("vocab", "fast_path"), [(4, "auto"), (30, "auto"), (300, "auto"), (4200, "auto"), (4200, "off")]
)
def test_in_any_order_the_record_agrees_with_the_definitions(vocab, fast_path, monkeypatch):
    monkeypatch.setenv("PLAYGROUND_FAST_PATH", fast_path)
    for seed in range(60 if vocab < 4096 else 12):  # Only wide rows are narrowed, and go to the compiled loops.
        dice = random.Random(seed)
        knobs = Knobs(**plain.random_knobs(dice, vocab))
        logits = torch.tensor([noise(vocab, seed, row) for row in range(2)])
        histories = [History([dice.randrange(4) for _ in range(9)], 4, seed, row) for row in range(2)]
        choices = sampler(knobs).choose(logits, histories)
        for row, history, choice in zip(logits.tolist(), histories, choices, strict=True):
            stages = plain.chain(knobs, row, history.ids, 4, STOP, (seed, history.sequence, 5))
            check_funnel(choice, row, stages)
            check_tokens(choice, row, stages, plain.die(seed, history.sequence, 5))


def check_funnel(choice, logits, stages):
    assert [row.stage for row in choice.funnel] == [name for name, _ in stages]
    for row, (_, after) in zip(choice.funnel, stages, strict=True):
        survivors = [p for p, logit in zip(plain.softmax(logits), after, strict=True) if logit > -math.inf]
        assert row.kept == len(survivors) >= 1
        assert row.mass == close(sum(survivors))
        assert row.cut is None or row.cut == close(min(survivors))
        logits = after
    assert choice.kept == sum(logit > -math.inf for logit in logits)


def check_tokens(choice, logits, stages, dart):
    raw, final = plain.softmax(logits), plain.softmax(stages[-1][1] if stages else logits)
    token, order = plain.draw(final, dart), plain.by_falling(final)
    assert (choice.token.id, choice.dart) == (token, dart)
    assert choice.hit_start == close(sum(final[t] for t in order[: order.index(token)]))
    assert choice.logprob == close(math.log(raw[token]))
    assert choice.rank == plain.by_falling(raw).index(token) + 1
    assert choice.entropy == close(-sum(p * math.log2(p) for p in raw))
    assert (choice.stop_p, choice.final_stop_p) == close((raw[2], final[2]))
    assert sum(it.p for it in choice.leaders) + choice.tail == close(1)
    assert sum(it.final for it in choice.leaders) + choice.final_tail == close(1)
    assert {it.id for it in choice.leaders} >= {*plain.by_falling(raw)[:10], *(t for t in order[:10] if final[t])}
    for it in (choice.token, *choice.leaders):
        assert (it.p, it.final, it.logit) == close((raw[it.id], final[it.id], logits[it.id]))
        assert it.removed_by == next((name for name, after in stages if after[it.id] == -math.inf), None)


@pytest.mark.parametrize("grain", [0.0, 0.5], ids=["smooth", "ties"])
def test_a_narrowed_chain_equals_the_stages_run_on_the_whole_vocabulary(grain):
    vocab = 6000
    for seed in range(25):
        dice = random.Random(seed)
        fields = plain.random_knobs(dice, vocab) | {"top_k": dice.randint(1, 12), "no_repeat_ngram_size": 0}
        stages = stages_of(Knobs(**fields), stop_ids=STOP)
        logits = torch.tensor([noise(vocab, seed, row, grain=grain) for row in range(2)])
        histories = [History([1, 2, 3, 1, 2], 2, seed, row) for row in range(2)]
        for stage, candidates in zip(stages, run_stages(stages, logits, histories)[1:], strict=True):
            logits = stage(logits, histories)
            torch.testing.assert_close(candidates.whole(), logits)


@pytest.mark.parametrize("fields", [{"preset": "raw"}, {"top_k": 12, "temperature": 1.5}, {"min_p": 0, "top_p": 0.8}])
def test_draws_follow_the_final_distribution(fields):
    knobs, draws, logits, ids = Knobs(**fields), 2000, noise(24, "draws", spread=1), [3, 5, 3]
    stages = plain.chain(knobs, logits, ids, stop_ids=STOP)
    final = {token: p for token, p in enumerate(plain.softmax(stages[-1][1] if stages else logits)) if p}
    histories = [History(ids, 3, seed) for seed in range(draws)]
    hits = Counter(it.token.id for it in sampler(knobs).choose(torch.tensor([logits] * draws), histories))
    assert hits.keys() <= final.keys()
    assert chisquare([hits[token] for token in final], [p * draws for p in final.values()]).pvalue > 0.01


def test_a_stage_that_would_remove_every_token_is_skipped_on_that_row_alone():
    knobs = Knobs(preset="raw", no_repeat_ngram_size=1)
    full, partial = sampler(knobs).choose(torch.zeros(2, 3), [History([0, 1, 2]), History([0, 1])])
    assert (full.kept, full.funnel[0].skipped) == (3, True)
    assert (partial.kept, partial.funnel[0].skipped) == (1, False)


def test_a_forced_token_is_recorded_beside_the_one_that_the_dart_hit():
    [choice] = sampler(Knobs(preset="greedy")).choose(torch.tensor([[0.7, 0.2, 0.1]]).log(), [History([])], [2])
    assert (choice.token.id, choice.forced, choice.hit.id, choice.rank) == (2, True, 0, 3)
    assert (choice.token.removed_by, choice.logprob) == ("temperature", close(math.log(0.1)))


@pytest.mark.parametrize(("temperature", "kept"), [(1e-6, 1), (2e-6, 3)])
def test_a_temperature_of_a_millionth_is_greedy(temperature, kept):
    knobs = Knobs(preset="raw", temperature=temperature)
    [choice] = sampler(knobs).choose(torch.tensor([[-30.0, 25, 24]]), [History([])])
    assert (choice.kept, choice.token.id, choice.token.final) == (kept, 1, 1)
