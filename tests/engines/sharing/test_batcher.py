import queue
import statistics
import subprocess
import sys
import threading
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


class Stop(threading.Event):
    """A call looks at its Stop as soon as it is waiting for a pass."""

    def __init__(self):
        super().__init__()
        self.looked_at = threading.Event()

    def is_set(self):
        self.looked_at.set()
        return super().is_set()


class HeldBatcher:
    """A batcher whose thread is held inside a first pass, so that a test decides what queues up behind it."""

    def __init__(self, engine):
        self.engine, self.batcher, self.threads = engine, Batcher(engine), ThreadPoolExecutor(40)
        self.threads.submit(self.batcher.logits, [[0]])
        engine.passes.get(timeout=10)

    def call(self, sequences, last=None, cancelled=None, sampling=None, progress=silent):
        def run():
            sampling_request.set(sampling)
            with self.batcher.admit(1, cancelled, progress) as model:
                return model.logits(sequences, last).tolist()

        cancelled = cancelled or Stop()
        result = self.threads.submit(run)
        assert cancelled.looked_at.wait(10)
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
    with closing(HeldBatcher(Echo())) as held:
        first, second = held.call([[1, 2, 3], [4]], [2, 1]), held.call([[5, 6]])
        assert held.next_pass() == [[1, 2, 3], [4], [5, 6]]
        held.finish()
        assert (first.result(10), second.result(10)) == ([2, 3, 4], [6])


def test_one_calls_exception_fails_only_that_call():
    with closing(HeldBatcher(Echo())) as held:
        before, bad, after = held.call([[1]]), held.call([[POISON]]), held.call([[2]])
        held.finish()
        assert isinstance(bad.exception(10), ZeroDivisionError)
        assert (before.result(10), after.result(10)) == ([1], [2])


def test_a_long_prompt_is_read_in_pieces_and_newcomers_join_in_between():
    with closing(HeldBatcher(CachingEcho())) as held:
        long = held.call([[1] * 349 + [7]])
        assert held.next_pass() == [[1] * 100]
        held.call([[2] * 10])
        held.call([[3]])
        assert held.next_pass() == [[2] * 10, [3], [1] * 116]
        held.finish()
        assert long.result(10) == [7]


def test_a_text_that_wants_many_rows_is_answered_in_pieces_too():
    with closing(HeldBatcher(CachingEcho())) as held:
        scored = held.call([list(range(100, 150)), [9, 8]], last=[40, 2])
        held.call([[3]])
        assert held.next_pass() == [list(range(100, 116)), [3]]
        held.finish()
        assert scored.result(10) == [*range(110, 150), 9, 8]


def test_a_long_prompt_says_how_much_of_it_has_been_read():
    with closing(HeldBatcher(CachingEcho())) as held:
        told = queue.Queue()
        long = held.call([[1] * 1000], progress=lambda *report: told.put(report))
        held.next_pass()
        held.next_pass()
        assert told.get(timeout=10) == ("Read 100 of 1,000 tokens", 0.1)
        held.finish()
        long.result(10)
        assert told.queue[-1] == ("", None)


def test_runs_too_large_for_the_cache_take_turns_and_get_the_logits_of_the_uncached_model(monkeypatch):
    def run(token):
        with batcher.admit(10**6, NEVER, lambda *_: one_waits.set()) as model:
            for length in range(300, 304):
                assert_same(model.logits([[token] * length]), expected[token][length - 300][None])
                order.append(token)
                assert one_waits.wait(10)

    monkeypatch.setenv("PLAYGROUND_KV_CACHE_MB", "1")
    monkeypatch.setattr(admission, "IDLE_SECONDS", 60)
    monkeypatch.setattr(admission, "TURN_SECONDS", 0)
    monkeypatch.setattr(admission, "TURN_READINGS", 0)
    one_waits = threading.Event()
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
    with closing(HeldBatcher(CachingEcho())) as held:
        for token in range(1, 9):
            held.call([[token] * 500])
        passes = [[(ids[0], len(ids)) for ids in held.next_pass()] for _ in range(2)]
        assert passes[0] == [*((token, 16) for token in range(1, 7)), (7, 4)]
        assert passes[1][:3] == [(8, 16), (1, 32), (2, 32)]


