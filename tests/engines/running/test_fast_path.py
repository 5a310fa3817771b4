import itertools
import os
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
import torch
from torch import nn

from playground.engines.running import fast_path
from playground.engines.running.causal import CausalEngine
from playground.engines.running.fast_path import fused, kernels, linear
from playground.engines.running.masked import MaskedEngine
from playground.engines.sharing import cores, lanes
from playground.engines.sharing.cores import forward_pass
from playground.errors import Cancelled
from tests.engines.architectures import assert_same, at_masks, random_calls, tiny, uncached

WIDE = {"hidden_size": 128}  # heads of 32, the widest panel
GATED = WIDE | {"head_dim": 32}
FUSED = {"gpt2": WIDE, "llama": GATED, "mistral": GATED, "qwen2": GATED, "qwen3": GATED}


def rig_trial(monkeypatch, seconds):
    """Tiny models enter the trial, and its clock reads `seconds`, so that no test depends on the machine's load."""
    timed = fast_path._timed
    monkeypatch.setattr(fast_path, "SMALLEST_MODEL", 0)
    monkeypatch.setattr(fast_path, "_timed", lambda *arguments: (timed(*arguments)[0], next(seconds)))


@pytest.fixture(autouse=True)
def two_cores(monkeypatch):
    """The kernels divide their work among threads, even where the test run keeps torch to one."""
    monkeypatch.setattr(cores, "_core_count", 2)


@pytest.fixture
def winning(monkeypatch):
    rig_trial(monkeypatch, itertools.count(0, -1))


def is_packed(model) -> bool:
    return any(isinstance(layer, linear.PackedLinear) for layer in model.modules())


def is_fused(model, engine, argument) -> bool:
    """Whether the engine answers without running transformers' own forward pass."""
    passes = []
    with model.register_forward_hook(lambda *_: passes.append(1)):
        engine.logits(argument)
    return not passes


@pytest.mark.parametrize("stored_as", [torch.float32, torch.bfloat16])
@pytest.mark.parametrize(("inputs", "outputs", "bias"), [(1, 1, True), (37, 101, True), (64, 256, False)])
def test_a_packed_layer_equals_float64_arithmetic_at_every_height(stored_as, inputs, outputs, bias):
    torch.manual_seed(0)
    model = nn.Sequential(nn.Linear(inputs, outputs, bias)).to(stored_as).float().requires_grad_(False)
    weight, offset = model[0].weight.double(), model[0].bias.double() if bias else 0
    linear.pack(model)
    assert model[0].halved == (stored_as == torch.bfloat16)
    assert torch.equal(model[0].weight.double(), weight)
    for rows in [*range(27), 97, 250]:
        x = torch.randn(1, rows, inputs)
        with forward_pass(x.device):
            torch.testing.assert_close(model(x), (x.double() @ weight.T + offset).float())


@pytest.mark.parametrize("family", FUSED)
def test_fused_layers_equal_the_stock_model(family, winning):
    engine, oracle = CausalEngine(model := tiny(family, **FUSED[family])), tiny(family, **FUSED[family])
    assert is_fused(model, engine, [[3, 4]])
    assert isinstance(model.get_input_embeddings(), linear.TiedEmbedding) == model.config.tie_word_embeddings
    for sequences, last in [*random_calls(8), ([[5, 6, 7] * 70], [3])]:
        assert_same(engine.logits(sequences, last), uncached(oracle, sequences, last))
        engine.claim_memory()


@pytest.mark.parametrize("family", ["gemma3_text", "gemma4_text", "llama"])
def test_other_models_get_packed_linear_layers(family, winning):
    engine, oracle = CausalEngine(model := tiny(family, head_dim=12)), tiny(family, head_dim=12)
    assert is_packed(model)
    assert not is_fused(model, engine, [[3, 4]])
    for sequences, last in random_calls(4):
        assert_same(engine.logits(sequences, last), uncached(oracle, sequences, last))


@pytest.mark.parametrize("family", ["modernbert", "roberta", "bert"])
def test_masked_models_equal_the_stock_ones(family, winning):
    engine, oracle = MaskedEngine(model := tiny(family, **WIDE), 9), tiny(family, **WIDE)
    assert is_packed(model)
    assert is_fused(model, engine, [3, 9]) == (family == "modernbert")
    for length in (128, 1, 7, 30):
        ids = [3 + position % 11 for position in range(length)]
        assert_same(engine.logits(ids), at_masks(oracle, ids, 9))


def test_a_long_masked_pass_makes_way_for_a_short_one_and_can_be_cancelled(winning, monkeypatch):
    def pause():
        if not short:  # the long pass has the cores
            short.append(threads.submit(engine.logits, ids[:10]))
        if stop_at_pause:
            stop.set()
        while not short[0].done():
            cores.share_cores()

    options = WIDE | {"max_position_embeddings": 512}
    engine, oracle = MaskedEngine(tiny("modernbert", **options), 9), tiny("modernbert", **options)
    ids, stop, short = [3 + position % 11 for position in range(300)], threading.Event(), []
    monkeypatch.setattr(lanes, "share_cores", pause)
    with ThreadPoolExecutor(1) as threads, engine.admit(0, stop) as model:
        stop_at_pause = False
        assert_same(model.logits(ids), at_masks(oracle, ids, 9))
        assert_same(short[0].result(), at_masks(oracle, ids[:10], 9))
        stop_at_pause = True
        with pytest.raises(Cancelled):
            model.logits(ids)
    assert_same(engine.logits(ids), at_masks(oracle, ids, 9))


