"""HTTP runs whose reader comes late, or hangs up, through a real Gradio server."""

import json
import threading
import time
from pathlib import Path
from types import SimpleNamespace

import gradio as gr
import httpx
import pytest
from gradio_client import Client
from starlette.middleware import Middleware

import playground
from playground.runs.service import zerogpu
from playground.ui import page, results, runs
from playground.ui.runs import RunQueue

TOY = {"kind": "sample", "table": "a: a 1", "prompt": "a", "max_new_tokens": 3}
FREE = 1000


@pytest.fixture
def host(monkeypatch):
    """Two runs at a time and one waiting. Unless its seed is FREE, a run waits for the gate, or for Stop."""
    gate, queue, started, events = threading.Event(), RunQueue(), [], zerogpu.events

    def held(request, caller):
        started.append(request.seed)
        while request.seed != FREE and not gate.wait(0.01) and not caller.cancelled.is_set():
            pass
        return events(request, caller)

    def post(seed):
        posted = http.post("/call/run", json={"data": [TOY | {"seed": seed}]})
        return f"/call/run/{posted.json()['event_id']}"

    def read(address):
        return json.loads(http.get(address).text.rpartition("\ndata: ")[2])[0]

    def ended():
        return sum(event["status"] == "success" for event in list(blocks._queue.event_analytics.values()))

    monkeypatch.setattr(zerogpu, "events", held)
    monkeypatch.setenv("PLAYGROUND_MAX_RUNS", "2")
    monkeypatch.setenv("PLAYGROUND_MAX_WAITING", "1")
    with gr.Blocks(analytics_enabled=False) as blocks:
        page._endpoint(queue)
    options = {"quiet": True, "ssr_mode": False, "app_kwargs": {"middleware": [Middleware(results.Results)]}}
    _, url, _ = blocks.launch(server_name="127.0.0.1", prevent_thread_lock=True, **options)
    with httpx.Client(base_url=f"{url}gradio_api", trust_env=False, timeout=60) as http:
        yield SimpleNamespace(
            gate=gate, queue=queue, started=started, post=post, read=read, http=http, ended=ended, url=url
        )
    gate.set()
    blocks.close()


def until(condition):
    deadline = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.01)


def test_unread_runs_wait_behind_a_later_one_that_is_read_and_are_still_served(host):
    addresses = [host.post(seed) for seed in range(10)]
    until(lambda: len(host.queue.postponed) == 9)
    answer = host.read(host.post(FREE))
    assert answer["outputs"][0]["text"] == " a a a"
    assert len(host.started) == 2
    host.gate.set()
    until(lambda: host.ended() == 11)
    late = [host.read(address) for address in addresses]
    assert [trace["request"]["seed"] for trace in late] == list(range(10))
    assert late[0]["steps"][0]["choice"]["token"] == answer["steps"][0]["choice"]["token"]


def test_too_many_unread_runs_are_told_it_is_busy(host, monkeypatch):
    monkeypatch.setattr(runs, "MOST_POSTPONED", 1)
    host.post(0), host.post(1)
    until(lambda: host.queue.postponed)
    address = host.post(2)
    until(lambda: host.ended() == 1)
    assert "busy" in host.read(address)["error"]


def test_the_oldest_unread_result_is_dropped_for_a_newer_one(host, monkeypatch):
    monkeypatch.setattr(results, "MOST_RESULTS", 1)
    host.gate.set()
    first = host.post(1)
    until(lambda: host.ended() == 1)
    second = host.post(2)
    until(lambda: host.ended() == 2)
    assert "not read in time" in host.read(first)["error"]
    assert host.read(second)["complete"]


@pytest.mark.parametrize("kind", ["sample", "distribution", "text", "beam", "infill", "continue", "score", "compare"])
def test_a_result_is_the_traces_own_json_on_one_line(kind):
    trace = playground.load(Path(__file__).parents[1] / "frozen" / f"{kind}.json")
    trace.notices.append("é\u2028")
    [line] = results.as_json(trace).decode().splitlines()
    assert json.loads(line) == trace.to_dict()


def test_gradios_client_gets_the_trace(host):
    client = Client(host.url, verbose=False, analytics_enabled=False)
    assert len(client.predict(TOY | {"seed": FREE}, api_name="/run")["steps"]) == 3
    client.close()


@pytest.mark.parametrize("route", ["/run/run", "/run/run/", "/api/run"])
def test_a_direct_post_gets_the_whole_trace_whatever_its_text(host, route):
    word = "é日本\u2028x"
    request = TOY | {"seed": FREE, "stop": [word]}
    [trace] = host.http.post(route, json={"data": [request]}).json()["data"]
    assert (trace["request"]["stop"], len(trace["steps"])) == ([word], 3)


def test_a_run_stops_when_its_reader_hangs_up(host):
    with host.http.stream("GET", host.post(1)):
        until(lambda: host.started)
    until(lambda: not host.queue.running)


def test_a_run_that_was_posted_directly_stops_when_its_client_hangs_up(host):
    assert host.http.post("/run/run", json={"data": [TOY | {"seed": FREE}]}).json()["data"][0]["complete"]
    with pytest.raises(httpx.ReadTimeout):
        host.http.post("/run/run", json={"data": [TOY]}, timeout=1)
    until(lambda: len(host.started) == 2 and not host.queue.running)
