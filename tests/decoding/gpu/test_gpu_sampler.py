"""Shared GPU steps against each run's own sampler on a CPU, which test_sampler.py checks against the definitions."""

import logging
import math
import random
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from dataclasses import asdict
from unittest.mock import MagicMock, Mock

import pytest
import torch

from playground.decoding.gpu.sampler import GpuSampler, on_device, tried_steps
from playground.decoding.gpu.step import Row
from playground.decoding.gpu.steps import Steps
from playground.decoding.sampler import Sampler
from playground.decoding.stages.dry import Dry
from playground.decoding.stages.epsilon import Epsilon, Eta
from playground.decoding.stages.logit_bias import LogitBias
from playground.decoding.stages.min_p import MinP
from playground.decoding.stages.no_repeat_ngram import NoRepeatNgram
from playground.decoding.stages.penalties import Penalties
from playground.decoding.stages.stage import History, Stage
from playground.decoding.stages.temperature import Greedy, Temperature
from playground.decoding.stages.top_k import TopK
from playground.decoding.stages.top_n_sigma import TopNSigma
from playground.decoding.stages.top_p import TopP
from playground.decoding.stages.typical_p import TypicalP
from playground.decoding.stages.xtc import Xtc
from playground.engines.engine import TextEngine
from playground.engines.sharing.batcher import Batcher
from playground.errors import PlaygroundError
from playground.kernels.graphs import Graphs
from tests.backends import DEVICES, interpreted, on_gpu


class Noise(TextEngine):
    """Logits that depend on the text alone. Every other text has wide ties, as half precision gives, and gaps."""

    context_length = 10_000

    def __init__(self, vocab_size, device="cpu"):
        self.vocab_size, self.device = vocab_size, device

    def row(self, ids):
        row = torch.randn(self.vocab_size, generator=torch.Generator().manual_seed(sum(ids))) * 3
        return row.mul(4).round().div(4).masked_fill(row < -4, -math.inf) if len(ids) % 2 else row

    def logits(self, sequences, last=None, visitors=None):
        return torch.stack([self.row(ids) for ids in sequences]).to(self.device)


def visitor(seed, shuffles=0.2):
    """Random stages, stop tokens, texts, and perhaps a forced token."""
    dice = random.Random(seed)
    every = [
        LogitBias({dice.randrange(9): dice.uniform(-5, 9) for _ in range(3)}),
        Penalties(dice.choice([1, 0.5, 1.25]), dice.choice([0, 0.25]), dice.choice([0, -0.5]), stop_ids=frozenset({1})),
        Dry(0.8, 1.75, 1),
        NoRepeatNgram(dice.randint(1, 3)),
        dice.choice([Temperature(0.5), Temperature(2), Temperature(0.25), Greedy()]),
        TopNSigma(dice.uniform(0.5, 3)),
        TopK(dice.choice([1, 5, 40, 10**6])),
        TypicalP(dice.random()),
        MinP(dice.uniform(0.001, 0.5)),
        TopP(dice.choice([0, dice.random()])),
        Epsilon(dice.uniform(0.001, 0.1)),
        Eta(dice.uniform(0.001, 0.1)),
        Xtc(0.5, dice.uniform(0.01, 0.3)),
    ]
    stages = [stage for stage in every if dice.random() < 0.35]
    if dice.random() < shuffles:
        dice.shuffle(stages)
    texts = [dice.choices(range(9), k=dice.randint(3, 30)) for _ in range(dice.randint(1, 3))]
    histories = [History(ids, 2, seed, sequence) for sequence, ids in enumerate(texts)]
    return stages, frozenset(dice.sample(range(9), dice.randint(0, 6))), histories, dice.choice([None, None, 4])


def assert_alike(found, expected):
    if isinstance(expected, dict):
        assert found.keys() == expected.keys()
        found, expected = list(found.values()), list(expected.values())
    if isinstance(expected, list):
        for pair in zip(found, expected, strict=True):
            assert_alike(*pair)
    else:
        assert found == (pytest.approx(expected, rel=1e-4, abs=2e-6) if isinstance(expected, float) else expected)


def comparable(choice):
    """Which of the tokens that tie for tenth place leads is not fixed, and a sentence may round either way."""
    record = asdict(choice)
    record["leaders"] = [[leader.logit for leader in choice.leaders[:10]], choice.leaders[0].p]
    for row in record["funnel"]:
        row["reason"] = "".join(letter for letter in row["reason"] if letter.isalpha())
    on_a_grid = all(leader.logit % 0.25 == 0 for leader in choice.leaders)
    return (
        record | dict.fromkeys(["tail", "final_tail"]) if on_a_grid else asdict(choice) | {"funnel": record["funnel"]}
    )


def check_a_class(seeds, vocab, device):
    """All of them ask at once, through a batcher."""
    steps, arrived = Steps(torch.device(device)), threading.Barrier(len(seeds))

    def ask(seed):
        stages, stops, histories, forced = visitor(seed)
        arrived.wait(60)
        return GpuSampler(Sampler(stages, str, stops), steps).choose_next(batcher, histories, forced)

    with closing(Batcher(Noise(vocab, device))) as batcher, ThreadPoolExecutor(len(seeds)) as threads:
        answers = list(threads.map(ask, seeds))
    for seed, found in zip(seeds, answers, strict=True):
        stages, stops, histories, forced = visitor(seed)
        expected = Sampler(stages, str, stops).choose_next(Noise(vocab), histories, forced)
        assert_alike(list(map(comparable, found)), list(map(comparable, expected)))


