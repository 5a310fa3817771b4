"""Visitors, through the real Gradio server and the real `spaces` package, with a stand-in scheduler and no card."""

import asyncio
import base64
import json
import socket
import sys
import threading
from contextlib import contextmanager

import httpx
import psutil
import pytest

from playground.files.traces import read_trace
from playground.lessons import check_challenge, lesson_cards
from playground.lessons.shelf import lessons
from scripts.local_server import server_process
from tests.runs.service.mock_scheduler import Scheduler
from tests.tiny_models import Host

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="spaces reads /proc")

CLASS = 30
PATIENCE_SECONDS = 300


@contextmanager
def space(folder, max_runs, *, real_small_model=False):
    host = Host(folder)
    if not real_small_model:
        host.offer("smollm2-135m", "llama")
    host.offer("qwen3-0.6b", "llama", parameters=600_000_000)
    host.offer("modernbert", "bert")
    (folder / "cgroup").write_text("0::/space\n")
    scheduler = Scheduler()
    threading.Thread(target=scheduler.serve_forever, daemon=True).start()
    environment = {
        "SPACES_ZERO_GPU": "true",
        "SPACES_ZERO_DEVICE_API_URL": scheduler.url,
        "ZEROGPU_PROC_SELF_CGROUP_PATH": str(folder / "cgroup"),
        "CUDA_VISIBLE_DEVICES": "",
        "PLAYGROUND_MODELS_DIR": str(folder),
        "PLAYGROUND_ZEROGPU_MODELS": "qwen3-0.6b",
        "PLAYGROUND_MAX_RUNS": str(max_runs),
    }
    with server_process(environment, None, "tests.runs.service.space_without_a_card") as (url, process):
        try:
            yield url, scheduler
        finally:
            scheduler.lending.set()
            for worker in psutil.Process(process).children():
                worker.kill()
    scheduler.shutdown()
    scheduler.server_close()


def token_of(number):
    """Shaped like the Hub's, which `spaces` decodes."""
    return f"header.{base64.urlsafe_b64encode(json.dumps({'user': number}).encode()).decode()}.signature"


def request_of(number):
    """Each visitor's length limit is higher than the last one's, so the seconds asked for tell whose run it is."""
    return {
        "kind": "sample",
        "model": "qwen3-0.6b",
        "prompt": f"visitor {number}",
        "max_new_tokens": 50 * (number + 1),
        "force": {0: 70, 1: 71, 2: 72},
        "stop_token_ids": [72],
    }


class Browser:
    """Sends what the page's scripts send, or what a script sends to /run."""

    def __init__(self, http):
        self.http, self.heard = http, set()

    async def run(self, number, request, *, by_page):
        headers = {"X-IP-Token": token_of(number)}
        if by_page:
            reading = self.http.stream("POST", "/playground/run", json={"request": request}, headers=headers)
        else:
            posted = await self.http.post("/gradio_api/call/run", json={"data": [request]}, headers=headers)
            reading = self.http.stream("GET", f"/gradio_api/call/run/{posted.json()['event_id']}")
        async with reading as stream:
            self.heard.add(number)
            text = await stream.aread()
        if not by_page:
            return json.loads(text.rpartition(b"\ndata: ")[2])[0]
        *_, last = (line for line in map(json.loads, text.splitlines()) if line.keys() & {"trace", "error"})
        return last.get("trace", last)


def visit(url, scene):
    async def in_a_browser():
        limits = httpx.Limits(max_connections=None, max_keepalive_connections=0)  # A reused one may just be expiring.
        async with httpx.AsyncClient(base_url=url, timeout=None, limits=limits, trust_env=False) as http:
            return await asyncio.wait_for(scene(Browser(http)), PATIENCE_SECONDS)

    return asyncio.run(in_a_browser())


