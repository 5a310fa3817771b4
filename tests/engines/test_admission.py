import queue
import threading
from concurrent.futures import ThreadPoolExecutor, wait

import pytest

from playground.engines import admission
from playground.engines.admission import Admission
from playground.errors import Cancelled

NEVER = threading.Event()


@pytest.fixture
def visit(monkeypatch):
    """Ask for a seat from another thread, and leave at once."""
    monkeypatch.setattr(admission, "IDLE_SECONDS", 60)

    def enter(room, tokens, cancelled, progress):
        with room.seat(tokens, cancelled, progress):
            return "seated"

    with ThreadPoolExecutor(4) as threads:
        yield lambda room, tokens, cancelled=NEVER, tell=None: threads.submit(enter, room, tokens, cancelled, tell)


def is_waiting(visitor) -> bool:
    return not wait([visitor], timeout=0.2).done


def test_runs_wait_for_room_and_a_small_one_does_not_overtake(visit):
    room = Admission(100)
    with room.seat(60, NEVER):
        assert visit(room, 40).result(10) == "seated"
        assert is_waiting(large := visit(room, 41))
        assert is_waiting(small := visit(room, 1))
    assert large.result(10) == small.result(10) == "seated"


def test_a_run_that_could_never_fit_runs_alone(visit):
    room = Admission(100)
    with room.seat(1, NEVER):
        assert is_waiting(huge := visit(room, 1000))
    assert huge.result(10) == "seated"


def test_a_waiting_run_can_be_cancelled_and_leaves_the_line(visit):
    room, stop = Admission(100), threading.Event()
    with room.seat(60, NEVER):
        assert is_waiting(visitor := visit(room, 60, stop))
        stop.set()
        assert isinstance(visitor.exception(10), Cancelled)
        assert visit(room, 10).result(10) == "seated"


def test_only_a_run_that_waits_is_told_its_place(visit):
    room, messages, stop = Admission(100), queue.Queue(), threading.Event()
    with room.seat(100, NEVER, lambda message, share: messages.put(message)):
        assert messages.empty()
        assert is_waiting(visit(room, 1, stop))
        visit(room, 1, tell=lambda message, share: messages.put(message))
        assert "number 2 in the queue" in messages.get(timeout=10)
        stop.set()
        assert "number 1 in the queue" in messages.get(timeout=10)
    assert messages.get(timeout=10) == ""


def test_one_thread_may_hold_two_seats(visit):
    room = Admission(100)
    with room.seat(80, NEVER), room.seat(80, NEVER):
        assert is_waiting(visit(room, 1))


def test_an_abandoned_run_does_not_keep_others_out_but_a_working_one_does(visit, monkeypatch):
    monkeypatch.setattr(admission, "IDLE_SECONDS", 0.01)
    room = Admission(100)
    with room.seat(100, NEVER) as seat:
        entered, seat.idle_since = seat.idle_since, None
        assert is_waiting(visitor := visit(room, 100))
        seat.idle_since = entered
        assert visitor.result(10) == "seated"
