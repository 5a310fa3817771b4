import math
import random

import pytest
import torch
import transformers

from playground.decoding.stages.dry import Dry
from playground.decoding.stages.epsilon import Epsilon, Eta
from playground.decoding.stages.logit_bias import LogitBias
from playground.decoding.stages.min_p import MinP
from playground.decoding.stages.no_repeat_ngram import NoRepeatNgram
from playground.decoding.stages.penalties import Penalties
from playground.decoding.stages.stage import History
from playground.decoding.stages.temperature import Greedy, Temperature
from playground.decoding.stages.top_k import TopK
from playground.decoding.stages.top_n_sigma import TopNSigma
from playground.decoding.stages.top_p import TopP
from playground.decoding.stages.typical_p import TypicalP
from playground.decoding.stages.xtc import Xtc
from tests import definitions as plain
from tests.fakes import noise

VOCAB, ROWS = 40, 30


def batch(grain=0.0, holes=False):
    dice = random.Random(1)
    rows = [noise(VOCAB, row, grain=grain) for row in range(ROWS)]
    if holes:
        rows = [[row[0], *(x if dice.random() < 0.6 else -math.inf for x in row[1:])] for row in rows]
    return torch.tensor(rows), [[dice.randrange(3) for _ in range(14)] for _ in rows]


def each(stage, logits, histories=None):
    return stage(logits, histories or [History([])] * len(logits))


DEFINED = [
    (LogitBias({3: 2.5, 0: -100}), lambda x, seen: plain.logit_bias(x, {3: 2.5, 0: -100})),
    (Penalties(1.3), lambda x, seen: plain.penalties(x, seen, 1.3)),
    (Penalties(0.8, 0.4, -0.7, stop_ids=frozenset({1})), lambda x, seen: plain.penalties(x, seen, 0.8, 0.4, -0.7, [1])),
    (Penalties(1.3, 0.2, penalty_scope="output"), lambda x, seen: plain.penalties(x, seen[11:], 1.3, 0.2)),
    (Dry(0.8, 1.75, 2), lambda x, seen: plain.dry(x, seen, 0.8, 1.75, 2)),
    (Dry(1, 1.1, 1, penalty_scope="output"), lambda x, seen: plain.dry(x, seen[11:], 1, 1.1, 1)),
    *((NoRepeatNgram(n), lambda x, seen, n=n: plain.no_repeat_ngram(x, seen, n)) for n in (1, 2, 3, 20)),
    (NoRepeatNgram(2, penalty_scope="output"), lambda x, seen: plain.no_repeat_ngram(x, seen[11:], 2)),
    (Temperature(0.3), lambda x, seen: plain.temperature(x, 0.3)),
    (Greedy(), lambda x, seen: plain.temperature(x, 0)),
    *((TopNSigma(n), lambda x, seen, n=n: plain.top_n_sigma(x, n)) for n in (0.5, 2)),
    *((TopK(k), lambda x, seen, k=k: plain.top_k(x, k)) for k in (1, 7, 1000)),
    *((TypicalP(p), lambda x, seen, p=p: plain.typical_p(x, p)) for p in (0, 0.3, 0.9)),
    *((MinP(p), lambda x, seen, p=p: plain.min_p(x, p)) for p in (0.05, 1)),
    *((TopP(p), lambda x, seen, p=p: plain.top_p(x, p)) for p in (0, 0.5, 0.95)),
    *((Xtc(1, t), lambda x, seen, t=t: plain.xtc(x, t)) for t in (0, 0.05, 0.2)),
]


@pytest.mark.parametrize(("stage", "definition"), DEFINED, ids=[stage.name for stage, _ in DEFINED])
@pytest.mark.parametrize("shape", [{}, {"grain": 1.0}, {"holes": True}], ids=["smooth", "ties", "holes"])
def test_a_stage_follows_its_definition(stage, definition, shape):
    logits, texts = batch(**shape)
    given = logits.clone()
    found = each(stage, logits, [History(ids, 11) for ids in texts])
    torch.testing.assert_close(found, torch.tensor(list(map(definition, given.tolist(), texts))))
    assert torch.equal(logits, given)
    if stage.filters:
        assert torch.equal(found[found.isfinite()], given[found.isfinite()])


