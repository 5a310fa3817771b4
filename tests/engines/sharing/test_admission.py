import queue
import threading
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import ExitStack, contextmanager

import pytest

from playground.engines.sharing import admission
from playground.engines.sharing.admission import Admission
from playground.errors import Cancelled
from playground.progress import silent

NEVER = threading.Event()


@contextmanager
def admitted(room, tokens, cancelled, progress=silent):
    """A run whose first call used all the tokens that it expects to need."""
    with room.reserve(tokens, cancelled, progress) as reservation:
        with room.during_call(reservation, tokens, 1):
            pass
        yield reservation


@pytest.fixture
def visit(monkeypatch):
    """Ask for a reservation from another thread, and leave at once."""
    monkeypatch.setattr(admission, "IDLE_SECONDS", 60)

    def enter(room, tokens, cancelled, progress):
        with admitted(room, tokens, cancelled, progress):
            return "admitted"

    with ThreadPoolExecutor(4) as threads:
        yield lambda room, tokens, cancelled=NEVER, tell=silent: threads.submit(enter, room, tokens, cancelled, tell)


def is_waiting(visitor) -> bool:
    return not wait([visitor], timeout=0.2).done


def test_large_runs_wait_for_room_in_order_and_a_small_one_passes_them(visit):
    room = Admission(100)
    with admitted(room, 60, NEVER):
        assert visit(room, 15).result(10) == "admitted"
        assert is_waiting(large := visit(room, 16))
        assert is_waiting(medium := visit(room, 7))
        assert visit(room, 6).result(10) == "admitted"
    assert large.result(10) == medium.result(10) == "admitted"


def test_a_run_that_could_never_fit_waits_only_for_large_ones_and_keeps_no_small_one_out(visit):
    room = Admission(100)
    with admitted(room, 7, NEVER):
        assert is_waiting(huge := visit(room, 1000))
    assert huge.result(10) == "admitted"
    with admitted(room, 6, NEVER):
        assert visit(room, 1000).result(10) == "admitted"
    with admitted(room, 1000, NEVER):
        assert visit(room, 6).result(10) == "admitted"


def test_small_runs_overflow_into_the_rest_of_the_cache_but_never_past_it(visit):
    room = Admission(100)
    with ExitStack() as reservations:
        for _ in range(19):
            reservations.enter_context(admitted(room, 5, NEVER)).thread = 0  # as if another visitor's
        assert visit(room, 5).result(10) == "admitted"
        reservations.enter_context(admitted(room, 5, NEVER))
        assert is_waiting(visit(room, 1))


def test_a_large_run_makes_way_when_its_turn_is_over_and_then_goes_on(visit, monkeypatch):
    clock, messages = [0.0], []
    monkeypatch.setattr(admission, "monotonic", lambda: clock[0])
    room = Admission(100)
    with room.reserve(1000, NEVER, lambda message, share: messages.append(message)) as reservation:
        with room.during_call(reservation, 1000, 1):
            visitor = visit(room, 50)
        for clock[0] in (20, 59):  # Its first call took 20 seconds, so its turn lasts 60.
            with room.during_call(reservation, 1, 1):
                assert is_waiting(visitor)
        clock[0] = 61
        with room.during_call(reservation, 1, 1):
            pass
        assert visitor.result(10) == "admitted"
        assert "number 2 in the queue" in messages[0]
        assert messages[-1] == ""
        assert is_waiting(visit(room, 50))


@pytest.mark.parametrize(("rows", "steps"), [(1, 81), (8, 11)])
def test_a_run_with_a_high_limit_passes_a_large_one_until_it_has_grown_large_itself(visit, rows, steps):
    def chat():
        with room.reserve(2048, stop, lambda *_: stop.set()) as reservation:
            for length in range(20, 2048):
                with room.during_call(reservation, length, rows):
                    done.append(length)

    room, stop, done = Admission(1600), threading.Event(), []
    with admitted(room, 1600, NEVER), ThreadPoolExecutor(1) as thread:
        assert isinstance(thread.submit(chat).exception(10), Cancelled)  # which it is once it has to wait
    assert len(done) == steps


def test_a_waiting_run_can_be_cancelled_and_leaves_the_queue(visit):
    room, stop = Admission(100), threading.Event()
    with admitted(room, 60, NEVER):
        assert is_waiting(visitor := visit(room, 60, stop))
        stop.set()
        assert isinstance(visitor.exception(10), Cancelled)
        assert visit(room, 10).result(10) == "admitted"


def test_only_a_run_that_waits_is_told_its_place(visit):
    room, messages, stop = Admission(100), queue.Queue(), threading.Event()
    with admitted(room, 100, NEVER, lambda message, share: messages.put(message)):
        assert messages.empty()
        assert is_waiting(visit(room, 10, stop))
        visit(room, 10, tell=lambda message, share: messages.put(message))
        assert "number 2 in the queue" in messages.get(timeout=10)
        stop.set()
        assert "number 1 in the queue" in messages.get(timeout=10)
    assert messages.get(timeout=10) == ""


def test_one_thread_may_hold_two_reservations(visit):
    room = Admission(100)
    with admitted(room, 80, NEVER), admitted(room, 80, NEVER):
        assert is_waiting(visit(room, 10))


def test_an_abandoned_run_does_not_keep_others_out_but_a_working_one_does(visit, monkeypatch):
    monkeypatch.setattr(admission, "IDLE_SECONDS", 0.01)
    room = Admission(100)
    with admitted(room, 100, NEVER) as reservation:
        with room.during_call(reservation, 1, 1):
            assert is_waiting(visitor := visit(room, 100))
        assert visitor.result(10) == "admitted"
