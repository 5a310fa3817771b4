"""The loop against the law that it must follow, worked out with plain dicts."""

import random
from collections import Counter

import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from playground.decoding.speculate import loop
from playground.decoding.speculate.drafters import LookupDrafter, ModelDrafter, what_followed
from playground.decoding.speculate.sampling import Sampling
from playground.decoding.stages.registry import stages_of
from playground.decoding.stages.stage import History
from playground.decoding.stages.temperature import Temperature
from playground.engines.running.table import TableModel
from playground.runs.kinds.speculate.request import LONGEST_DRAFT
from playground.runs.requests import Knobs
from tests import definitions
from tests.traces import seeded

WORDS = ("a", "b", "<end>")


def random_rows(rng):
    """After each word, sampling in which some tokens may have no chance at all."""
    weights = {word: [rng.choice([0, 1, 2, 5]), rng.choice([1, 3]), rng.choice([0, 1])] for word in WORDS[:2]}
    return {word: {it: f"{w}/{sum(row)}" for it, w in zip(WORDS, row, strict=True)} for word, row in weights.items()}


def written(rows):
    return "\n".join(f"{word}: " + ", ".join(map(" ".join, row.items())) for word, row in rows.items())


def law(rows, last, length, temperature):
    """The probability of every text, by the chain rule."""
    if not length or last == "<end>":
        return {(): 1.0}
    weights = {word: int(share.partition("/")[0]) ** (1 / temperature) for word, share in rows[last].items()}
    return {
        (word, *rest): weight / sum(weights.values()) * chance
        for word, weight in weights.items()
        if weight
        for rest, chance in law(rows, word, length - 1, temperature).items()
    }


class Paths:
    """Stands in for all the dice. A run is repeated once for each way in which its draws and tests can fall."""

    def __init__(self, run):
        self.totals, self._waiting = Counter(), [()]
        self._run = run

    def walk(self):
        while self._waiting:
            self._plan, self._taken, self._chance = self._waiting.pop(), (), 1.0
            result = self._run()
            self.totals[result] += self._chance
        return self.totals

    def choose(self, chances):
        possible = [at for at, chance in enumerate(chances) if chance > 0]
        if len(self._taken) < len(self._plan):
            choice = self._plan[len(self._taken)]
        else:
            choice = possible[0]
            self._waiting += [(*self._taken, other) for other in possible[1:]]
        self._taken += (choice,)
        self._chance *= chances[choice]
        return choice

    def __lt__(self, threshold):
        """As a dart: it falls under a threshold with that probability."""
        return self.choose([min(threshold, 1), 1 - min(threshold, 1)]) == 0


def every_text(monkeypatch, target, draft, prompt, length, draft_tokens, temperature=1):
    def run():
        rounds = loop.speculate(target, drafter, sampling, History(ids, len(ids)), length, draft_tokens)
        return tuple(target.label(it.token).strip() for _, decisions in rounds for it in decisions)

    ids, paths = target.encode_prompt(prompt), Paths(run)
    sampling = Sampling([Temperature(temperature)], frozenset({target.end_id}))
    monkeypatch.setattr(sampling, "draw", lambda probs, dart: paths.choose(probs.tolist()))
    monkeypatch.setattr(loop, "dart", lambda *keys: paths)
    drafter = ModelDrafter(draft, sampling) if draft else LookupDrafter(target.vocab_size, sampling.stop_ids)
    return dict(paths.walk())


@pytest.mark.parametrize("draft_tokens", [1, 2, 3])
@pytest.mark.parametrize("by_lookup", [False, True], ids=["model", "lookup"])
@pytest.mark.parametrize(("seed", "temperature"), [(0, 1), (1, 0.5), (2, 1), (3, 2)])
def test_every_text_has_exactly_the_targets_probability(seed, temperature, by_lookup, draft_tokens, monkeypatch):
    rng = random.Random(seed)
    rows = random_rows(rng)
    target = TableModel(written(rows))
    draft = None if by_lookup else TableModel(written(random_rows(rng)), like=target)
    found = every_text(monkeypatch, target, draft, "a b b a a b", 4, draft_tokens, temperature)
    assert found == pytest.approx(law(rows, "b", 4, temperature), abs=1e-6)


@pytest.mark.parametrize("draft_tokens", range(1, LONGEST_DRAFT + 1))
def test_it_is_exact_for_every_length_of_draft(draft_tokens, monkeypatch):
    """The text goes on or ends, so there are few enough texts to list. A refused end starts another round."""
    rows = {"a": {"a": "9/10", "<end>": "1/10"}}
    target = TableModel(written(rows))
    draft = TableModel(f"a: a 1\n<start> {'a ' * (draft_tokens // 2 + 1)}: a 0.5, <end> 0.5", like=target)
    found = every_text(monkeypatch, target, draft, "a", draft_tokens + 2, draft_tokens)
    assert found == pytest.approx(law(rows, "a", draft_tokens + 2, 1), abs=1e-6)


def test_the_enumeration_notices_a_replacement_that_is_drawn_from_p(monkeypatch):
    rows = {"a": {"a": "1/2", "b": "1/2"}, "b": {"a": "1/2", "b": "1/2"}}
    target = TableModel(written(rows))
    monkeypatch.setattr(loop, "residual", lambda p, q: p)
    found = every_text(monkeypatch, target, TableModel("a: a 0.9, b 0.1", like=target), "a", 2, 1)
    assert found["a", "a"] + found["a", "b"] == pytest.approx(0.5 + 0.4 * 0.5)


@seeded
@given(st.lists(st.integers(0, 3), min_size=1, max_size=10), st.integers(0, 4))
def test_lookup_copies_what_followed_the_leftmost_copy(ids, length):
    text, expected = "".join(map(str, ids)), ""
    for ending in (text[-1:], text[-2:]):
        if (at := text[:-1].find(ending)) >= 0:
            expected = text[at + len(ending) :][:length]
    assert "".join(map(str, what_followed(ids, length))) == expected


@pytest.mark.parametrize(
    "knobs",
    [
        {"preset": "raw"},
        {"preset": "greedy"},
        {"preset": "balanced"},
        {"preset": "raw", "top_p": 0.8, "temperature": 1.3, "no_repeat_ngram_size": 1},
        {"preset": "raw", "top_k": 3, "order": ["top_k", "temperature"], "temperature": 2},
    ],
)
def test_the_probabilities_and_draws_follow_the_definitions(knobs):
    sampling = Sampling(stages_of(Knobs(**knobs), stop_ids=frozenset(), context_length=64))
    for row in 3 * torch.randn(2, 5000, generator=torch.Generator().manual_seed(0)):
        history = History([int(row.argmax()), 7], 1)
        probs = sampling.probs(row, history)
        chain = definitions.chain(Knobs(**knobs), row.tolist(), history.ids, 1)
        expected = definitions.softmax(chain[-1][1] if chain else row.tolist())
        assert probs.tolist() == pytest.approx(expected, abs=1e-6, rel=1e-4)
        for dart in (0.0, 0.3, 0.9):
            assert sampling.draw(probs, dart) == definitions.draw(expected, dart)
