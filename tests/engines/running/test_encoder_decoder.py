import random
import threading
import weakref
from concurrent.futures import ThreadPoolExecutor

import pytest
import torch

from playground.engines.running import decoder, encoder_decoder, fast_path
from playground.engines.running.encoder_decoder import EncoderDecoderEngine
from playground.engines.sharing.batcher import Batcher
from playground.errors import Cancelled, PlaygroundError
from playground.progress import silent
from tests.engines.architectures import assert_same
from tests.engines.running.kept_tensors import KeptTensors
from tests.engines.translators import CONTEXT, FAMILIES, VOCAB, tiny_translator, uncached

SOURCES = [[5, 9, 20, 1], [5, 9, 21, 1], [*range(4, 30), 1]]


@pytest.fixture(autouse=True)
def _small_cache(monkeypatch):
    monkeypatch.setenv("PLAYGROUND_KV_CACHE_MB", "4")


def engine_of(family, **changes):
    model = tiny_translator(family, **changes)
    return EncoderDecoderEngine(model, model.config.decoder_start_token_id), model


def given(engine, source, through=None):
    return engine.given(source, through or engine, threading.Event(), silent)


def random_calls(start, count, seed=0):
    """Steps, branches, rewinds and duplicates of earlier texts."""
    dice, texts = random.Random(seed), [[start]]
    for _ in range(count):
        for _ in range(size := dice.randint(1, 5)):
            earlier = dice.choice(texts)
            kept = dice.choice([len(earlier), dice.randint(1, len(earlier))])
            texts.append((earlier[:kept] + dice.choices(range(VOCAB), k=dice.choice([0, 1, 1, 6])))[:CONTEXT])
        yield texts[-size:], [min(dice.choice([0, 1, 1, 3]), len(ids)) for ids in texts[-size:]]


def count_tokens(module):
    read = []
    module.register_forward_hook(lambda _, inputs, output: read.append(output.last_hidden_state.shape[:2].numel()))
    return read


def assert_agrees(engine, plain, calls=25):
    dice = random.Random(1)
    for sequences, last in random_calls(engine.start_id, calls):
        source = dice.choice(SOURCES)
        assert_same(given(engine, source).logits(sequences, last), uncached(plain, source, sequences, last))


@pytest.mark.parametrize("family", FAMILIES)
def test_cached_logits_equal_an_uncached_pass(family):
    assert_agrees(engine_of(family)[0], tiny_translator(family))


def test_a_cache_that_is_always_full_changes_nothing(monkeypatch):
    monkeypatch.setattr(encoder_decoder, "cache_slots", lambda device, size: 30)
    monkeypatch.setattr(decoder, "_MOST_GATHERED", 8)
    assert_agrees(engine_of("bart")[0], tiny_translator("bart"), calls=40)


@pytest.mark.parametrize("family", FAMILIES)
def test_the_budget_counts_the_bytes_that_a_token_takes(family):
    engine, _ = engine_of(family)
    model = given(engine, SOURCES[0])
    with KeptTensors() as kept:
        model.logits([[engine.start_id]])
    token_bytes = engine.cache_bytes / 2 / engine.token_capacity  # the other half of the budget is for sources
    assert kept.nbytes() == (engine.token_capacity + len(SOURCES[0])) * token_bytes
    assert engine.cache_bytes <= 4 * 2**20


def test_a_source_is_read_once_and_each_step_reads_one_token_a_text():
    engine, model = engine_of("t5")
    encoded, decoded = count_tokens(model.encoder), count_tokens(model.decoder)
    for texts in ([[0]], [[0, 7], [0, 8]], [[0, 8, 9], [0, 8, 10], [0, 7, 9]]):
        given(engine, SOURCES[0]).logits(texts)
    assert (encoded, decoded) == ([4], [1, 2, 3])


def test_a_run_keeps_its_source_when_the_encoder_forgets_it():
    (engine, translator), encodings = engine_of("t5"), []
    translator.encoder.register_forward_hook(lambda _, __, out: encodings.append(weakref.ref(out.last_hidden_state)))
    model = given(engine, SOURCES[0])
    engine.forget()
    given(engine, SOURCES[1]).logits([[0, 7]])
    assert_same(model.logits([[0, 7]]), uncached(tiny_translator("t5"), SOURCES[0], [[0, 7]], [1]))
    assert [kept() is not None for kept in encodings] == [True, True]
    del model
    assert [kept() is not None for kept in encodings] == [False, True]


def test_a_failed_pass_leaves_nothing_wrong_in_the_cache():
    engine, model = engine_of("t5")
    hook = model.lm_head.register_forward_hook(lambda *_: 1 / 0)
    with pytest.raises(ZeroDivisionError):
        given(engine, SOURCES[0]).logits([[0, 7, 8]])
    hook.remove()
    text = [[0, 7, 8, 9]]
    assert_same(given(engine, SOURCES[0]).logits(text), uncached(tiny_translator("t5"), SOURCES[0], text, [1]))


def test_runs_with_different_sources_share_one_batcher():
    engine, _ = engine_of("t5")
    engine.pass_tokens = 4  # so that longer texts are read in pieces
    batcher, plain = Batcher(engine), tiny_translator("t5")

    def run(seed):
        with batcher.admit(10, threading.Event()) as place:
            model = given(engine, SOURCES[seed % 3], place)
            return [(call, model.logits(*call)) for call in random_calls(0, 6, seed)]

    try:
        with ThreadPoolExecutor(6) as pool:
            results = list(pool.map(run, range(6)))
    finally:
        batcher.close()
    for seed, answers in enumerate(results):
        for call, logits in answers:
            assert_same(logits, uncached(plain, SOURCES[seed % 3], *call))


def test_stop_ends_the_reading_of_a_source_between_two_layers():
    engine, model = engine_of("t5")
    stop, ran = threading.Event(), []
    for layer in model.encoder.block:
        layer.register_forward_hook(lambda *_: ran.append(1) or stop.set())
    with pytest.raises(Cancelled):
        engine.given(SOURCES[0], engine, stop, silent)
    assert ran == [1]


@pytest.mark.parametrize(
    ("source", "text", "complaint"),
    [([VOCAB], [0], "token id"), ([5] * 49, [0], "1 to 48"), ([5], [0, VOCAB], "token id"), ([5], [7], "start token")],
)
def test_bad_ids_are_refused(source, text, complaint):
    with pytest.raises(PlaygroundError, match=complaint):
        given(engine_of("t5")[0], source).logits([text])


@pytest.mark.parametrize("family", ["t5", "mt5", "bart"])
def test_packed_layers_give_the_same_logits_and_are_never_unpacked(family, monkeypatch):
    from playground.engines.running.fast_path.linear import PackedLinear

    times, timed = iter([9.0] * 3 + [1.0] * 9), fast_path._timed
    monkeypatch.setattr(fast_path, "SMALLEST_MODEL", 0)
    monkeypatch.setattr(fast_path, "_timed", lambda *arguments: (timed(*arguments)[0], next(times)))
    engine, model = engine_of(family, vocab_size=2 * VOCAB)
    assert not any(type(layer) is torch.nn.Linear for layer in model.modules())
    monkeypatch.setattr(PackedLinear, "rows", None)
    assert_agrees(engine, tiny_translator(family, vocab_size=2 * VOCAB), calls=5)
