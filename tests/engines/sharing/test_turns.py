import threading
import time
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import closing
from types import SimpleNamespace

import pytest

import playground
from playground.engines.running import table
from playground.engines.running.toy import taking_turns
from playground.engines.sharing import turns
from playground.engines.sharing.turns import FairTurns, Turns
from playground.errors import Cancelled
from playground.runs.requests import parse
from playground.runs.service.caller import Caller
from playground.runs.service.run import run_to_end


@pytest.fixture
def threads():
    with ThreadPoolExecutor(2) as pool:
        yield pool


def go_on():
    """The `waiting` of a thread that never gives up."""


def test_a_busy_thread_cannot_take_two_turns_while_another_waits(threads):
    def take_turn(name):
        with lock.turn(has_waited.set):
            order.append(name)

    lock, order, has_waited = Turns(), [], threading.Event()
    with lock.turn():
        other = threads.submit(take_turn, "other")
        assert has_waited.wait(10)
    take_turn("busy")
    other.result(10)
    assert order == ["other", "busy"]


def test_no_two_threads_ever_have_the_turn(monkeypatch):
    def work(_):
        for _ in range(20):
            with lock.turn():
                lock.share()
                assert inside.acquire(blocking=False)
                time.sleep(0)
                inside.release()

    monkeypatch.setattr(turns, "FREE_SECONDS", 0)
    lock, inside = FairTurns(), threading.Lock()
    with ThreadPoolExecutor(6) as crowd:
        list(crowd.map(work, range(6)))


@pytest.mark.parametrize("pauses", [True, False])
@pytest.mark.parametrize(("held", "rests"), [(0.02, []), (0.2, [0.2]), (12, [0.25])])
def test_a_thread_that_kept_another_waiting_rests_as_long_but_never_for_long(threads, monkeypatch, pauses, held, rests):
    def other():
        with lock.turn(has_waited.set):
            pass

    clock, slept = [0.0], []
    monkeypatch.setattr(turns, "time", SimpleNamespace(monotonic=lambda: clock[0], sleep=slept.append))
    lock, has_waited = FairTurns(), threading.Event()
    with lock.turn():
        waiting = threads.submit(other)
        assert has_waited.wait(10)
        clock[0] = held
        if pauses:
            lock.share()
            assert slept == pytest.approx(rests)
    waiting.result(10)
    slept.clear()
    with lock.turn():
        assert slept == pytest.approx(rests)


def test_a_run_keeps_its_turn_for_a_while_and_then_goes_behind_the_others(threads, monkeypatch):
    def other():
        with lock.turn(has_waited.set):
            order.append("other")

    monkeypatch.setattr(turns, "TURN_SECONDS", 60)
    lock, order, has_waited = Turns(), [], threading.Event()
    lock.renew(go_on)
    threads.submit(other)
    assert has_waited.wait(10)
    for seconds in (60, 0):
        monkeypatch.setattr(turns, "TURN_SECONDS", seconds)
        lock.renew(go_on)
        order.append("first")
    assert order == ["first", "other", "first"]


def test_a_run_that_has_paused_loses_its_turn_and_can_go_on_later(threads):
    lock = Turns(longest_turn=0.01)
    lock.renew(go_on)
    threads.submit(lock.renew, go_on).result(10)
    lock.renew(go_on)


@pytest.fixture
def patient_toys(monkeypatch):
    """No toy run loses its turn by pausing."""
    monkeypatch.setattr("playground.engines.running.toy._turns", Turns())


def test_one_thread_may_read_two_toy_runs_and_hand_one_to_another_thread(threads, patient_toys):
    request = {"kind": "sample", "table": "a: a 1", "prompt": "a"}
    with closing(playground.stream(request)) as first, closing(playground.stream(request)) as second:
        assert [next(run).step for run in (first, second, first)] == [0, 0, 1]
        assert threads.submit(next, second).result(10).step == 1


def test_a_waiting_toy_run_can_be_stopped(threads, patient_toys):
    def step():
        with taking_turns(toy, stop) as model:
            model.logits([[0]])

    toy, stop = table.TableModel("a: a 1"), threading.Event()
    with taking_turns(toy, threading.Event()) as first:
        first.logits([[0]])
        stop.set()
        assert isinstance(threads.submit(step).exception(10), Cancelled)


def test_toy_runs_take_turns_but_a_moved_knob_does_not_wait(threads, patient_toys):
    toy = {"table": "a: a 1", "prompt": "a"}
    with closing(playground.stream({"kind": "sample"} | toy)) as first:
        next(first)
        second = threads.submit(playground.run, {"kind": "sample", "max_new_tokens": 2} | toy)
        knob = threads.submit(run_to_end, parse({"kind": "distribution"} | toy), Caller(cached_only=True))
        assert knob.result(10).complete
        assert not wait([second], timeout=0.2).done
    assert second.result(10).outputs[0].text == " a a"
