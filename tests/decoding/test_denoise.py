import math
import random
from collections import Counter
from types import SimpleNamespace

import pytest
import torch
from scipy.stats import chisquare

from playground.decoding.denoise.frames import continue_blocks, cropped, infill, spaced
from playground.decoding.denoise.loop import Denoiser
from playground.decoding.denoise.policies import POLICIES
from playground.decoding.denoise.state import DenoiseSettings
from playground.errors import PlaygroundError
from playground.wording import percent
from tests import definitions as plain
from tests.fakes import Guesser, Letters

START, END, MASK = Letters.start_id, Letters.end_id, Letters.mask_id


def denoiser(model, **settings):
    return Denoiser(model, Letters(), DenoiseSettings(**settings))


def random_settings(seed, policy):
    dice = random.Random(seed)
    return {
        "policy": policy,
        "seed": seed,
        "steps": dice.choice([1, 2, 3, 5, 16]),
        "temperature": dice.choice([0, 0.7, 2]),
        "top_k": dice.choice([0, 1, 3]),
        "threshold": dice.uniform(0.3, 0.9),
        "allow_eos": dice.random() < 0.3,
        "schedule": "cosine" if policy == "adaptive" else dice.choice(["cosine", "linear"]),
        "entropy_bound": dice.choice([0, 1, 2.5]),
        "remask": dice.choice([0, 0.2, 1]),
    }


def allowed(model, ids, index, allow_eos=False):
    return plain.only(model.row(ids, index), {*range(4, Letters.size), *[END] * allow_eos})


