"""Many runs, against the exact chance of each text, which is worked out here over every path."""

import itertools
import math
from collections import Counter, defaultdict
from functools import cache

import pytest
from scipy.stats import chisquare

from playground.decoding.denoise.policies import POLICIES
from playground.errors import PlaygroundError
from playground.runs.kinds.tally.records import Tally, TextCount
from playground.runs.kinds.tally.verdict import verdict
from tests.runs.service.asking import answer, ask

CITIES = {"New York": 0.7, "San Diego": 0.3}
MEALS = {"we ate soup": 5, "we had tea": 4, "you ate tea": 2.5, "you had soup": 1.2}
KNOBS = {"steps": 2, "schedule": "linear", "threshold": 0.55, "entropy_bound": 0.65, "remask": 0.4, "temperature": 1}


def exact(texts, policy, steps):
    """The chance of each text, under `KNOBS`. A mask is None."""
    rows = [(text.split(), weight) for text, weight in texts.items()]
    size = len(rows[0][0])

    def beliefs(state, at):
        apart = [sum(word not in (None, other) for word, other in zip(state, row, strict=True)) for row, _ in rows]
        near = [it for it, far in zip(rows, apart, strict=True) if far == min(apart)]
        total = sum(weight for _, weight in near)
        return {row[at]: round(sum(w for other, w in near if other[at] == row[at]) / total, 12) for row, _ in near}

    def subsets(chances):
        for picks in itertools.product([False, True], repeat=len(chances)):
            chance = math.prod(p if picked else 1 - p for p, picked in zip(chances.values(), picks, strict=True))
            yield list(itertools.compress(chances, picks)), chance

    def changes(state, step, probs, drawn):
        """Each set of positions that the step may fill or mask again, and its chance."""
        due = size // steps + (step < size % steps) if step + 1 < steps else len(probs)
        if policy == "ancestral":
            a, b = step / steps, (step + 1) / steps
            r = min(KNOBS["remask"], (1 - b) / a) if step else 0
            return subsets({at: r if state[at] else (b - (1 - r) * a) / (1 - a) for at in range(size)})
        if policy == "random":
            return [(it, 1 / math.comb(len(probs), due)) for it in itertools.combinations(probs, due)]
        entropy = {at: round(-sum(p * math.log(p) for p in it.values()), 9) for at, it in probs.items()}
        top = {at: sorted([0, *it.values()])[-2:] for at, it in probs.items()}
        orders = {"left_to_right": lambda at: at, "margin": lambda at: round(top[at][0] - top[at][1], 9)}
        orders |= dict.fromkeys(["entropy", "entropy_bound"], entropy.get)
        ranked = sorted(probs, key=orders.get(policy, lambda at: -probs[at][drawn[at]]))
        sure = sum(probs[at][drawn[at]] >= KNOBS["threshold"] for at in probs)
        cheap = sum(sum(map(entropy.get, ranked[:n])) <= KNOBS["entropy_bound"] for n in range(len(ranked)))
        count = {"threshold": sure or 1, "adaptive": max(sure, due), "entropy_bound": cheap}.get(policy, due)
        return [(ranked[:count], 1)]

    @cache
    def onwards(state, step):
        if step == steps if policy == "ancestral" else None not in state:
            return {" ".join(state): 1}
        probs, ends = {at: beliefs(state, at) for at in range(size) if not state[at]}, defaultdict(float)
        for words in itertools.product(*probs.values()):
            drawn = dict(zip(probs, words, strict=True))
            for changed, chance in changes(state, step, probs, drawn):
                after = tuple(drawn.get(at) if at in changed else state[at] for at in range(size))
                for text, p in onwards(after, step + 1).items() if chance > 1e-12 else ():
                    ends[text] += p * chance * math.prod(probs[at][word] for at, word in drawn.items())
        return ends

    return onwards((None,) * size, 0)


@pytest.mark.parametrize("texts", [CITIES, MEALS], ids=["cities", "meals"])
@pytest.mark.parametrize("policy", POLICIES)
def test_a_thousand_runs_agree_with_exact_enumeration(policy, texts):
    steps = 4 if policy == "ancestral" else 2
    tally, chances = (
        answer("tally", texts=texts, policy=policy, **KNOBS | {"steps": steps}),
        exact(texts, policy, steps),
    )
    counts = {it.text: it.runs for it in tally.texts if it.runs}
    assert counts.keys() <= chances.keys()
    assert chisquare([counts.get(text, 0) for text in chances], [1000 * p for p in chances.values()]).pvalue > 0.001
    assert tally.valid == sum(runs for text, runs in counts.items() if text in texts)
    assert {it.text: it.truth for it in tally.texts if it.truth} == pytest.approx(
        {text: weight / sum(texts.values()) for text, weight in texts.items()}
    )


