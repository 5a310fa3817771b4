"""llama.cpp's cached logits against an uncached pass of the same weights in transformers."""

import random
import threading

import pytest
import torch

from playground.engines.gguf.trial import try_file
from playground.engines.sharing.batcher import Batcher
from playground.errors import Cancelled, PlaygroundError
from playground.visitors import SHIPPED
from tests.engines.architectures import assert_same, random_calls, uncached
from tests.engines.gguf.files import needs_llama_cpp, save_llama, save_mamba

pytestmark = needs_llama_cpp

TEXT = list(range(10, 60))


@pytest.fixture(scope="module")
def saved(tmp_path_factory):
    folder = tmp_path_factory.mktemp("gguf")
    return {
        "llama": (folder / "llama.gguf", save_llama(folder / "llama.gguf", max_position_embeddings=2048)),
        "mamba": (folder / "mamba.gguf", save_mamba(folder / "mamba.gguf")),
    }


@pytest.fixture
def start(saved, monkeypatch):
    """Gives an engine and its oracle. The cache has about that many tokens, and that many sequences."""
    from playground.engines.gguf import engine

    def start(family="llama", tokens=4096, sequences=256):
        file, model = saved[family]
        monkeypatch.setattr(engine.devices, "cache_tokens", lambda budget, size: tokens)
        monkeypatch.setattr(engine, "_MOST_SEQUENCES", sequences)
        return engine.LlamaEngine(file, try_file(file)), model

    return start


@pytest.fixture
def passes(monkeypatch):
    """Grows by the number of tokens that llama.cpp is given in each pass."""
    from playground.engines.gguf.library import Context

    sizes, decode = [], Context.decode
    monkeypatch.setattr(Context, "decode", lambda self, tokens, n: sizes.append(len(tokens)) or decode(self, tokens, n))
    return sizes


@pytest.mark.parametrize(
    ("family", "tokens", "sequences"),
    [("llama", 4096, 256), ("llama", 256, 256), ("llama", 4096, 2), ("mamba", 4096, 256), ("mamba", 4096, 3)],
)
def test_steps_branches_and_rewinds_give_uncached_logits_however_small_the_cache(start, family, tokens, sequences):
    engine, model = start(family, tokens, sequences)
    dice = random.Random(1)
    for texts, last in random_calls(40):
        visitors = dice.choices(["ada", "ada", "bob", SHIPPED], k=len(texts))
        assert_same(engine.logits(texts, last, visitors), uncached(model, texts, last))


def test_texts_that_only_fit_one_at_a_time_are_all_answered(start):
    engine, model = start(tokens=256)
    texts = [[first, *TEXT * 5] for first in range(5)]
    assert_same(engine.logits(texts), uncached(model, texts))
    with pytest.raises(PlaygroundError, match="reads 1 to 256 tokens"):
        engine.logits([TEXT * 6])


def test_steps_beams_and_chat_turns_read_only_their_new_tokens(start, passes):
    engine, _ = start()
    engine.logits([TEXT] * 8)
    engine.logits([[*TEXT, token] for token in (1, 2, 3, 4)])
    engine.logits([[*TEXT, *ending] for ending in ([1, 5], [1, 6], [4, 5], [4, 6])])
    engine.logits([[*TEXT[:30], 7, 8, 9]])
    assert passes == [50, 4, 4, 3]


def test_candidates_read_their_prompt_once(start, passes):
    engine, _ = start()
    engine.logits([[*TEXT, token, token] for token in range(8)], [2] * 8)
    assert passes == [52, 7 * 2]


def test_a_recurrent_model_steps_and_branches_from_its_state(start, passes):
    engine, _ = start("mamba")
    for texts in ([TEXT], [[*TEXT, 1], [*TEXT, 2]], [[*TEXT, 2, 3]], [TEXT[:20]]):
        engine.logits(texts)
    assert passes == [50, 2, 1, 20]


@pytest.mark.parametrize("family", ["llama", "mamba"])
def test_a_visitor_gets_no_help_from_another_even_in_the_same_pass(start, passes, family):
    engine, _ = start(family)
    engine.logits([TEXT[:10]], visitors=[SHIPPED])
    engine.logits([TEXT, TEXT], visitors=["ada", "bob"])
    assert [engine.cached(TEXT, visitor) for visitor in ("ada", "eve", SHIPPED)] == [50, 10, 10]
    engine.logits([[*TEXT, 1]], visitors=["eve"])
    assert passes == [10, 40 + 40, 41]
    engine.forget()
    assert engine.cached(TEXT, "ada") == 0


def test_one_visitors_dead_beams_do_not_push_out_anothers_chat(start):
    engine, _ = start()
    engine.logits([TEXT], visitors=["ada"])
    for token in range(300):
        engine.logits([[1, token]], visitors=["bob"])
    assert engine.cached(TEXT, "ada") == 50


def test_with_too_few_sequences_for_its_readers_a_text_is_read_whole(start):
    engine, _ = start("mamba", sequences=4)
    assert engine.cached(TEXT, "ada") == 0
    engine.logits([TEXT] * 3, visitors=["ada", "bob", "eve"])
    assert engine.cached(TEXT, "ada") is None


def test_a_pass_that_fails_halfway_leaves_the_cache_sound(start, monkeypatch):
    from playground.engines.gguf.library import Context, Failure

    engine, model = start()
    engine.logits([TEXT])
    texts, decode = [[*TEXT, 1, 2], [*TEXT[:9], 3]], Context.decode

    def fail(self, tokens, threads):
        decode(self, tokens, threads)
        raise Failure

    with monkeypatch.context() as broken:
        broken.setattr(Context, "decode", fail)
        with pytest.raises(PlaygroundError, match="could not finish a pass"):
            engine.logits(texts)
    assert_same(engine.logits(texts), uncached(model, texts))


def test_a_long_prompt_is_read_in_pieces_and_stop_ends_it(start, passes, monkeypatch):
    engine, model = start()
    engine.pass_tokens, stop, logits = 32, threading.Event(), engine.logits
    batcher = Batcher(engine)
    try:
        assert_same(batcher.logits([TEXT * 2]), uncached(model, [TEXT * 2]))
        monkeypatch.setattr(engine, "logits", lambda *arguments: stop.set() or logits(*arguments))
        with pytest.raises(Cancelled), batcher.admit(0, stop) as admitted:
            admitted.logits([TEXT[::-1] * 20])
    finally:
        batcher.close()
    assert passes == [32, 32, 32, 4, 32]


def test_rows_stay_as_they_were_after_later_passes(start):
    engine, _ = start()
    rows = engine.logits([TEXT])
    kept = rows.clone()
    engine.logits([TEXT[::-1]])
    assert torch.equal(rows, kept)
