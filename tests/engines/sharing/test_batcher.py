import queue
import statistics
import subprocess
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest
import torch

from playground.engines.engine import TextEngine
from playground.engines.running.causal import CausalEngine
from playground.engines.sharing import admission
from playground.engines.sharing.batcher import Batcher
from playground.engines.sharing.cores import use_threads
from playground.errors import Cancelled, PlaygroundError
from playground.progress import silent
from playground.protocols import sampling_request
from tests.engines.architectures import STOCK, assert_same, random_calls, tiny, uncached

NEVER = threading.Event()
POISON = 13


class Echo(TextEngine):
    """The least that an engine can be: each row holds its own token. It does a pass only when allowed to."""

    vocab_size, context_length = 1, 10_000

    def __init__(self):
        self.passes, self.allowed = queue.Queue(), threading.Semaphore(0)

    def logits(self, sequences, last, visitors):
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

    def cached(self, ids, visitor):
        return min(self.read.get(ids[0], 0), len(ids))

    def logits(self, sequences, last, visitors):
        self.read |= {ids[0]: len(ids) for ids in sequences}
        return super().logits(sequences, last, visitors)


class Stage:
    """A batcher whose thread is held inside a first pass, so that a test decides what queues up behind it."""

    def __init__(self, engine):
        self.engine, self.batcher, self.threads = engine, Batcher(engine), ThreadPoolExecutor(40)
        self.threads.submit(self.batcher.logits, [[0]])
        engine.passes.get(timeout=10)

    def call(self, sequences, last=None, cancelled=NEVER, sampling=None, progress=silent):
        def run():
            sampling_request.set(sampling)
            with self.batcher.admit(1, cancelled, progress) as model:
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
        assert stage.next_pass() == [[2] * 10, [3], [1] * 116]
        stage.finish()
        assert long.result(10) == [7]


def test_a_text_that_wants_many_rows_is_answered_in_pieces_too():
    with closing(Stage(CachingEcho())) as stage:
        scored = stage.call([list(range(100, 150)), [9, 8]], last=[40, 2])
        stage.call([[3]])
        assert stage.next_pass() == [list(range(100, 116)), [3]]
        stage.finish()
        assert scored.result(10) == [*range(110, 150), 9, 8]


def test_a_long_prompt_says_how_much_of_it_has_been_read():
    with closing(Stage(CachingEcho())) as stage:
        told = queue.Queue()
        long = stage.call([[1] * 1000], progress=lambda *report: told.put(report))
        stage.next_pass()
        stage.next_pass()
        assert told.get(timeout=10) == ("Read 100 of 1,000 tokens", 0.1)
        stage.finish()
        long.result(10)
        assert told.queue[-1] == ("", None)


def test_runs_too_large_for_the_cache_take_turns_and_get_the_logits_of_the_uncached_model(monkeypatch):
    def run(token):
        with batcher.admit(10**6, NEVER) as model:
            while not order and not batcher._admission._line:  # until the other is waiting
                time.sleep(0.001)
            for length in range(300, 304):
                assert_same(model.logits([[token] * length]), expected[token][length - 300][None])
                order.append(token)

    monkeypatch.setenv("PLAYGROUND_KV_CACHE_MB", "1")
    monkeypatch.setattr(admission, "IDLE_SECONDS", 60)
    monkeypatch.setattr(admission, "TURN_SECONDS", 0)
    monkeypatch.setattr(admission, "TURN_READINGS", 0)
    order, expected = [], {token: uncached(tiny("gpt2"), [[token] * 303], [4]) for token in (5, 6)}
    with closing(Batcher(CausalEngine(tiny("gpt2")))) as batcher, ThreadPoolExecutor(2) as threads:
        list(threads.map(run, (5, 6)))
    assert order[0] != order[1]


@pytest.mark.parametrize("family", STOCK)
def test_a_stock_architecture_reads_a_long_prompt_once_and_in_pieces(family):
    engine, oracle, sizes = CausalEngine(model := tiny(family)), tiny(family), []
    prompt, engine.pass_tokens = [3 + position % 17 for position in range(100)], 20
    in_pieces = engine.cached(prompt) is not None
    model.get_input_embeddings().register_forward_hook(lambda _, inputs, __: sizes.append(inputs[0].numel()))
    with closing(Batcher(engine)) as batcher:
        assert_same(batcher.logits([prompt] * 3), uncached(oracle, [prompt] * 3))
        assert in_pieces or family == "mamba"  # whose state, in some releases, takes one token at a time
        assert not in_pieces or sizes == [20, 20, 20, 20, 19, 1, 1, 1]
        for sequences, last in random_calls(8):
            assert_same(batcher.logits(sequences, last), uncached(oracle, sequences, last))


@pytest.mark.parametrize("family", ["llama", "gpt2", *STOCK])
def test_rows_that_are_answered_over_several_passes_are_those_of_the_uncached_model(family):
    engine, texts = CausalEngine(tiny(family)), [[3 + position % cycle for position in range(70)] for cycle in (17, 5)]
    engine.pass_tokens = 20
    with closing(Batcher(engine)) as batcher:
        assert_same(batcher.logits(texts, [55, 70]), uncached(tiny(family), texts, [55, 70]))