def test_the_enumeration_gives_what_is_worked_by_hand():
    assert sum(exact(CITIES, "confidence", 1)[text] for text in CITIES) == pytest.approx(0.58)
    assert exact(CITIES, "random", 2)["New York"] == pytest.approx(0.7)
    assert exact(CITIES, "confidence", 2)["New York"] == pytest.approx(0.91)


@pytest.mark.parametrize("policy", ["confidence", "ancestral", "entropy_bound"])
def test_each_run_is_the_infill_with_its_seed(policy):
    fields = {"texts": MEALS, "policy": policy, "text": "[gap 2] tea", **KNOBS}
    tally, alone = answer("tally", times=30, seed=7, **fields), [ask("infill", seed=7 + n, **fields) for n in range(30)]
    assert {it.text: it.runs for it in tally.texts if it.runs} == Counter(it.outputs[0].text for it in alone)
    assert all(alone[it.seed - 7].outputs[0].text == it.text for it in tally.texts if it.runs)
    assert tally.passes == pytest.approx(sum(it.stats.forward_passes for it in alone) / 30)
    assert {it.text: it.truth for it in tally.texts if it.truth} == pytest.approx(
        {"we had tea": 8 / 13, "you ate tea": 5 / 13}
    )


@pytest.mark.parametrize(
    ("fields", "valid", "passes"),
    [
        ({}, 1, 16),
        ({"steps": 8, "policy": "random"}, 0.59, 8),
        ({"steps": 8}, 0.13, 8),
        ({"steps": 8, "policy": "left_to_right"}, 0.1, 8),
        ({"policy": "threshold", "threshold": 0.9}, 1, 12),
        ({"policy": "entropy_bound"}, 1, 7.7),
        ({"policy": "ancestral"}, 0.62, 15.5),
        ({"policy": "ancestral", "remask": 0.2}, 0.76, 15.5),
    ],
)
def test_sudoku_gives_the_reference_figures(fields, valid, passes):
    tally = answer("tally", texts="sudoku", temperature=1, schedule="linear", times=250, **fields)
    assert tally.valid / 250 == pytest.approx(valid, abs=3 * math.sqrt(valid * (1 - valid) / 250))
    assert tally.passes == pytest.approx(passes, abs=0.3)


def test_each_policy_is_run_at_several_speeds_and_each_point_can_be_repeated():
    trace = ask("tally", texts=MEALS, policies=list(POLICIES), times=20, temperature=1)
    assert list(dict.fromkeys(it.policy for it in trace.steps)) == list(POLICIES)
    assert [it.changes for it in trace.steps if it.policy == "random"] == [{"steps": n} for n in (1, 2, 3)]
    for point in trace.steps[::5]:
        alone = answer("tally", texts=MEALS, policy=point.policy, times=20, temperature=1, **point.changes)
        assert (alone.valid, alone.passes) == (point.valid, point.passes)
    assert len(trace.figures()["tally"].data) == len(POLICIES)


def test_a_text_is_named_only_if_chance_could_hardly_have_done_it():
    def said(new_york, wrong=0):
        texts = [TextCount("New York", new_york, 0.7, 0), TextCount("San Diego", 1000 - wrong - new_york, 0.3, 1)]
        return verdict(Tally(True, "random", {}, 1000, 1000 - wrong, 2), texts, 2)

    assert said(910).endswith("“New York” has a true probability of 70%, but came out in 91% of the 1,000 runs.")
    assert said(350, wrong=500).startswith("50% of the runs wrote an impossible text. Among the others, no text")
    named = [runs for runs in range(1001) if "came out" in said(runs)]
    assert 0 < sum(math.comb(1000, runs) * 0.7**runs * 0.3 ** (1000 - runs) for runs in named) < 0.01


@pytest.mark.parametrize(
    ("fields", "words"),
    [
        ({"model": "filler"}, "no list of true texts"),
        ({"texts": CITIES, "text": "Old [gap 1]"}, "no run could be right"),
        ({"texts": "sudoku", "times": 10_000, "policy": "ancestral", "steps": 256}, "lower times to 1,220"),
        ({"texts": CITIES, "policies": ["best"]}, "policies: policy must be one of"),
        ({"texts": CITIES, "seed": 2**63 - 1}, "lower seed"),
    ],
)
def test_a_bad_request_is_told_what_to_change(small, fields, words):
    with pytest.raises(PlaygroundError, match=words):
        ask("tally", **fields)