def test_a_long_masked_text_is_done_in_small_pieces_and_reports_them(winning, monkeypatch):
    options = WIDE | {"max_position_embeddings": 512}
    engine, ids = MaskedEngine(tiny("modernbert", **options), 9), [3 + position % 11 for position in range(500)]
    run, heights, told = kernels.run, [], []
    monkeypatch.setattr(kernels, "run", lambda steps, x, *rest: (heights.append(len(x)), run(steps, x, *rest)))
    monkeypatch.setattr(lanes, "_QUIET_SECONDS", 0)
    with engine.admit(0, threading.Event(), lambda *report: told.append(report)) as model:
        in_pieces = model.logits(ids)
    assert max(heights) <= fused.PIECE_ROWS
    *reading, over = told
    shares = [share for _, share in reading]
    assert (over, "500 tokens" in reading[0][0], shares) == (("", None), True, sorted(set(shares)))
    monkeypatch.setattr(fused, "PIECE_ROWS", 512)
    monkeypatch.setattr(kernels, "run", run)
    assert torch.equal(engine.logits(ids), in_pieces)


def test_a_long_causal_pass_offers_the_cores_to_other_models(winning, monkeypatch):
    engine, offers = CausalEngine(tiny("llama", **GATED)), []
    monkeypatch.setattr(fused, "share_cores", lambda: offers.append(1))
    texts = [[3 + position % 11 for position in range(length)] + [length % 100] * 30 for length in (200, 120)]
    assert_same(engine.logits(texts, [150, 40]), uncached(tiny("llama", **GATED), texts, [150, 40]))
    assert len(offers) == 2  # 260 distinct tokens make three pieces


@pytest.mark.parametrize("family", ["llama", "gpt2"])
def test_a_large_model_pauses_even_in_one_step_and_gets_the_same_bits(winning, monkeypatch, family):
    engine, texts, offers = CausalEngine(tiny(family, **FUSED[family])), [[3, 4, 5] * 40, [3, 4, 5] * 40 + [6]], []
    whole = [engine.logits([text]) for text in texts]
    engine.forget()
    monkeypatch.setattr(fused, "PIECE_PRODUCTS", 200_000)  # to which this model is large
    monkeypatch.setattr(fused, "share_cores", lambda: offers.append(1))
    for text, expected in zip(texts, whole, strict=True):
        offers.clear()
        assert torch.equal(engine.logits([text]), expected)
        assert len(offers) > 3


@pytest.mark.parametrize("tied", [True, False])
def test_the_embedding_table_is_dropped_only_if_the_output_layer_shares_it(winning, tied):
    options = GATED | {"tie_word_embeddings": tied}
    engine, text = CausalEngine(model := tiny("llama", **options)), [[3, 4, 5]]
    assert isinstance(model.get_input_embeddings(), linear.TiedEmbedding) == tied
    assert_same(engine.logits(text), uncached(tiny("llama", **options), text))


def test_a_text_gets_the_same_bits_alone_and_in_a_crowd(winning):
    engine, text = CausalEngine(tiny("llama", **GATED)), list(range(3, 40))
    alone = engine.logits([text])
    engine.forget()
    engine.logits([text[:11]])
    assert torch.equal(engine.logits([*([other] * other for other in range(1, 30)), text])[-1:], alone)


def assert_stock(family="gpt2"):
    engine, text = CausalEngine(model := tiny(family, **WIDE)), [[3, 4, 5]]
    assert not is_packed(model)
    assert_same(engine.logits(text), uncached(tiny(family, **WIDE), text))


def test_the_setting_turns_it_off(winning, monkeypatch):
    monkeypatch.setenv("PLAYGROUND_FAST_PATH", "off")
    assert_stock()


def test_a_lost_trial_restores_the_model(monkeypatch, caplog):
    rig_trial(monkeypatch, itertools.count())
    assert_stock()
    assert "slower" in caplog.text


def test_a_wrong_kernel_is_caught(winning, monkeypatch, caplog):
    monkeypatch.setitem(fused._ACTIVATIONS, "gelu_new", kernels.SILU)
    assert_stock()
    assert "differ" in caplog.text


def test_a_kernel_that_will_not_compile_is_survived(winning, monkeypatch, caplog):
    monkeypatch.setattr(kernels, "_compiled", None)
    assert_stock()
    assert "Using stock torch" in caplog.text


_CHILD = """
import os, torch
from playground.engines.sharing import cores
from playground.engines.running import fast_path
from playground.engines.running import masked
from playground.errors import Cancelled
from playground.engines.running.causal import CausalEngine
from playground.engines.running.fast_path import fused, linear, simd
from playground.engines.sharing.cores import forward_pass
from playground.engines.running.prefix_cache import Batch
from tests.engines.architectures import assert_same, tiny, uncached

text, model = list(range(3, 90)), tiny("llama").bfloat16().float()
expected = uncached(model, [text])
linear.pack(model)
forward = fused.FusedModel(model, 100)
for generation in range(2):
    with forward_pass(model.device):
        assert_same(forward(Batch.alone(text, [86])), expected)
        torch.ones(1 << 20).exp()
    if generation == 0 and os.fork():
        print(simd.LANES, os.wait()[1])
        break
"""


@pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")
def test_it_runs_on_a_plainer_processor_with_no_cache_folder_and_after_a_fork():
    # This locator serves only notebooks' cells, so Numba finds nowhere to write, as in a read-only install.
    plain = {"NUMBA_CPU_NAME": "generic", "NUMBA_CACHE_LOCATOR_CLASSES": "IPythonCacheLocator", "OMP_NUM_THREADS": "2"}
    options = {"env": os.environ | plain, "cwd": Path(__file__).parents[3], "timeout": 300}
    child = subprocess.run([sys.executable, "-c", _CHILD], capture_output=True, text=True, **options)
    assert child.stdout.split() == ["4", "0"], child.stderr
