"""What the inspector says of one token is checked by running the sampler again, with one thing changed."""

import random
from dataclasses import replace

import pytest

from tests.claims.random_runs import WORDS, forcing, knobs, sampled, toy
from tests.runs.service.asking import answer, ask

OFF = {
    "temperature": {"temperature": 1},
    "top_k": {"top_k": 0},
    "top_p": {"top_p": 1},
    "min_p": {"min_p": 0},
    "penalties": {"repetition_penalty": 1},
    "typical_p": {"typical_p": 1},
    "top_n_sigma": {"top_n_sigma": 0},
    "no_repeat_ngram": {"no_repeat_ngram_size": 0},
    "xtc": {"xtc_probability": 0},
    "mirostat": {"mirostat": 0},
    "dry": {"dry_multiplier": 0},
    "watermark": {"watermark_bias": 0},
    "logit_bias": {"logit_bias": {}},
}


def test_without_the_forcing_the_text_takes_the_token_that_the_dart_hit(small):
    """ "It was forced: the dart hit “rain”." "The dart landed at 0.312, on “rain”, but “snow” was forced." """
    overruled = 0
    for shared, run in (*sampled(range(40)), *sampled(range(6), model=True)):
        for step in (it for it in run.steps if it.choice.forced):
            earlier = {at: token for at, token in run.request.force.items() if at < step.step}
            free = ask("sample", **shared, force=earlier, max_new_tokens=step.step + 1).steps[-1].choice
            assert (free.token, free.dart) == (step.choice.hit, step.choice.dart)
            assert free.hit_start <= free.dart < free.hit_start + free.token.final + 1e-6
            overruled += free.token.id != step.choice.token.id
    assert overruled >= 10


def test_a_token_that_was_removed_is_never_drawn_and_one_that_survived_can_be():
    """ "Removed by top-p, which it reached with 2%." "It survives every stage, and goes from 20% to 25%." """
    removed = 0
    for shared, run in sampled(range(30)):
        if shared.get("xtc_probability"):  # Each dart would toss its own coin.
            continue
        *ids, _ = run.outputs[0].token_ids
        detail = answer("distribution", **shared, generated=ids, why_not=list(WORDS), draws=2000)
        for it in (lookup.first for lookup in detail.why_not):
            [written] = [leader for leader in run.steps[-1].choice.leaders if leader.id == it.id]
            assert (it.removed_by, it.final) == (written.removed_by, pytest.approx(written.final, abs=1e-6))
            assert it.why.startswith("Removed by") == bool(it.removed_by)
            assert detail.counts[it.id] == (0 if it.removed_by else pytest.approx(2000 * it.final, abs=90))
            removed += bool(it.removed_by)
    assert removed >= 30


def test_the_stage_that_is_blamed_is_the_one_that_removed_the_token():
    """ "Removed by min-p": it gets through the stages before that one, and not through that one as well."""
    blamed = set()
    for shared, run in sampled(range(40)):
        choice, (*ids, _) = run.steps[-1].choice, run.outputs[0].token_ids
        stages = [row.stage for row in choice.funnel]
        for token in {it.removed_by: it for it in choice.leaders if it.removed_by in OFF}.values():
            place = stages.index(token.removed_by)
            if "constraint" in stages[place:] or "mirostat" in stages[: place + 1]:
                continue
            for kept, remover in ((place, None), (place + 1, token.removed_by)):
                off = {knob: value for stage in stages[kept:] for knob, value in OFF[stage].items()}
                assert forcing(shared, [*ids, token.id], **off)[-1].token.removed_by == remover
            blamed.add(token.removed_by)
    assert len(blamed) >= 6


def test_a_skipped_stage_had_nothing_left_to_keep_and_changed_nothing():
    """ "It would have removed every token, so it was skipped." "The n-gram block would have removed every token." """
    skips = 0
    for seed in range(20):
        dice = random.Random(seed)
        shared = toy(dice, "abc") | knobs(dice) | {"top_k": 2, "order": ["top_k", "no_repeat_ngram"], "mirostat": 0}
        run = ask("sample", **shared | {"no_repeat_ngram_size": 1}, max_new_tokens=5)
        ids, skipped = run.outputs[0].token_ids, 0
        stages = [row.stage for row in run.steps[0].choice.funnel]
        place = stages.index("no_repeat_ngram")
        off = {knob: value for stage in stages[place:] for knob, value in OFF[stage].items()}
        reaching, without = forcing(shared, ids, **off), forcing(shared, ids, no_repeat_ngram_size=0)
        for at, step in enumerate(run.steps):
            repeats = {it.id for it in reaching[at].leaders if not it.removed_by} <= {2, *ids[:at]}
            assert step.choice.funnel[place].skipped == repeats
            if repeats:
                assert step.choice.leaders == [replace(it, final=pytest.approx(it.final)) for it in without[at].leaders]
                skipped += 1
        assert any(f"skipped at {skipped} step" in it for it in run.notices) == (skipped > 0)
        skips += skipped
    assert skips >= 10


def test_no_seed_writes_a_token_that_is_struck_through():
    """ "The knobs could never have written 2 of its 5 tokens, shown struck through." "The knobs would remove it." """
    struck = 0
    for seed in range(24):
        dice = random.Random(seed)
        coins = {"xtc_probability": 0.5, "mirostat": 2, "mirostat_eta": 1} if seed % 3 == 0 else {}
        shared = toy(dice) | knobs(dice) | coins
        text = answer("text", **shared, text=" ".join(dice.choices(WORDS, k=5)))
        tried = [
            forcing(shared, text.token_ids, seed=other) for other in range(8 if "xtc_probability" in shared else 1)
        ]
        for at, stage in enumerate(text.removed_by):
            always = all(choices[at].token.removed_by for choices in tried)
            assert always if stage else not always or "xtc_probability" in shared
            struck += bool(stage)
    assert struck >= 20


def test_a_forbidden_favourite_is_what_the_model_would_have_written():
    """ "In 6 steps, the model's favourite was forbidden 2 times." "62% allowed." """
    overruled = 0
    for shared, run in sampled(range(60)):
        ids = run.outputs[0].token_ids
        for step in run.steps if "regex" in shared else ():
            allowed = {f" {word}" for word in ("bcdef" if step.step else "abcde")} | ({"<end>"} if step.step else set())
            free = forcing({"table": shared["table"], "prompt": "a", "preset": "raw"}, ids[: step.step + 1])[-1].leaders
            favourites = {it.text for it in free if it.p == free[0].p}
            assert step.choice.allowance.mass == pytest.approx(sum(it.p for it in free if it.text in allowed))
            assert step.choice.allowance.overruled == favourites.isdisjoint(allowed)
            overruled += step.choice.allowance.overruled
    assert overruled >= 3


def test_a_lower_temperature_helps_the_favourite_and_a_higher_one_the_rarest_token():
    """ "Turn it down, and the favourite takes over. Turn it up, and rare tokens win more often." """
    for seed in range(5):
        shared = toy(random.Random(seed)) | {"preset": "raw", "seed": seed, "draws": 3000}
        runs = [ask("distribution", **shared, temperature=it) for it in (0, 0.4, 1, 3)]
        favourite, *_, rarest = runs[0].steps[0].choice.leaders
        best, worst = ([run.outputs[0].counts[token.id] for run in runs] for token in (favourite, rarest))
        assert 3000 == best[0] > best[1] > best[2] > best[3]
        assert 0 == worst[0] <= worst[1] < worst[2] < worst[3]