@pytest.mark.parametrize("device", DEVICES)
@pytest.mark.parametrize("vocab", [9, 300, 9000])
def test_every_visitor_gets_the_record_of_a_run_by_itself(vocab, device):
    check_a_class(range(vocab, vocab + 40), vocab, device)


@interpreted
def test_so_it_is_on_tritons_kernels(monkeypatch):
    monkeypatch.setenv("PLAYGROUND_KERNELS", "triton")
    steps = Steps(torch.device("cpu"))
    for seed in range(6):
        stages, stops, histories, forced = visitor(seed)
        found = GpuSampler(Sampler(stages, str, stops), steps).choose_next(Noise(5000), histories[:1], forced)
        with monkeypatch.context() as plain:
            plain.setenv("PLAYGROUND_KERNELS", "torch")
            expected = Sampler(stages, str, stops).choose_next(Noise(5000), histories[:1], forced)
        assert_alike(list(map(comparable, found)), list(map(comparable, expected)))


@pytest.mark.parametrize("device", DEVICES)
def test_a_long_text_outgrows_the_room_for_penalties_and_gets_a_larger_step(device):
    stages, histories = [Penalties(2, 1)], [History(list(range(1, 3001)))]
    found = GpuSampler(Sampler(stages, str), Steps(torch.device(device))).choose_next(Noise(4000, device), histories, 7)
    assert_alike(comparable(found[0]), comparable(Sampler(stages, str).choose_next(Noise(4000), histories, 7)[0]))


@pytest.mark.parametrize("device", DEVICES)
@pytest.mark.parametrize("value", [math.nan, math.inf])
def test_broken_logits_fail_their_own_run_and_no_later_one(value, device):
    class Broken(Noise):
        def row(self, ids):
            return super().row(ids).index_fill(0, torch.tensor([7]), value)

    stages = [Penalties(1.2), Temperature(0.5), TopK(5), TypicalP(0.9), TopP(0.9), Xtc(1, 0.1)]
    batched = GpuSampler(Sampler(stages, str), Steps(torch.device(device)))
    with pytest.raises(PlaygroundError, match="not numbers"):
        batched.choose_next(Broken(9000, device), [History([1, 2])] * 4, None)
    found = batched.choose_next(Noise(9000, device), [History([1, 2])] * 3, None)
    assert found[0].token.id == Sampler(stages, str).choose_next(Noise(9000), [History([1, 2])], None)[0].token.id


def test_right_steps_pass_the_trial():
    tried_steps.cache_clear()
    assert tried_steps("cpu") is not None


@pytest.mark.parametrize(
    "kind",
    [
        LogitBias,
        Penalties,
        Dry,
        NoRepeatNgram,
        Temperature,
        Greedy,
        TopNSigma,
        TopK,
        TypicalP,
        MinP,
        TopP,
        Epsilon,
        Eta,
        Xtc,
    ],
)
def test_any_stage_that_goes_wrong_when_shared_fails_the_trial_with_one_warning(monkeypatch, caplog, kind):
    def with_it_off(stages, *rest, of=Row.of):
        return of([it for it in stages if type(it) is not kind], *rest)._replace(chain=tuple(map(type, stages)))

    monkeypatch.setattr(Row, "of", with_it_off)
    tried_steps.cache_clear()
    with caplog.at_level(logging.WARNING):
        assert [tried_steps("cpu") for _ in range(2)] == [None, None]
    tried_steps.cache_clear()
    assert [record.message.endswith(f"differ under {kind.label}") for record in caplog.records] == [True]


@pytest.mark.parametrize("failing", ["capture_begin", "capture_end"])
def test_a_graph_that_fails_to_record_in_a_run_costs_one_warning_and_no_run(monkeypatch, caplog, failing):
    graph = Mock(**{f"{failing}.side_effect": RuntimeError("operation not permitted when stream is capturing")})
    for name in ("Stream", "graph_pool_handle", "current_stream", "stream"):
        monkeypatch.setattr(torch.cuda, name, MagicMock())
    monkeypatch.setattr(torch.cuda, "CUDAGraph", lambda: graph)
    monkeypatch.setattr("playground.decoding.gpu.steps.Graphs", lambda _: Graphs(torch.device("cuda")))
    check_a_class(range(8), 300, "cpu")
    assert ["could not be recorded" in record.message for record in caplog.records] == [True]


@on_gpu
def test_a_gpu_shares_its_steps_unless_a_stage_needs_the_host_or_the_host_says_no(monkeypatch):
    class Own(Stage):
        __call__ = reason = None

    cuda = torch.device("cuda")
    assert isinstance(on_device(Sampler([TopP(0.5)], str), cuda), GpuSampler)
    assert not isinstance(on_device(Sampler([Own()], str), cuda), GpuSampler)
    monkeypatch.setenv("PLAYGROUND_FAST_PATH", "off")
    assert not isinstance(on_device(Sampler([TopP(0.5)], str), cuda), GpuSampler)
