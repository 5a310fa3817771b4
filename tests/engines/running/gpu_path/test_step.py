"""The fixed step against transformers: run eagerly on a CPU, and replayed as a graph where there is a card."""

import logging

import pytest
import torch

from playground.engines.running.causal import CausalEngine
from playground.engines.running.gpu_path import plain, step
from playground.engines.running.paged import PagedModel
from tests.backends import DEVICES, on_gpu
from tests.engines.architectures import PAGED, VOCAB, WINDOW, assert_same, random_calls, tiny, uncached

VARIANTS = [
    *((family, {}) for family in PAGED),
    ("llama", {"sliding_window": WINDOW}),  # which a Llama ignores
    ("llama", {"attention_bias": True, "mlp_bias": True, "head_dim": 24}),
    ("llama", {"hidden_act": "gelu"}),
    ("qwen3", {"use_sliding_window": True, "sliding_window": WINDOW, "max_window_layers": 1}),
]


@pytest.fixture(autouse=True)
def small_cache(monkeypatch):
    monkeypatch.setenv("PLAYGROUND_KV_CACHE_MB", "4")


def prepared(family, device="cpu", dtype=torch.float32, **changes):
    engine = CausalEngine(tiny(family, **changes).to(device, dtype), fixed_steps=True)
    engine.prepare()
    return engine


@pytest.mark.parametrize("device", DEVICES)
@pytest.mark.parametrize(("family", "changes"), VARIANTS)
def test_steps_branches_and_rewinds_match_the_uncached_model(family, changes, device, monkeypatch):
    engine, oracle = prepared(family, device, **changes), tiny(family, **changes)
    assert engine.has_fixed_steps
    monkeypatch.delattr(PagedModel, "__call__")
    found = [engine.logits(*call) for call in random_calls(8)]  # A later step must not overwrite an earlier answer.
    assert_same(torch.cat(found).cpu(), torch.cat([uncached(oracle, *call) for call in random_calls(8)]))


@on_gpu
@pytest.mark.parametrize("family", ["qwen3", "gemma3_text"])
@pytest.mark.parametrize("dtype", [torch.bfloat16, torch.float16])
def test_half_precision_is_no_further_from_float32_than_transformers_own(family, dtype):
    engine, calls = prepared(family, "cuda", dtype), list(random_calls(8))
    assert engine.has_fixed_steps
    exact, stock = (
        torch.cat([uncached(tiny(family).to(it), *call) for call in calls]) for it in (torch.float32, dtype)
    )
    found = torch.cat([engine.logits(*call) for call in calls]).cpu()
    assert (found - exact).norm() <= 1.5 * (stock - exact).norm()


@pytest.mark.parametrize("device", DEVICES)
def test_a_batch_too_large_for_a_graph_takes_the_plain_pass_and_shares_its_keys(device):
    engine, oracle = prepared("qwen3", device), tiny("qwen3")
    texts = [[3 + (start * place) % 90 for place in range(1, 301)] for start in (1, 2)]
    for sequences, last in ((texts, [1, 1]), ([[*texts[0], 5], [*texts[1], 6]], [1, 1]), (texts, [100, 100])):
        assert_same(engine.logits(sequences, last).cpu(), uncached(oracle, sequences, last))


def test_whatever_the_batch_and_the_length_a_step_has_one_of_a_few_shapes():
    engine, shapes = CausalEngine(model := tiny("qwen3"), fixed_steps=True), set()
    engine.prepare()
    model.model.embed_tokens.register_forward_hook(lambda module, inputs, output: shapes.add(inputs[0].shape))
    for call in random_calls(30):
        engine.logits(*call)
    assert 1 < len(shapes) <= len(step.SIZES)
    assert {size for (size,) in shapes} <= set(step.SIZES)


def test_joined_layers_hold_no_second_copy_of_their_weights():
    CausalEngine(model := tiny("qwen3"), fixed_steps=True).prepare()
    attention = model.model.layers[0].self_attn
    assert len({it.weight.untyped_storage().data_ptr() for it in (attention.q_proj, attention.k_proj)}) == 1


def ignoring_the_window(attend):
    return lambda queries, pool, places, scale, window: attend(queries, pool, places, scale, None)


def failing(attend):
    return lambda *arguments: 1 / 0


@pytest.mark.parametrize(("fault", "reason"), [(ignoring_the_window, "logits differ"), (failing, "division by zero")])
def test_a_failed_trial_warns_once_and_leaves_the_plain_path(fault, reason, monkeypatch, caplog):
    monkeypatch.setattr(plain, "attend", fault(plain.attend))
    with caplog.at_level(logging.WARNING):
        engine, oracle = prepared("mistral", sliding_window=200), tiny("mistral", sliding_window=200)
        for call in random_calls(3):
            assert_same(engine.logits(*call), uncached(oracle, *call))
    assert not engine.has_fixed_steps
    assert [reason in record.message for record in caplog.records] == [True]


def test_nothing_runs_on_the_device_until_it_is_asked_for():
    model = tiny("qwen3")
    with model.get_input_embeddings().register_forward_hook(lambda *_: pytest.fail("The model ran.")):
        engine = CausalEngine(model, fixed_steps=True)
    assert not engine.has_fixed_steps
    assert engine.logits([[5, 6]]).shape == (1, VOCAB)
    assert engine.has_fixed_steps