def slow_unmask(model, ids, places, block, **settings):
    """Fills `ids`, and gives the masks left after each step."""
    it, free, remaining = SimpleNamespace(**settings), [index for index in places if ids[index] == MASK], []
    steps = it.steps if it.policy == "ancestral" else min(it.steps, len(free))
    while (masked := [index for index in free if ids[index] == MASK]) or (it.policy == "ancestral" and free):
        step, offers = len(remaining), {}
        if it.policy == "ancestral" and step == steps:
            break
        for index in masked:
            logits, keys = allowed(model, ids, index, it.allow_eos), (it.seed, block, step, places.index(index))
            tempered = plain.temperature(plain.top_k(logits, it.top_k or len(logits)), it.temperature)
            token, probs = plain.draw(plain.softmax(tempered), plain.die(*keys)), plain.softmax(logits)
            priority = {
                "left_to_right": -index,
                "margin": max(probs) - sorted(probs)[-2],
                **dict.fromkeys(["entropy", "entropy_bound"], sum(p * math.log(p) for p in probs if p)),
                **dict.fromkeys(["random", "ancestral"], plain.die(*keys, "order")),
            }.get(it.policy, probs[token])
            offers[index] = priority, token
        ranked = sorted(masked, key=lambda index: -offers[index][0])
        sure = sum(confidence >= it.threshold for confidence, _ in offers.values())
        if it.policy == "ancestral":
            a, b = step / steps, (step + 1) / steps
            r = min(it.remask, (1 - b) / a) if step else 0
            chosen = [index for index in masked if offers[index][0] < (b - (1 - r) * a) / (1 - a)]
            for index in set(free) - set(masked):
                ids[index] = MASK if plain.die(it.seed, block, step, places.index(index), "remask") < r else ids[index]
        elif it.policy == "entropy_bound":
            spent = [-sum(offers[index][0] for index in ranked[:rank]) for rank in range(len(ranked))]
            chosen = [index for index, before in zip(ranked, spent, strict=True) if before <= it.entropy_bound]
        elif it.policy == "threshold":
            chosen = ranked[: sure or 1]
        elif it.schedule == "linear":
            chosen = ranked[: len(free) // steps + (step < len(free) % steps)]
        else:
            scheduled = math.floor(len(free) * math.cos((step + 1) / steps * math.pi / 2) + 1e-9)
            chosen = ranked[: max(len(masked) - min(len(masked) - 1, scheduled), sure * (it.policy == "adaptive"))]
        for index in chosen:
            ids[index] = offers[index][1]
        remaining.append(sum(ids[index] == MASK for index in free))
    return remaining


def committed(steps):
    return {cell.position: cell.id for step in steps for cell in step.cells if cell.committed}


@pytest.mark.parametrize("policy", POLICIES)
def test_infill_equals_a_slow_loop_and_never_changes_a_given_token(policy):
    for seed in range(30):
        model, settings, dice = Guesser(seed), random_settings(seed, policy), random.Random(seed)
        gaps = [dice.randint(1, 5) for _ in range(dice.randint(1, 3))]
        given = [[dice.randrange(4, 12) for _ in range(dice.randint(0, 3))] for _ in range(len(gaps) + 1)]
        pins = {position: 5 for position in range(sum(gaps)) if dice.random() < 0.2}
        steps = list(infill(denoiser(model, **settings), given, gaps, pins))

        ids = [
            START,
            *given[0],
            *(t for n, after in zip(gaps, given[1:], strict=True) for t in [MASK] * n + after),
            END,
        ]
        places = [index for index, token in enumerate(ids) if token == MASK]
        for position, token in pins.items():
            ids[places[position]] = token
        for call in model.calls:
            assert all(old in (MASK, new) for old, new in zip(ids, call, strict=True))
        assert [step.remaining for step in steps] == slow_unmask(model, ids, places, 0, **settings)
        assert committed(steps) == {at: ids[index] for at, index in enumerate(places) if at not in pins}
        assert len(model.calls) == sum(bool(step.cells) for step in steps)


@pytest.mark.parametrize("policy", POLICIES)
def test_continuation_equals_a_slow_loop_in_a_sliding_window(policy):
    for seed in range(20):
        model, settings, text = Guesser(seed), random_settings(seed, policy), [4, 5, 6]
        steps = list(continue_blocks(denoiser(model, **settings), text, 11, 4, 10, {}))
        remaining, hidden = [], []
        for block, size in enumerate([4, 4, 3]):
            ids = [START, *text[-(8 - size) :], *[MASK] * size, END]
            places = list(range(len(ids) - 1 - size, len(ids) - 1))
            left = slow_unmask(model, ids, places, block, **settings)
            remaining, hidden = remaining + left, hidden + [len(text) - (places[0] - 1)] * len(left)
            text = text + ids[places[0] : -1]
            if END in text:
                break
        assert [(step.remaining, step.hidden) for step in steps] == list(zip(remaining, hidden, strict=True))
        assert committed(steps) == dict(enumerate(text[3:]))


@pytest.mark.parametrize("policy", POLICIES)
@pytest.mark.parametrize("bare", [False, True])
def test_on_a_canvas_the_model_sees_every_mask_and_only_the_blocks_are_filled(policy, bare):
    for seed in range(8):
        model, settings = Guesser(seed), random_settings(seed, policy)
        steps = list(continue_blocks(denoiser(model, **settings), [4, 5], 7, 3, None, {5: 6}, bare=bare))
        start, end = ([], []) if bare else ([START], [END])
        ids, first, remaining = [*start, 4, 5, *[MASK] * 5, 6, MASK, *end], len(start) + 2, []
        for block, places in enumerate([range(3), range(3, 6), range(6, 7)]):
            remaining += slow_unmask(model, ids, [first + at for at in places], block, **settings)
            if END in ids[first : first + 7]:
                break
        assert [step.remaining for step in steps] == remaining
        assert committed(steps) == {at: it for at, it in enumerate(ids[first : first + 7]) if it != MASK and at != 5}


def test_the_entropy_bound_commits_what_transformers_accepts():
    from transformers.models.diffusion_gemma.generation_diffusion_gemma import EntropyBoundSampler

    counts = set()
    for seed in range(100):
        model, dice = Guesser(), random.Random(seed)
        logits = dice.uniform(1, 12) * torch.randn(12, model.vocab_size, generator=torch.Generator().manual_seed(seed))
        model.logits, bound = lambda ids, logits=logits: logits, dice.choice([0.01, 0.1, 1, 4])
        first = next(infill(denoiser(model, policy="entropy_bound", entropy_bound=bound), [[], []], [12], {}))
        theirs = EntropyBoundSampler(SimpleNamespace(entropy_bound=bound), 12, Letters.size - 4, 1)
        accepted = theirs.accept_canvas(torch.zeros(1, 12), torch.ones(1, 12), logits[None, :, 4 : Letters.size], 0)
        assert [cell.committed for cell in first.cells] == accepted[0].bool().tolist()
        counts.add(first.remaining)
    assert len(counts) > 8


@pytest.mark.parametrize("policy", ["confidence", "left_to_right", "adaptive", "margin", "entropy", "random"])
def test_each_reason_agrees_with_its_numbers(policy):
    measure = {"left_to_right": lambda c: -c.position, "margin": lambda c: c.margin, "entropy": lambda c: -c.entropy}
    for seed in range(20):
        model, settings = Guesser(seed), random_settings(seed, policy)
        steps = list(infill(denoiser(model, **settings), [[4], [5]], [9], {}))
        for step, ids in zip(steps, model.calls, strict=True):
            if policy != "random":
                ranked = sorted(step.cells, key=measure.get(policy, lambda cell: cell.confidence), reverse=True)
                assert [cell.rank for cell in ranked] == list(range(1, len(ranked) + 1))
            for cell in step.cells:
                probs = plain.softmax(allowed(model, ids, 2 + cell.position, settings["allow_eos"]))
                entropy, top = -sum(p * math.log2(p) for p in probs if p), plain.by_falling(probs)
                expected = probs[cell.id], probs[top[0]] - probs[top[1]], entropy
                assert (cell.confidence, cell.margin, cell.entropy) == pytest.approx(expected, abs=1e-5)
                assert [leader.id for leader in cell.leaders] == top[:5]
                sure = policy == "adaptive" and cell.confidence >= settings["threshold"]
                assert cell.committed == (cell.rank <= step.quota or sure) == cell.why.startswith("Committed")
                assert f"ranks {cell.rank} of {len(step.cells)}, and this step has to fill {step.quota}" in cell.why
                assert ("reaches the threshold" in cell.why) == (sure and cell.rank > step.quota)
                assert policy not in ("confidence", "adaptive") or percent(cell.confidence) in cell.why


class Indifferent(Guesser):
    def row(self, ids, index):
        return [9.0] * 4 + [2.0, 1.0, 0.0] + [-9.0] * 5 + [9.0] * 2


@pytest.mark.parametrize(
    ("masks", "steps", "remaining"),
    [(8, 4, [7, 5, 3, 0]), (3, 16, [2, 1, 0]), (5, 1, [0]), (6, 3, [5, 3, 0]), (64, 4, [59, 45, 24, 0])],
)
def test_masks_follow_the_cosine_and_a_tie_goes_to_the_leftmost(masks, steps, remaining):
    run = list(infill(denoiser(Indifferent(), steps=steps), [[], []], [masks], {}))
    assert [step.remaining for step in run] == remaining
    assert list(committed(run).items()) == [(position, 4) for position in range(masks)]


def test_candidates_are_drawn_from_the_top_k_at_the_temperature():
    hits = Counter()
    for seed in range(40):
        run = infill(denoiser(Indifferent(), steps=1, temperature=2, top_k=3, seed=seed), [[], []], [50], {})
        hits.update(committed(run).values())
    assert set(hits) == {4, 5, 6}
    assert chisquare([hits[4], hits[5], hits[6]], [2000 * p for p in plain.softmax([1, 0.5, 0])]).pvalue > 0.01


def test_a_token_that_was_committed_with_others_is_asked_about_again():
    model = Guesser()
    [step] = infill(denoiser(model, steps=1, check_clashes=True), [[4], [5]], [12], {})
    ids = [START, 4, *committed([step]).values(), 5, END]
    for cell in step.cells:
        index = 2 + cell.position
        probs = plain.softmax(allowed(model, [*ids[:index], MASK, *ids[index + 1 :]], index))
        assert (cell.recheck.p, cell.recheck.best.p) == pytest.approx((probs[cell.id], max(probs)), abs=1e-5)
        assert cell.recheck.clash == (probs[cell.id] < max(probs) / 10)
    assert {cell.recheck.clash for cell in step.cells} == {True, False}


def test_the_models_logits_are_not_written_to():
    model, logits = Guesser(), torch.zeros(1, Guesser.vocab_size)
    model.logits = lambda ids: logits
    list(infill(denoiser(model), [[], []], [1], {}))
    assert not logits.any()


@pytest.mark.parametrize(
    ("typed", "read"),
    [
        (["France is ", "and"], ["France is", " and"]),
        (["France is", " and "], ["France is", " and "]),
        (["It was ", ", and ", "3 more"], ["It was", ", and", " 3 more"]),
        (["line\n", "\nnext"], ["line\n", "\nnext"]),
        (["我爱", "你"], ["我爱", "你"]),
        (["", ""], ["", ""]),
    ],
)
def test_a_space_before_a_gap_belongs_to_it_and_a_word_after_it_gets_one(typed, read):
    assert spaced(typed) == read


@pytest.mark.parametrize(
    ("before", "after", "kept"),
    [(3, 3, (3, 3)), (50, 2, (8, 2)), (0, 50, (0, 10)), (50, 50, (5, 5))],
)
def test_a_long_text_keeps_what_is_nearest_the_gap(before, after, kept):
    left, right = list(range(before)), list(range(after))
    assert cropped([left, right], 4, 16) == [left[before - kept[0] :], right[: kept[1]]]


def test_gaps_that_cannot_fit_are_refused():
    with pytest.raises(PlaygroundError, match="missing_tokens"):
        cropped([[], [4] * 11, []], 4, 16)