@pytest.mark.parametrize("max_runs", [32, 4], ids=["all at once", "most have to wait"])
def test_each_of_thirty_visitors_is_served_and_charged_for_their_own_run(tmp_path, max_runs):
    async def scene(browser):
        scheduler.lending.set()  # for a first call, which asks for time to compile whatever its length
        await browser.run(CLASS, request_of(CLASS), by_page=True)
        while not all(loan.outcome for loan in scheduler.loans):
            await asyncio.sleep(0.05)
        for record in (scheduler.lending, scheduler.loans, browser.heard):
            record.clear()
        runs = [browser.run(number, request_of(number), by_page=number % 3 > 0) for number in range(CLASS)]
        everyone = asyncio.gather(*runs)
        # No run may end before all have arrived.
        while not everyone.done() and (len(browser.heard), len(scheduler.loans)) != (CLASS, min(max_runs, CLASS)):
            await asyncio.sleep(0.05)
        scheduler.lending.set()
        return await everyone

    with space(tmp_path, max_runs) as (url, scheduler):
        traces = visit(url, scene)
    assert [trace.get("error") for trace in traces] == [None] * CLASS
    assert [trace["request"]["prompt"] for trace in traces] == [f"visitor {number}" for number in range(CLASS)]
    assert [trace["outputs"][0]["token_ids"] for trace in traces] == [[70, 71, 72]] * CLASS
    assert len({loan.seconds for loan in scheduler.loans}) == CLASS
    by_length = sorted(scheduler.loans, key=lambda loan: loan.seconds)
    assert [(loan.visitor, loan.outcome) for loan in by_length] == [(token_of(number), "ok") for number in range(CLASS)]


def test_the_end_of_a_quota_buys_a_shorter_call_and_a_spent_one_is_refused_in_one_line(tmp_path):
    async def scene(browser):
        return [await browser.run(number, request_of(CLASS), by_page=True) for number in (0, 1)]

    with space(tmp_path, 32) as (url, scheduler):
        scheduler.quotas = {token_of(0): 25, token_of(1): 5}
        scheduler.lending.set()
        served, refused = visit(url, scene)
    assert served["complete"]
    assert [loan.visitor for loan in scheduler.loans] == [token_of(0)]
    assert refused["error"].startswith("ZeroGPU quota exceeded: ")
    assert "5s left" in refused["error"]


@pytest.fixture(scope="module")
def course(tmp_path_factory):
    """The lessons' own model on the CPU, and a new fork for every call."""
    with space(tmp_path_factory.mktemp("course"), 32, real_small_model=True) as (url, scheduler):
        scheduler.idle = False
        scheduler.lending.set()
        yield url, scheduler


def test_thirty_visitors_finish_a_class_for_nothing_and_the_card_works_during_it_and_after(course):
    url, scheduler = course
    scheduler.loans.clear()
    scheduler.quotas = {token_of(number): 0 for number in range(CLASS)}
    cards = lesson_cards()
    names = [card.id for card in cards if card.topic == cards[0].topic]
    small = {"kind": "sample", "model": "smollm2-135m", "prompt": "The capital of France is", "temperature": 0}
    mixed = {"kind": "compare", "runs": {"small": small | {"max_new_tokens": 1}, "large": request_of(0)}}

    async def student(browser, number):
        passed = []
        for name in names:
            trace = await browser.run(number, lessons()[name].solution.model_dump(mode="json"), by_page=False)
            passed.append(check_challenge(name, read_trace(json.dumps(trace).encode())).passed)
        return passed

    async def scene(browser):
        students = asyncio.gather(*(student(browser, number) for number in range(CLASS)))
        comparisons = []
        while len(comparisons) < 3 and not students.done():
            comparisons.append(await browser.run(CLASS, mixed, by_page=False))
        return await students, [*comparisons, await browser.run(CLASS, mixed, by_page=False)]

    verdicts, comparisons = visit(url, scene)
    assert verdicts == [[True] * len(names)] * CLASS
    assert [it["steps"][0]["text"] for it in comparisons if it["complete"]] == [" Paris"] * len(comparisons)
    assert [loan.visitor for loan in scheduler.loans] == [token_of(CLASS)] * len(comparisons)


@pytest.mark.parametrize(
    ("route", "body"),
    [
        ("/v1/completions", {"model": "qwen3-0.6b", "prompt": "a", "max_tokens": 1}),
        ("/playground/run", {"request": request_of(0)}),
    ],
)
def test_a_bystanders_connection_ends_when_the_server_closes_it_though_a_worker_was_forked(course, route, body):
    url, scheduler = course
    loans = len(scheduler.loans)
    with socket.create_connection(("127.0.0.1", httpx.URL(url).port), timeout=60) as bystander:
        bystander.sendall(b"GET /v1/models HTTP/1.1\r\nHost: space\r\n")  # Unfinished, so it cannot time out.
        httpx.post(url + route, json=body, headers={"X-IP-Token": token_of(CLASS)}, timeout=60, trust_env=False)
        bystander.sendall(b"Connection: close\r\n\r\n")
        assert b"".join(iter(lambda: bystander.recv(4096), b"")).startswith(b"HTTP/1.1 200")
    assert len(scheduler.loans) == loans + 1