@pytest.mark.parametrize(
    ("stage", "processor"),
    [
        (LogitBias({3: 2.5}), transformers.SequenceBiasLogitsProcessor({(3,): 2.5})),
        (Penalties(1.3), transformers.RepetitionPenaltyLogitsProcessor(1.3)),
        *((NoRepeatNgram(n), transformers.NoRepeatNGramLogitsProcessor(n)) for n in (1, 2, 4)),
        (Temperature(0.7), transformers.TemperatureLogitsWarper(0.7)),
        (TopK(5), transformers.TopKLogitsWarper(5)),
        (TypicalP(0.6), transformers.TypicalLogitsWarper(0.6)),
        (MinP(0.1), transformers.MinPLogitsWarper(0.1)),
        (TopP(0.8), transformers.TopPLogitsWarper(0.8)),
        *((Epsilon(line), transformers.EpsilonLogitsWarper(line)) for line in (0.001, 0.03, 0.99)),
        *((Eta(line), transformers.EtaLogitsWarper(line)) for line in (0.001, 0.1, 0.99)),
    ],
    ids=lambda value: type(value).__name__,
)
def test_a_stage_equals_its_processor_in_transformers(stage, processor):
    logits, texts = batch()
    found = each(stage, logits, [History(ids) for ids in texts])
    torch.testing.assert_close(found, processor(torch.tensor(texts), logits.clone()))


@pytest.mark.parametrize(
    ("stage", "probs", "kept"),
    [
        (TopP(0.7), [0.1, 0.2, 0.3, 0.4], [2, 3]),
        (TopP(0.7000009), [0.1, 0.2, 0.3, 0.4], [2, 3]),
        (TopP(0.700002), [0.1, 0.2, 0.3, 0.4], [1, 2, 3]),
        (TopP(0.5), [0.2, 0.4, 0.2, 0.2], [0, 1, 2, 3]),
        (MinP(0.25), [0.1, 0.2, 0.3, 0.4], [0, 1, 2, 3]),
        (MinP(0.75), [0.1, 0.2, 0.3, 0.4], [2, 3]),
        (Greedy(), [0.2, 0.4, 0.4], [1]),
        (TypicalP(0.5), [0.97, 0.01, 0.01, 0.01], [0]),
        (TopNSigma(1), [0.25] * 4, [0, 1, 2, 3]),
        (Xtc(1, 0.2), [0.1, 0.2, 0.3, 0.4], [0, 1]),
        (Xtc(1, 0.39), [0.1, 0.2, 0.3, 0.4], [0, 1, 2, 3]),
    ],
    ids=lambda value: getattr(value, "name", None),
)
def test_a_token_on_the_cut_line_stays(stage, probs, kept):
    after = each(stage, torch.tensor([probs], dtype=torch.float64).log().float())
    assert after[0].isfinite().nonzero()[:, 0].tolist() == kept


@pytest.mark.parametrize("temperature", [0.01, 100, 1e6])
def test_top_n_sigma_keeps_the_same_tokens_at_any_temperature(temperature):
    logits, _ = batch()
    assert torch.equal(each(TopNSigma(1), logits / temperature).isfinite(), each(TopNSigma(1), logits).isfinite())


def test_xtc_fires_as_often_as_it_is_told_to():
    logits = torch.tensor([[0.6, 0.4]]).log().expand(2000, -1)
    after = each(Xtc(0.3, 0.1), logits, [History([], seed=seed) for seed in range(2000)])
    assert after[:, 0].isinf().float().mean() == pytest.approx(0.3, abs=0.03)


def test_dry_stays_finite_on_a_very_long_repeat():
    after = each(Dry(100, 100, 1), torch.zeros(1, 2), [History([0] * 500)])
    assert after.isfinite().all()
    assert after.softmax(-1).tolist() == [[0, 1]]