def test_a_sweep_is_spread_over_passes_and_does_not_hold_up_a_step():
    with closing(HeldBatcher(CachingEcho())) as held:
        sweep = held.call([[100 + row] * 10 for row in range(50)])
        held.call([[1]])
        assert [len(ids) for ids in held.next_pass()] == [10, 6, 1]
        held.finish()
        assert sweep.result(10) == list(range(100, 150))


def test_a_cancelled_run_returns_during_a_pass_and_its_prompt_is_read_no_further():
    with closing(HeldBatcher(CachingEcho())) as held:
        long = held.call([[1] * 5000], cancelled=(stop := Stop()))
        held.next_pass()
        stop.set()
        assert isinstance(long.exception(5), Cancelled)
        held.call([[2]])
        assert held.next_pass() == [[2]]


def test_closing_ends_the_thread_and_refuses_later_calls():
    before = set(threading.enumerate())
    batcher = Batcher(Echo())
    batcher.close()
    assert set(threading.enumerate()) <= before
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
import atexit, threading, torch
from playground.engines.engine import TextEngine
from playground.engines.sharing.batcher import Batcher

class Busy(TextEngine):
    vocab_size = context_length = 1
    def logits(self, sequences, last, visitors):
        started.set()
        exiting.wait()
        return (torch.ones(1500, 1500) @ torch.ones(1500, 1500))[:1]

def run():
    rows = batcher.logits([[0]])
    while True:
        rows.exp()

started, exiting, batcher = threading.Event(), threading.Event(), Batcher(Busy())
atexit.register(exiting.set)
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
    with closing(HeldBatcher(Echo())) as held:
        calls = [held.call([[1], [2]], sampling=Noting("a", notes)), held.call([[3]])]
        calls.append(held.call([[4]], sampling=Noting("b", notes)))
        held.finish()
        assert [call.result(10) for call in calls] == [[1, 2], [3], [4]]
    assert notes == [(["a", "b"], [1, 2, 4])]


def test_a_sampling_request_that_fails_costs_only_its_own_run():
    notes = []
    with closing(HeldBatcher(Echo())) as held:
        bad, good = (held.call([[1]], sampling=Noting(name, notes)) for name in ("bad", "good"))
        held.finish()
        assert (type(bad.exception(10)), good.result(10)) == (KeyError, [1])
    assert notes == [(["good"], [1])]


def test_a_call_answered_over_several_passes_samples_by_itself():
    notes = []
    with closing(HeldBatcher(CachingEcho())) as held:
        sweep = held.call([[100 + row] * 10 for row in range(50)], sampling=Noting("sweep", notes))
        held.finish()
        assert (sweep.result(10), notes) == (list(range(100, 150)), [])


@pytest.mark.parametrize(("runs", "usual_pass"), [(30, 15), (6, 6)])
def test_on_a_gpu_a_crowd_works_in_two_groups_and_a_few_in_one(runs, usual_pass):
    class OnCard(torch.Tensor):
        is_cuda = True

    class CardEcho(Echo):
        def logits(self, sequences, last, visitors):
            return super().logits(sequences, last, visitors).as_subclass(OnCard)

    def run(number):
        with held.batcher.admit(1, stops[number]) as model:
            return [int(model.logits([[100 * number + step + 20]])) for step in range(40)]

    stops = [Stop() for _ in range(runs)]
    with closing(HeldBatcher(CardEcho())) as held:
        results = [held.threads.submit(run, number) for number in range(runs)]
        assert all(stop.looked_at.wait(10) for stop in stops)
        held.finish()
        assert [it.result(60) for it in results] == [list(range(100 * n + 20, 100 * n + 60)) for n in range(runs)]
    assert statistics.mode(map(len, held.engine.passes.queue)) == usual_pass
