import random

import pytest
import torch

from playground.engines.running.causal import CausalEngine
from playground.errors import PlaygroundError
from tests.engines.architectures import PAGED, STOCK, VOCAB, WINDOW, assert_same, random_calls, tiny, uncached
from tests.engines.running.kept_tensors import KeptTensors

TEXT = list(range(3, 3 + 4 * WINDOW))


def tokens_read(model) -> list[int]:
    """Grows by the size of each forward pass."""
    sizes: list[int] = []
    model.get_input_embeddings().register_forward_hook(lambda _, inputs, __: sizes.append(inputs[0].numel()))
    return sizes


@pytest.mark.parametrize("family", [*PAGED, *STOCK])
def test_cached_logits_equal_uncached_ones_through_steps_branches_and_rewinds(family):
    engine, oracle = CausalEngine(tiny(family)), tiny(family)
    for sequences, last in random_calls(8):
        assert_same(engine.logits(sequences, last), uncached(oracle, sequences, last))


@pytest.mark.parametrize("family", [*PAGED, *STOCK])
def test_no_step_reads_the_prompt_again_even_after_a_branch(family):
    engine, oracle = CausalEngine(model := tiny(family)), tiny(family)
    sizes = tokens_read(model)
    for ids in (TEXT, [*TEXT, 5], [*TEXT, 5, 6], [*TEXT, 7]):
        assert_same(engine.logits([ids]), uncached(oracle, [ids]))
    assert sizes == [len(TEXT), 1, 1, 1]


@pytest.mark.parametrize("family", PAGED)
def test_a_call_is_one_pass_over_its_distinct_tokens(family):
    engine = CausalEngine(model := tiny(family))
    sizes = tokens_read(model)
    engine.logits([TEXT, TEXT, [*TEXT, 1, 2], [*TEXT[:5], 99]])
    assert sizes == [len(TEXT) + 3]


@pytest.mark.parametrize("family", ["llama", "bloom"])
def test_forget_empties_the_cache(family):
    engine = CausalEngine(model := tiny(family))
    sizes = tokens_read(model)
    engine.logits([TEXT])
    engine.forget()
    engine.logits([[*TEXT, 1]])
    assert sizes == [len(TEXT), len(TEXT) + 1]


def test_positions_that_are_rescaled_with_length_take_the_stock_path():
    rope = {"rope_parameters": {"rope_type": "dynamic", "factor": 2.0, "rope_theta": 1e4}}
    assert not CausalEngine(tiny("llama", **rope)).batches


@pytest.mark.parametrize("family", PAGED)
def test_the_pool_keeps_within_the_byte_budget(family, monkeypatch):
    monkeypatch.setenv("PLAYGROUND_KV_CACHE_MB", "1")
    engine = CausalEngine(tiny(family))
    with KeptTensors() as kept:
        engine.logits([TEXT])
    assert 0.99 * 2**20 < kept.nbytes() == engine.cache_bytes <= 2**20


def test_claiming_the_memory_keeps_what_is_cached():
    engine = CausalEngine(tiny("llama"))
    before = engine.logits([TEXT])
    engine.claim_memory()
    assert engine.cached(TEXT) == len(TEXT)
    assert_same(engine.logits([TEXT]), before)


def test_a_call_larger_than_the_cache_is_still_right(monkeypatch):
    monkeypatch.setenv("PLAYGROUND_KV_CACHE_MB", "1")
    engine, oracle, dice = CausalEngine(tiny("gpt2")), tiny("gpt2"), random.Random(0)
    sequences = [dice.choices(range(VOCAB), k=300) for _ in range(5)]
    assert sum(map(len, sequences)) > engine.token_capacity
    for _ in range(3):
        assert_same(engine.logits(sequences), uncached(oracle, sequences))
        sequences = [[*ids, 7] for ids in sequences]


@pytest.mark.parametrize(
    ("failure", "seen"),
    [
        (torch.OutOfMemoryError("CUDA"), PlaygroundError),
        (RuntimeError("MPS backend out of memory"), PlaygroundError),
        (MemoryError(), PlaygroundError),
        (RuntimeError("something else"), RuntimeError),
        (KeyboardInterrupt(), KeyboardInterrupt),
    ],
)
def test_a_pass_that_fails_half_way_leaves_the_cache_sound(failure, seen):
    def fail(*_):
        raise failure

    engine = CausalEngine(model := tiny("llama"))
    engine.logits([TEXT[:5]])
    with model.model.layers[1].register_forward_pre_hook(fail), pytest.raises(seen):
        engine.logits([TEXT])
    assert engine.cached(TEXT) == 5
    assert_same(engine.logits([[*TEXT, 1]]), uncached(tiny("llama"), [[*TEXT, 1]]))


@pytest.mark.parametrize(
    ("ids", "rows", "words"),
    [
        ([], 1, "1 to 512"),
        ([1] * 513, 1, "1 to 512"),
        ([VOCAB], 1, "token id"),
        ([-1], 1, "token id"),
        ([1], 2, "last"),
    ],
)
def test_bad_input_is_refused(ids, rows, words):
    with pytest.raises(PlaygroundError, match=words):
        CausalEngine(tiny("llama")).logits([ids], [rows])


@pytest.mark.parametrize("dtype", [torch.bfloat16, torch.float16])
def test_half_precision_gives_float32_logits_near_the_stock_ones(dtype):
    engine = CausalEngine(tiny("qwen3").to(dtype))
    engine.logits([TEXT[:9]])
    torch.testing.assert_close(engine.logits([TEXT]), uncached(tiny("qwen3").to(dtype), [TEXT]), atol=0.05, rtol=0)