def test_a_state_that_forgets_when_it_takes_several_tokens_is_never_given_them():
    def forget(module, arguments, options):
        return arguments, options | ({"past_key_values": None} if options["input_ids"].shape[1] > 1 else {})

    engine, prompt = CausalEngine(model := tiny("gpt_neox")), [3 + position % 17 for position in range(100)]
    engine.pass_tokens = 20
    model.register_forward_pre_hook(forget, with_kwargs=True)
    with closing(Batcher(engine)) as batcher:
        assert_same(batcher.logits([prompt]), uncached(tiny("gpt_neox"), [prompt]))


def test_long_prompts_take_turns():
    with closing(Stage(CachingEcho())) as stage:
        for token in range(1, 9):
            stage.call([[token] * 500])
        passes = [[(ids[0], len(ids)) for ids in stage.next_pass()] for _ in range(2)]
        assert passes[0] == [*((token, 16) for token in range(1, 7)), (7, 4)]
        assert passes[1][:3] == [(8, 16), (1, 32), (2, 32)]


def test_a_sweep_is_spread_over_passes_and_does_not_hold_up_a_step():
    with closing(Stage(CachingEcho())) as stage:
        sweep = stage.call([[100 + row] * 10 for row in range(50)])
        stage.call([[1]])
        assert [len(ids) for ids in stage.next_pass()] == [10, 6, 1]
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
import threading, time, torch
from playground.engines.engine import TextEngine
from playground.engines.sharing.batcher import Batcher

class Busy(TextEngine):
    vocab_size = context_length = 1
    def logits(self, sequences, last, visitors):
        started.set()
        while not batcher._closed:
            time.sleep(0.01)
        return (torch.ones(1500, 1500) @ torch.ones(1500, 1500))[:1]

def run():
    rows = batcher.logits([[0]])
    while True:
        rows.exp()

started, batcher = threading.Event(), Batcher(Busy())
threading.Thread(target=run, daemon=True).start()
started.wait()
"""


def test_python_exits_cleanly_in_the_middle_of_a_pass():
    assert subprocess.run([sys.executable, "-c", _EXIT_MID_PASS], timeout=120).returncode == 0


class Noting:
    """A `SamplingRequest` that notes which were started together, and on what rows."""

    def __init__(self, name, notes):
        self.name, self.notes = name, notes

    def start_together(self, requests, logits):
        if "bad" in (names := [sampling.name for sampling in requests]):
            raise KeyError
        return lambda: self.notes.append((names, logits.tolist()))


def test_the_sampling_requests_of_one_pass_start_together_on_their_own_rows():
    notes = []
    with closing(Stage(Echo())) as stage:
        calls = [stage.call([[1], [2]], sampling=Noting("a", notes)), stage.call([[3]])]
        calls.append(stage.call([[4]], sampling=Noting("b", notes)))
        stage.finish()
        assert [call.result(10) for call in calls] == [[1, 2], [3], [4]]
    assert notes == [(["a", "b"], [1, 2, 4])]


def test_a_sampling_request_that_fails_costs_only_its_own_run():
    notes = []
    with closing(Stage(Echo())) as stage:
        bad, good = (stage.call([[1]], sampling=Noting(name, notes)) for name in ("bad", "good"))
        stage.finish()
        assert (type(bad.exception(10)), good.result(10)) == (KeyError, [1])
    assert notes == [(["good"], [1])]


def test_a_call_answered_over_several_passes_samples_by_itself():
    notes = []
    with closing(Stage(CachingEcho())) as stage:
        sweep = stage.call([[100 + row] * 10 for row in range(50)], sampling=Noting("sweep", notes))
        stage.finish()
        assert (sweep.result(10), notes) == (list(range(100, 150)), [])


@pytest.mark.parametrize(("runs", "usual_pass"), [(30, 15), (6, 6)])
def test_on_a_gpu_a_crowd_works_in_two_shifts_and_a_few_in_one(runs, usual_pass):
    class OnCard(torch.Tensor):
        is_cuda = True

    class CardEcho(Echo):
        def logits(self, sequences, last, visitors):
            return super().logits(sequences, last, visitors).as_subclass(OnCard)

    def run(number):
        with stage.batcher.admit(1, NEVER) as model:
            return [int(model.logits([[100 * number + step + 20]])) for step in range(40)]

    with closing(Stage(CardEcho())) as stage:
        results = [stage.threads.submit(run, number) for number in range(runs)]
        while len(stage.batcher._calls) < runs:
            time.sleep(0.001)
        stage.finish()
        assert [it.result(60) for it in results] == [list(range(100 * n + 20, 100 * n + 60)) for n in range(runs)]
    assert statistics.mode(map(len, stage.engine.passes.queue)) == usual_pass
