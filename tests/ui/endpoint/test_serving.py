"""The endpoint as one of the server's visitors: the queue, leaving, failures, the page, and ZeroGPU."""

import asyncio
import json
import sys
import threading
import time

import openai
import pytest
from playwright.sync_api import expect

from playground.runs.service import zerogpu
from playground.ui import transport
from tests.runs.service.test_class_on_zerogpu import space, token_of

pytestmark = pytest.mark.filterwarnings("ignore:deprecated")  # the client says so of legacy completions

TOY = {"model": "", "prompt": "a", "max_tokens": 3, "extra_body": {"table": "a: a 1"}}


def eventually(condition):
    deadline = time.monotonic() + 30
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.01)


@pytest.fixture
def held(monkeypatch):
    """One run at a time and one waiting. A run takes one step, and then waits until it is stopped."""
    started, events = [], zerogpu.events

    def one_step(request, caller):
        started.append(caller)
        happening = events(request, caller)
        yield next(happening)
        yield next(happening)
        caller.cancelled.wait(60)
        yield from happening

    monkeypatch.setattr(zerogpu, "events", one_step)
    monkeypatch.setenv("PLAYGROUND_MAX_RUNS", "1")
    monkeypatch.setenv("PLAYGROUND_MAX_WAITING", "1")
    return started


def give_up(site, seconds):
    with pytest.raises(openai.APITimeoutError):
        site.client.completions.create(**TOY, timeout=seconds)


def test_a_client_that_leaves_stops_its_run_or_gives_up_its_place_and_a_full_queue_says_429(site, held):
    with site.client.completions.create(**TOY, stream=True) as stream:
        assert [next(stream).choices[0].text for _ in "ab"] == ["", " a"]  # while the run is still going
        second = threading.Thread(target=give_up, args=(site, 2))
        second.start()
        eventually(lambda: site.queue.waiting)
        with pytest.raises(openai.RateLimitError, match="busy"):
            site.client.completions.create(**TOY)
        second.join()
        eventually(lambda: not site.queue.waiting)
        assert [it.cancelled.is_set() for it in held] == [False]
    eventually(lambda: not site.queue.running)
    give_up(site, 1)
    eventually(lambda: not site.queue.running)
    assert [it.cancelled.is_set() for it in held] == [True, True]


def test_a_client_that_stays_but_reads_nothing_is_dropped(site, held, monkeypatch):
    monkeypatch.setattr(transport, "PATIENCE_SECONDS", 0.1)
    body = json.dumps({"prompt": "a", "table": "a: a 1", "stream": True}).encode()
    unsent = [{"type": "http.request", "body": body}]

    async def receive():
        return unsent.pop() if unsent else await asyncio.Event().wait()

    async def send(message):
        await asyncio.Event().wait()

    scope = {"type": "http", "method": "POST", "path": "/v1/completions", "headers": [], "query_string": b""}
    asyncio.run(asyncio.wait_for(site.app(scope, receive, send), 30))
    assert [it.cancelled.is_set() for it in held] == [True]


def test_a_failure_is_a_500_or_an_error_in_the_stream_and_neither_quotes_the_prompt(site, monkeypatch, caplog):
    def failing(request, caller, events=zerogpu.events):
        yield next(events(request, caller))
        raise RuntimeError(request.table)

    monkeypatch.setattr(zerogpu, "events", failing)
    with pytest.raises(openai.InternalServerError, match="went wrong"):
        site.client.completions.create(**TOY)
    stream = site.client.completions.create(**TOY, stream=True)
    with pytest.raises(openai.APIError, match="went wrong"):
        list(stream)
    assert "RuntimeError" in caplog.text
    assert "a: a 1" not in caplog.text


def test_behind_gradios_middleware_a_client_that_leaves_stops_its_run_too(served, server_log):
    def cancelled():
        return server_log.read_text().count("outcome=cancelled")

    endless = {"model": "smollm2-135m", "prompt": "a", "max_tokens": 2000, "logit_bias": {"260": 100}}
    with openai.OpenAI(base_url=f"{served}/v1", api_key="unused", max_retries=0) as client:
        before = cancelled()
        with client.completions.create(**endless, stream=True) as stream:
            next(stream)
        eventually(lambda: cancelled() >= before + 1)
        with pytest.raises(openai.APITimeoutError):
            client.completions.create(**endless, timeout=1)
        eventually(lambda: cancelled() >= before + 2)


def test_on_the_pages_own_port_a_replys_link_shows_the_same_text(served, server_log, newcomer):
    with openai.OpenAI(base_url=f"{served}/v1", api_key="unused") as client:
        messages = [{"role": "user", "content": "Describe a quokka."}]
        reply = client.chat.completions.create(model="smollm2-135m", messages=messages, max_tokens=8)
        chunks = list(client.completions.create(model="smollm2-135m", prompt="A quokka is", max_tokens=8, stream=True))
    assert "quokka" not in server_log.read_text()

    visitor = newcomer().open(reply.playground["link"]).on("chat")
    expect(visitor.panel()).to_contain_text("the same result as the sender's")
    assert visitor.trace()["outputs"][0]["text"] == reply.choices[0].message.content
    visitor.open(chunks[-1].playground["link"]).on("sampler")
    expect(visitor.panel()).to_contain_text("the same result as the sender's")
    assert visitor.trace()["outputs"][0]["text"] == "".join(it.choices[0].text for it in chunks)


@pytest.mark.skipif(sys.platform != "linux", reason="spaces reads /proc")
def test_on_zerogpu_a_run_is_charged_to_its_own_client(tmp_path):
    with space(tmp_path, 32) as (url, scheduler), openai.OpenAI(base_url=f"{url}/v1", api_key="unused") as client:
        scheduler.quotas = {token_of(1): 5}
        scheduler.lending.set()

        def ask(number):
            return client.with_options(max_retries=0).completions.create(
                model="qwen3-0.6b", prompt="a", max_tokens=1, extra_headers={"X-IP-Token": token_of(number)}
            )

        assert [it.id for it in client.models.list()] == ["qwen3-0.6b", "smollm2-135m"]
        with pytest.raises(openai.RateLimitError, match="5s left"):
            ask(1)
        assert ask(0).usage.completion_tokens == 1
    assert [loan.visitor for loan in scheduler.loans] == [token_of(0)]
