"""What the host asks of a card in one step, counted on a stand-in."""

import pytest
import torch

from benchmarks.gpu.counts import count_step
from benchmarks.gpu.setup import TINY
from benchmarks.gpu.stand_in import DEVICE, StandInCard
from playground.kernels.graphs import Graphs
from tests.backends import needs
from tests.engines.architectures import PAGED

pytestmark = needs("triton")


@pytest.fixture(autouse=True)
def no_interpreter(monkeypatch):
    """The interpreter would run the kernels, and the stand-in has no numbers to give it."""
    from triton import JITFunction
    from triton.runtime.interpreter import InterpretedFunction

    monkeypatch.setattr(InterpretedFunction, "run", lambda *args, **options: JITFunction.run(*args, **options))


@pytest.mark.parametrize("visitors", [1, 12])
def test_a_step_is_two_uploads_one_wait_and_no_sort_however_many_visitors(visitors):
    counts = count_step(visitors, fast=True, sizes=TINY)
    assert (counts["uploads"], counts["waits"], counts["sorts"]) == (2, 1, 0)
    assert counts["operations"] == 4 + visitors  # two replays, two copies, and each visitor's row for the cache


def test_the_plain_path_waits_for_each_visitor_and_launches_for_each_layer():
    counts = count_step(3, fast=False, sizes=TINY)
    assert counts["waits"] == 3
    assert counts["operations"] > 2 * 50


def test_a_layer_of_llamas_kind_is_ten_launches():
    two, three = (count_step(1, fast=True, sizes=TINY | {"num_hidden_layers": layers}) for layers in (2, 3))
    assert three["in graphs"] - two["in graphs"] == 10


@pytest.mark.parametrize("family", PAGED)
def test_every_familys_step_could_be_recorded(family):
    sizes = {
        "hidden_size": 64,
        "num_hidden_layers": 2,
        "num_attention_heads": 4,
        "vocab_size": 101,
        "pad_token_id": None,
    }
    assert count_step(1, fast=True, family=family, sizes=sizes | PAGED[family])["operations"] == 5


@pytest.mark.parametrize("work", [lambda x: x.tolist(), lambda x: x + torch.ones(2).to(DEVICE), lambda x: bool(x[0])])
def test_the_stand_in_refuses_to_record_a_copy(work):
    card, x = StandInCard(), torch.empty(2, device=DEVICE)
    with card.running_graphs_and_kernels(), card.watching(), pytest.raises(RuntimeError, match="could not record"):
        Graphs(DEVICE).record(lambda: work(x))
