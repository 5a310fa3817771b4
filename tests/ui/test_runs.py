"""The page's runs: the queue, Stop, leaving, failures and slow readers."""

import asyncio
import json
import logging
from concurrent.futures import ThreadPoolExecutor

import pytest
from gradio.context import LocalContext

from playground.runs.service import zerogpu
from playground.ui import page_routes, transport
from tests.ui.serving import FREE, TOY, serving, until


@pytest.fixture
def site(monkeypatch):
    """One run at a time and one waiting."""
    monkeypatch.setenv("PLAYGROUND_MAX_RUNS", "1")
    monkeypatch.setenv("PLAYGROUND_MAX_WAITING", "1")
    with serving() as site:
        yield site.hold_runs(monkeypatch)


def steps(lines):
    lines = list(lines)
    assert lines[-1] == {"over": True}
    return sum("step" in line for line in lines)


def test_past_capacity_a_visitor_sees_their_place_and_past_the_queue_is_told_it_is_busy(site):
    with site.stream(TOY) as first:
        next(first)
        with site.stream(TOY) as second:
            next(second)
            assert "number 1 in the queue" in next(second)["status"][0]
            with site.stream(TOY) as third:
                assert "busy" in next(third)["error"]
            assert "busy" in site.read(site.post(TOY))["error"]
            site.gate.set()
            assert [steps(first), steps(second)] == [3, 3]
    assert (len(site.queue.running), len(site.queue.waiting)) == (0, 0)


def test_stop_gives_up_a_place_or_ends_a_run_with_its_trace_so_far(site):
    with site.stream(TOY) as first:
        running = next(first)
        with site.stream(TOY) as second:
            site.http.post("/playground/stop", json=next(second))
            assert steps(second) == 0
        assert len(site.started) == 1
        site.http.post("/playground/stop", json=running)
        *_, last, over = first
    assert (last["trace"]["complete"], over) == (False, {"over": True})


def test_a_closed_tab_stops_its_run(site):
    with site.stream(TOY) as lines:
        next(lines)
        [abandoned] = site.queue.running
    until(lambda: not site.queue.running)
    assert not abandoned.events[-1].complete


def test_a_quiet_run_shows_that_its_connection_still_works(site, monkeypatch):
    monkeypatch.setattr(page_routes, "QUIET_SECONDS", 0)
    with site.stream(TOY) as lines:
        assert [next(lines) for _ in range(3)][1:] == [{"status": None}] * 2


def test_an_exception_fails_one_request_and_its_text_stays_out_of_the_log(site, caplog, monkeypatch):
    def failing(request, caller, events=zerogpu.events):
        if request.prompt == "secret":
            raise RuntimeError(request.prompt)
        return events(request, caller)

    monkeypatch.setattr(logging.getLogger("playground"), "propagate", True)
    monkeypatch.setattr(zerogpu, "events", failing)
    with site.stream(TOY | {"prompt": "secret"}) as lines:
        assert "Something went wrong" in list(lines)[1]["error"]
    assert site.read(site.post(TOY | {"seed": FREE}))["outputs"][0]["text"] == " a a a"
    assert "RuntimeError" in caplog.text
    assert "secret" not in caplog.text


@pytest.mark.parametrize("route", ["/playground/run", "/gradio_api/run/run", "/v1/completions"])
def test_a_run_that_had_to_wait_starts_with_its_own_senders_request_and_the_page(site, monkeypatch, route):
    """Both are in Gradio's private `LocalContext`, where ZeroGPU looks for them."""
    seen = {}

    def noted(request, caller, events=zerogpu.events):
        seen[request.seed] = LocalContext.request.get().headers["x-ip-token"], LocalContext.blocks.get()
        return events(request, caller)

    def visit(seed):
        request = TOY | {"seed": seed}
        body = {"table": "a: a 1", "prompt": "a", "seed": seed} if "v1" in route else {"request": request}
        site.http.post(route, json=body, headers={"X-IP-Token": f"token {seed}"}).raise_for_status()

    monkeypatch.setattr(zerogpu, "events", noted)
    with ThreadPoolExecutor(2) as visitors:
        visits = visitors.map(visit, (1, 2))
        until(lambda: site.queue.waiting)
        site.gate.set()
        list(visits)
    assert seen == {1: ("token 1", site.page), 2: ("token 2", site.page)}


def read_slowly(site, request, reading):
    """Straight from the app, since a socket's buffers would take a whole small run."""
    unsent, chunks = [{"type": "http.request", "body": json.dumps({"request": request}).encode()}], []

    async def receive():
        return unsent.pop() if unsent else await asyncio.Event().wait()

    async def send(message):
        chunks.append(message.get("body", b""))
        if chunks[-1]:
            await reading()

    scope = {"type": "http", "method": "POST", "path": "/playground/run", "headers": [], "query_string": b""}
    asyncio.run(asyncio.wait_for(site.page.app(scope, receive, send), 60))
    return chunks


def test_a_slow_page_holds_no_run_up_and_is_sent_a_little_at_a_time_and_misses_nothing(site, monkeypatch):
    async def once_the_run_is_over():
        while site.queue.running:
            await asyncio.sleep(0.01)

    monkeypatch.setattr(page_routes, "CHUNK_CHARACTERS", 5000)
    chunks = read_slowly(site, TOY | {"seed": FREE, "max_new_tokens": 100}, once_the_run_is_over)
    read = [json.loads(line) for line in b"".join(chunks).splitlines()]
    assert [line["step"]["step"] for line in read if "step" in line] == list(range(100))
    assert (read[-2]["trace"]["complete"], read[-1]) == (True, {"over": True})
    assert max(map(len, chunks)) < 12_000


def test_a_page_that_stays_but_reads_nothing_is_dropped_and_its_run_stops(site, monkeypatch):
    monkeypatch.setattr(transport, "PATIENCE_SECONDS", 0.1)
    read_slowly(site, TOY, lambda: asyncio.Event().wait())
    assert [run.caller.cancelled.is_set() for run in site.queue.running] in ([], [True])
    assert site.started
