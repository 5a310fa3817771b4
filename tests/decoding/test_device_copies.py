"""A copy to the host makes a GPU wait. Meta tensors stand in for one: they hold nothing, so an unseen read raises."""

import math

import pytest
import torch
from torch import Tensor
from torch.overrides import TorchFunctionMode

from playground.decoding.sampler import Sampler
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
from playground.errors import PlaygroundError

BY_ID = [LogitBias({3: 1.0}), Penalties(1.2, 0.1, 0.1), Dry(0.8, 1.75, 2), NoRepeatNgram(2)]
FILTERS = [
    Temperature(0.8),
    TopNSigma(2),
    TopK(40),
    TypicalP(0.9),
    MinP(0.05),
    TopP(0.9),
    Epsilon(0.01),
    Eta(0.01),
    Xtc(1, 0.1),
]


class CountCopies(TorchFunctionMode):
    copies = 0

    def __torch_function__(self, function, types, args=(), kwargs=None):
        if function in (Tensor.tolist, Tensor.item, Tensor.cpu) and args[0].is_meta:
            self.copies += 1
            args = (torch.ones_like(args[0], device="cpu"),)
        return function(*args, **kwargs or {})


@pytest.mark.parametrize("stages", [[], [Greedy()], BY_ID + FILTERS, FILTERS[::-1] + BY_ID])
@pytest.mark.parametrize("forced", [None, [7, None, 9]])
def test_a_step_copies_from_the_device_once(stages, forced):
    histories = [History([1, 2, 3, 1, 2], 2, sequence=sequence) for sequence in range(3)]
    with CountCopies() as counter:
        choices = Sampler(stages, str, frozenset({1})).choose(torch.empty(3, 151_936, device="meta"), histories, forced)
    assert (len(choices), counter.copies) == (3, 1)


@pytest.mark.parametrize("read", [bool, float, Tensor.nonzero, lambda tensor: tensor.to("cpu")])
def test_a_read_that_is_not_counted_raises(read):
    with CountCopies(), pytest.raises((RuntimeError, NotImplementedError)):
        read(torch.empty(1, device="meta"))


@pytest.mark.parametrize("value", [math.nan, math.inf])
@pytest.mark.parametrize("vocab", [50, 50_257])
@pytest.mark.parametrize("stages", [[], [Greedy()], [TopP(0.9)], BY_ID + FILTERS])
def test_broken_logits_are_noticed(value, vocab, stages):
    logits = torch.zeros(1, vocab).index_fill(1, torch.tensor([7]), value)
    with pytest.raises(PlaygroundError, match="not numbers"):
        Sampler(stages, str).choose(logits, [History([1, 2])])
