import threading

import pytest
import torch
from torch.utils._python_dispatch import TorchDispatchMode

from playground.engines.running.causal import CausalEngine
from playground.engines.running.masked import MaskedEngine
from playground.engines.sharing import pieces
from playground.errors import Cancelled
from tests.engines.architectures import MASKED, assert_same, at_masks, tiny, uncached

MASK = 9
TEXT = [3 + position % 11 for position in range(120)]
CAUSAL = ["llama", "gpt2", "gemma3_text", "gpt_neox", "gemma2", "falcon"]


class Products(TorchDispatchMode):
    """Notes how many rows each linear layer and each attention works on, as torch's own kernels are told it."""

    def __init__(self, then=lambda: None):
        super().__init__()
        self.rows, self._then = [], then

    def __torch_dispatch__(self, func, types, args=(), kwargs=None):
        if any(name in func.__name__ for name in ("linear", "addmm", "scaled_dot_product")):
            self.rows.append(args["addmm" in func.__name__].shape[-2])
            self._then()
        return func(*args, **kwargs or {})


@pytest.fixture(autouse=True)
def smallest_pieces(monkeypatch):
    monkeypatch.setattr(pieces, "PIECE_PRODUCTS", 1)


def found_and_expected(family, dtype=torch.float32):
    model, oracle = tiny(family).to(dtype), tiny(family).to(dtype)
    if family in MASKED:
        return MaskedEngine(model, MASK).logits(TEXT), at_masks(oracle, TEXT, MASK).float()
    return CausalEngine(model).logits([TEXT], [70]), uncached(oracle, [TEXT], [70])


@pytest.mark.parametrize("family", [*CAUSAL, *MASKED])
def test_a_pass_in_pieces_gives_the_stock_models_logits(family):
    assert_same(*found_and_expected(family))


@pytest.mark.parametrize("dtype", [torch.float16, torch.bfloat16])
@pytest.mark.parametrize("family", ["llama", "gpt2", "modernbert"])
def test_in_half_precision_they_differ_only_by_rounding(family, dtype):
    found, expected = found_and_expected(family, dtype)
    assert (found - expected).abs().max() <= 8 * torch.finfo(dtype).eps * expected.abs().max()


@pytest.mark.parametrize("family", ["llama", "gpt2", "gpt_neox", "modernbert"])
def test_other_models_are_offered_the_cores_after_every_few_tokens_of_every_layer(family, monkeypatch):
    model, between_offers = tiny(family).half(), []
    engine = MaskedEngine(model, MASK) if family in MASKED else CausalEngine(model)

    def offer():
        between_offers.append(sum(products.rows))
        products.rows.clear()

    monkeypatch.setattr(pieces, "share_cores", offer)
    with Products() as products:
        engine.logits(TEXT if family in MASKED else [TEXT])
    assert max(between_offers) == 32


def test_stop_is_heard_in_the_middle_of_a_layer():
    engine, stop = MaskedEngine(tiny("modernbert").half(), MASK), threading.Event()
    with engine.admit(0, stop) as view, Products(then=stop.set) as products, pytest.raises(Cancelled):
        view.logits(TEXT)
    assert products.rows == [32]
