"""Many architectures beside transformers' uncached pass, up to and past every window, on each of the three paths."""

import itertools

import pytest
import torch

from playground.engines.running import fast_path
from playground.engines.running.causal import CausalEngine
from playground.engines.running.fast_path import families
from tests.engines.architectures import VOCAB, assert_same, tiny, uncached

CONTEXT, SWITCH = 41, 20
TEXT = [3 + place * place % (VOCAB - 3) for place in range(CONTEXT)]
FITS = {"max_position_embeddings": CONTEXT}
SLIDES = FITS | {"sliding_window": SWITCH}
WIDE = {"hidden_size": 128, "head_dim": 32}  # the narrowest heads that the CPU's fused layers take


def rope(kind, **parameters):
    return FITS | {"rope_parameters": {"rope_type": kind, "rope_theta": 1e4, **parameters}}


ORIGINAL = {"original_max_position_embeddings": SWITCH}
LONG = {"short_factor": [1.0] * 8, "long_factor": [4.0] * 8} | ORIGINAL
FUSED = {
    "gpt2": ("gpt2", {"n_positions": CONTEXT, "scale_attn_by_inverse_layer_idx": True}),
    "llama with an unused window": ("llama", SLIDES),
    "llama 3": ("llama", rope("llama3", factor=2.0, low_freq_factor=1.0, high_freq_factor=4.0, **ORIGINAL)),
    "mistral": ("mistral", SLIDES),
    "qwen2 with its window off": ("qwen2", SLIDES | {"use_sliding_window": False}),
    "qwen2 with a window": ("qwen2", SLIDES | {"use_sliding_window": True, "max_window_layers": 1}),
    "qwen3 with YaRN": ("qwen3", rope("yarn", factor=2.05, **ORIGINAL)),
}
PAGED = FUSED | {"gemma3": ("gemma3_text", SLIDES), "gemma4": ("gemma4_text", SLIDES)}
ALL = PAGED | {
    "phi3 with LongRoPE": ("phi3", rope("longrope", **LONG) | ORIGINAL),
    "phimoe with LongRoPE": ("phimoe", rope("longrope", short_mscale=1.0, long_mscale=1.2, **LONG)),
    "llama with LongRoPE": ("llama", rope("longrope", **LONG)),
    "llama with dynamic scaling and an unused window": ("llama", rope("dynamic", factor=2.0) | SLIDES),
    "phi3 with a window": ("phi3", SLIDES),
    "olmo2 with an unused window": ("olmo2", SLIDES),
    "mixtral": ("mixtral", SLIDES),
    "starcoder2": ("starcoder2", SLIDES),
    "gemma2": ("gemma2", SLIDES),
    **{family: (family, FITS) for family in ("phi", "glm4", "falcon", "opt", "gpt_neo", "gpt_neox")},
    "gptj": ("gptj", {"n_positions": CONTEXT}),
    "mpt": ("mpt", {"max_seq_len": CONTEXT}),
    "bloom": ("bloom", {"seq_length": CONTEXT}),
    "xlm-roberta as a decoder": ("xlm-roberta", {"max_position_embeddings": CONTEXT + 2}),
}


@pytest.fixture(autouse=True)
def small_cache(monkeypatch):
    monkeypatch.setenv("PLAYGROUND_KV_CACHE_MB", "1")


@pytest.fixture
def fast_path_wins(monkeypatch):
    timed, seconds = fast_path._timed, itertools.count(0, -1)
    monkeypatch.setattr(fast_path, "SMALLEST_MODEL", 0)
    monkeypatch.setattr(fast_path, "_timed", lambda *arguments: (timed(*arguments)[0], next(seconds)))


def check(engine, oracle):
    """Step across the switch, then go back and read several positions at once, across it and at the context's end."""
    assert engine.context_length == CONTEXT
    assert engine.cached(TEXT) in (0, None)
    steps = [(length, 1) for length in range(SWITCH - 1, SWITCH + 4)]
    calls = [*steps, (CONTEXT - 1, 1), (CONTEXT, 1), (SWITCH + 2, 4), (SWITCH, 1), (CONTEXT, 2)]
    found = torch.cat([engine.logits([TEXT[:length]], [rows]) for length, rows in calls])
    lengths = [each for length, rows in calls for each in range(length - rows + 1, length + 1)]
    expected = {length: uncached(oracle, [TEXT[:length]]) for length in set(lengths)}
    assert_same(found, torch.cat([expected[length] for length in lengths]))


@pytest.mark.parametrize("name", ALL)
def test_the_plain_path_gives_transformers_logits_up_to_the_last_position(name):
    family, changes = ALL[name]
    check(CausalEngine(tiny(family, **changes)), tiny(family, **changes))


@pytest.mark.parametrize("name", PAGED)
def test_the_fixed_step_gives_them(name):
    family, changes = PAGED[name]
    engine = CausalEngine(tiny(family, **changes), fixed_steps=True)
    check(engine, tiny(family, **changes))
    assert engine.has_fixed_steps


@pytest.mark.parametrize("name", FUSED)
def test_the_cpu_fast_path_gives_them(name, fast_path_wins):
    family, changes = FUSED[name]
    engine = CausalEngine(model := tiny(family, **changes | WIDE))
    model.register_forward_pre_hook(lambda *_: pytest.fail("transformers' own layers ran."))
    check(engine, tiny(family, **changes | WIDE))


def test_the_cpu_trial_is_long_enough_to_notice_a_window_that_is_left_out(fast_path_wins, monkeypatch, caplog):
    monkeypatch.setattr(families, "layer_window", lambda attention: None)
    check(CausalEngine(tiny("mistral", **SLIDES | WIDE)), tiny("mistral", **SLIDES | WIDE))
    assert "its logits differ" in caplog.text


def test_past_the_switch_a_long_rope_model_reads_the_text_once_more_and_then_steps_again():
    family, changes = ALL["phi3 with LongRoPE"]
    engine, sizes = CausalEngine(model := tiny(family, **changes)), []
    model.get_input_embeddings().register_forward_hook(lambda _, inputs, __: sizes.append(inputs[0].numel()))
    for length in range(SWITCH - 1, SWITCH + 3):
        engine.logits([TEXT[:length]])
    assert sizes == [SWITCH - 1, 1, SWITCH + 1, 1]


def test_a_model_with_no_limit_gets_the_default():
    assert CausalEngine(tiny("mamba", hidden_size=16)).context_length == 2048
