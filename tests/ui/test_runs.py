import asyncio
import contextvars
import itertools
import json
import logging
import threading

import pytest

from playground.runs.service import zerogpu
from playground.ui import feed
from playground.ui.runs import RunQueue

TOY = {"kind": "sample", "table": "a: a 1", "prompt": "a", "max_new_tokens": 3}


@pytest.fixture
def gate(monkeypatch):
    """One run at a time and one waiting. Each run waits at the gate until it opens, or until the run is stopped."""
    opened, events = threading.Event(), zerogpu.events

    def held(request, caller):
        while not opened.wait(0.01) and not caller.cancelled.is_set():
            pass
        if request.prompt == "secret":
            raise RuntimeError(request.prompt)
        return events(request, caller)

    monkeypatch.setattr(zerogpu, "events", held)
    monkeypatch.setenv("PLAYGROUND_MAX_RUNS", "1")
    monkeypatch.setenv("PLAYGROUND_MAX_WAITING", "1")
    yield opened
    opened.set()


async def rest(stream):
    texts = [text async for text in stream]
    assert all(later.startswith(earlier) for earlier, later in itertools.pairwise(texts))
    return [json.loads(line) for line in texts[-1].splitlines()]


def steps(lines):
    return sum("step" in line for line in lines)


def test_past_capacity_a_visitor_sees_their_place_and_past_the_queue_is_told_it_is_busy(gate):
    async def scene():
        queue = RunQueue()
        first, second, third = (queue.lines(name, TOY, recall=False) for name in "abc")
        await anext(first)
        assert "number 1 in the queue" in await anext(second)
        assert "busy" in (await rest(third))[1]["error"]
        assert "busy" in (await queue.result(TOY))["error"]
        gate.set()
        assert [steps(await rest(stream)) for stream in (first, second)] == [3, 3]
        assert (len(queue.running), len(queue.waiting), queue.has("a")) == (0, 0, False)

    asyncio.run(scene())


def test_stop_gives_up_a_place_and_a_closed_tab_lets_the_next_run_in(gate):
    async def scene():
        queue = RunQueue()
        first, second, third = (queue.lines(name, TOY, recall=False) for name in "abc")
        await anext(first)
        await anext(second)
        queue.stop("b")
        assert steps(await rest(second)) == 0
        await anext(third)
        [abandoned] = queue.running
        await first.aclose()
        await abandoned.over.wait()
        assert not abandoned.events[-1].complete
        gate.set()
        assert steps(await rest(third)) == 3

    asyncio.run(scene())


def test_an_exception_fails_one_request_and_its_text_stays_out_of_the_log(gate, caplog, monkeypatch):
    monkeypatch.setattr(logging.getLogger("playground"), "propagate", True)
    gate.set()

    async def scene():
        queue = RunQueue()
        return await asyncio.gather(queue.result(TOY | {"prompt": "secret"}), queue.result(TOY))

    failed, served = asyncio.run(scene())
    assert "Something went wrong" in failed["error"]
    assert served["outputs"][0]["text"] == " a a a"
    assert "RuntimeError" in caplog.text
    assert "secret" not in caplog.text


def test_a_run_that_had_to_wait_starts_in_its_own_visitors_context(gate, monkeypatch):
    visitor, seen, held = contextvars.ContextVar("visitor"), {}, zerogpu.events

    def noted(request, caller):
        seen[request.seed] = visitor.get()
        return held(request, caller)

    async def visit(queue, number):
        visitor.set(number)
        return await queue.result(TOY | {"seed": number})

    async def scene():
        queue = RunQueue()
        visits = asyncio.gather(visit(queue, 1), visit(queue, 2))
        while not queue.waiting:
            await asyncio.sleep(0.01)
        gate.set()
        await visits

    monkeypatch.setattr(zerogpu, "events", noted)
    asyncio.run(scene())
    assert seen == {1: 1, 2: 2}


@pytest.mark.parametrize("confirms", [True, False])
def test_a_slow_page_is_sent_only_a_window_at_a_time_and_misses_nothing(confirms, monkeypatch):
    monkeypatch.setattr(feed, "WINDOW", 5000)
    monkeypatch.setattr(feed, "PATIENCE_SECONDS", 60 if confirms else 0)

    async def scene():
        queue, read, longest = RunQueue(), [], 0
        async for text in queue.lines("a", TOY | {"max_new_tokens": 100}, recall=False):
            head, *kept = map(json.loads, text.splitlines())
            read += kept[len(read) - head["dropped"] :]
            longest = max(longest, len(text))
            for run in list(queue.running):
                await run.over.wait()
            if confirms:
                queue.confirm("a", len(read))
        return read, longest

    read, longest = asyncio.run(scene())
    assert [line["step"]["step"] for line in read if "step" in line] == list(range(100))
    assert (read[-2]["trace"]["complete"], read[-1]) == (True, {"over": True})
    assert (longest < 12_000) == confirms
