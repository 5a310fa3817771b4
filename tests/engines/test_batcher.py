import queue
import subprocess
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest
import torch

from playground.engines.batcher import Batcher
from playground.engines.causal import CausalEngine
from playground.engines.cores import use_threads
from playground.errors import Cancelled, PlaygroundError
from tests.engines.architectures import assert_same, random_calls, tiny, uncached

NEVER = threading.Event()
POISON = 13


class Echo:
    """The least that a `LanguageModel` can be: each row holds its own token. It does a pass only when allowed to."""

    vocab_size, context_length = 1, 10_000

    def __init__(self):
        self.passes, self.allowed = queue.Queue(), threading.Semaphore(0)

    def logits(self, sequences, last):
        self.passes.put([list(ids) for ids in sequences])
        assert self.allowed.acquire(timeout=10)
        if any(POISON in ids for ids in sequences):
            raise ZeroDivisionError
        return torch.tensor([token for ids, n in zip(sequences, last, strict=True) for token in ids[len(ids) - n :]])


class CachingEcho(Echo):
    pass_tokens = 100

    def __init__(self):
        super().__init__()
        self.read = {}

    def cached(self, ids):
        return min(self.read.get(ids[0], 0), len(ids))

    def logits(self, sequences, last):
        self.read |= {ids[0]: len(ids) for ids in sequences}
        return super().logits(sequences, last)


class Stage:
    """A batcher whose thread is held inside a first pass, so that a test decides what queues up behind it."""

    def __init__(self, engine):
        self.engine, self.batcher, self.threads = engine, Batcher(engine), ThreadPoolExecutor(40)
        self.threads.submit(self.batcher.logits, [[0]])
        engine.passes.get(timeout=10)

    def call(self, sequences, last=None, cancelled=NEVER):
        def run():
            with self.batcher.admit(1, cancelled) as model:
                return model.logits(sequences, last).tolist()

        queued, result = len(self.batcher._calls), self.threads.submit(run)
        while len(self.batcher._calls) == queued and not result.done():
            time.sleep(0.001)
        return result

    def next_pass(self):
        self.engine.allowed.release()
        return self.engine.passes.get(timeout=10)

    def finish(self):
        self.engine.allowed.release(1000)

    def close(self):
        self.finish()
        self.batcher.close()
        self.threads.shutdown()


def test_waiting_calls_share_one_pass_and_get_their_own_rows():
    with closing(Stage(Echo())) as stage:
        first, second = stage.call([[1, 2, 3], [4]], [2, 1]), stage.call([[5, 6]])
        assert stage.next_pass() == [[1, 2, 3], [4], [5, 6]]
        stage.finish()
        assert (first.result(10), second.result(10)) == ([2, 3, 4], [6])


def test_one_calls_exception_fails_only_that_call():
    with closing(Stage(Echo())) as stage:
        before, bad, after = stage.call([[1]]), stage.call([[POISON]]), stage.call([[2]])
        stage.finish()
        assert isinstance(bad.exception(10), ZeroDivisionError)
        assert (before.result(10), after.result(10)) == ([1], [2])


def test_a_long_prompt_is_read_in_pieces_and_newcomers_join_in_between():
    with closing(Stage(CachingEcho())) as stage:
        long = stage.call([[1] * 349 + [7]])
        assert stage.next_pass() == [[1] * 100]
        stage.call([[2] * 10])
        stage.call([[3]])
        assert stage.next_pass() == [[2] * 10, [3], [1] * 125]
        stage.finish()
        assert long.result(10) == [7]


def test_long_prompts_take_turns():
    with closing(Stage(CachingEcho())) as stage:
        for token in range(1, 7):
            stage.call([[token] * 500])
        passes = [[(ids[0], len(ids)) for ids in stage.next_pass()] for _ in range(2)]
        assert passes == [[(1, 25), (2, 25), (3, 25), (4, 25)], [(5, 25), (6, 25), (1, 50), (2, 50)]]


def test_a_sweep_is_spread_over_passes_and_does_not_hold_up_a_step():
    with closing(Stage(CachingEcho())) as stage:
        sweep = stage.call([[100 + row] * 10 for row in range(50)])
        stage.call([[1]])
        assert [len(ids) for ids in stage.next_pass()] == [10, 10, 5, 1]
        stage.finish()
        assert sweep.result(10) == list(range(100, 150))


def test_a_cancelled_run_returns_during_a_pass_and_its_prompt_is_read_no_further():
    with closing(Stage(CachingEcho())) as stage:
        long = stage.call([[1] * 5000], cancelled=(stop := threading.Event()))
        stage.next_pass()
        stop.set()
        assert isinstance(long.exception(5), Cancelled)
        stage.call([[2]])
        assert stage.next_pass() == [[2]]


def test_closing_ends_the_thread_and_refuses_later_calls():
    batcher = Batcher(Echo())
    batcher.close()
    assert not batcher._thread.is_alive()
    with pytest.raises(PlaygroundError, match="unloaded"):
        batcher.logits([[1]])


def test_a_runs_thread_keeps_to_one_core_while_it_is_admitted():
    before = use_threads(3)
    with closing(Batcher(Echo())) as batcher, batcher.admit(1, NEVER):
        during = torch.get_num_threads()
    assert (during, use_threads(before)) == (1, 3)


def test_thirty_runs_on_a_small_cache_get_the_logits_of_the_uncached_model(monkeypatch):
    def run(seed):
        with batcher.admit(200, NEVER) as model:
            return [model.logits(sequences, last) for sequences, last in random_calls(3, seed)]

    monkeypatch.setenv("PLAYGROUND_KV_CACHE_MB", "1")
    engine, oracle = CausalEngine(tiny("gpt2")), tiny("gpt2")
    engine.pass_tokens = 16
    with closing(Batcher(engine)) as batcher, ThreadPoolExecutor(30) as threads:
        runs = list(threads.map(run, range(30)))
    for seed, found in enumerate(runs):
        assert_same(torch.cat(found), torch.cat([uncached(oracle, *call) for call in random_calls(3, seed)]))


_EXIT_MID_PASS = """
import threading, torch
from playground.engines.batcher import Batcher

class Busy:
    vocab_size = context_length = 1
    def logits(self, sequences, last):
        started.set()
        return (torch.ones(1500, 1500) @ torch.ones(1500, 1500))[:1]

started = threading.Event()
threading.Thread(target=Batcher(Busy()).logits, args=([[0]],), daemon=True).start()
started.wait()
"""


def test_python_exits_cleanly_in_the_middle_of_a_pass():
    assert subprocess.run([sys.executable, "-c", _EXIT_MID_PASS], timeout=120).returncode == 0
