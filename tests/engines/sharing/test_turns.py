import threading
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import closing

import pytest

import playground
from playground.engines.sharing import turns
from playground.engines.sharing.turns import Turns
from playground.errors import Cancelled
from playground.runs.requests import parse
from playground.runs.service.caller import Caller
from playground.runs.service.run import run_to_end

NEVER = threading.Event()


@pytest.fixture
def threads():
    with ThreadPoolExecutor(2) as pool:
        yield pool


def test_a_run_keeps_its_turn_for_a_while_and_then_goes_behind_the_others(threads, monkeypatch):
    monkeypatch.setattr(turns, "PATIENCE_SECONDS", 60)
    monkeypatch.setattr(turns, "TURN_SECONDS", 60)
    line, first, second = Turns(), threading.Event(), threading.Event()
    line.wait(first, NEVER)
    waiting = threads.submit(line.wait, second, NEVER)
    line.wait(first, NEVER)
    assert not wait([waiting], timeout=0.2).done
    monkeypatch.setattr(turns, "TURN_SECONDS", 0)
    again = threads.submit(line.wait, first, NEVER)
    waiting.result(10)
    assert not wait([again], timeout=0.2).done
    line.leave(second)
    again.result(10)


def test_a_run_that_has_paused_loses_its_turn_and_can_go_on_later(threads, monkeypatch):
    monkeypatch.setattr(turns, "PATIENCE_SECONDS", 0.01)
    line, paused = Turns(), threading.Event()
    line.wait(paused, NEVER)
    threads.submit(line.wait, threading.Event(), NEVER).result(10)
    threads.submit(line.wait, paused, NEVER).result(10)


def test_one_thread_may_read_two_runs_by_turns(threads, monkeypatch):
    monkeypatch.setattr(turns, "PATIENCE_SECONDS", 20)
    line, tickets = Turns(), [threading.Event(), threading.Event()]
    threads.submit(lambda: [line.wait(ticket, NEVER) for ticket in tickets * 2]).result(10)


def test_a_waiting_run_can_be_stopped(threads):
    line, stop = Turns(), threading.Event()
    threads.submit(line.wait, threading.Event(), NEVER).result(10)
    stop.set()
    with pytest.raises(Cancelled):
        line.wait(threading.Event(), stop)


def test_toy_runs_take_turns_but_a_moved_knob_does_not_wait(threads, monkeypatch):
    monkeypatch.setattr(turns, "PATIENCE_SECONDS", 60)
    toy = {"table": "a: a 1", "prompt": "a"}
    with closing(playground.stream({"kind": "sample"} | toy)) as first:
        next(first)
        second = threads.submit(playground.run, {"kind": "sample", "max_new_tokens": 2} | toy)
        knob = threads.submit(run_to_end, parse({"kind": "distribution"} | toy), Caller(cached_only=True))
        assert knob.result(10).complete
        assert not wait([second], timeout=0.2).done
    assert second.result(10).outputs[0].text == " a a"
