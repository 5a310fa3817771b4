"""`/run`, through Gradio's own client and without it. A change in Gradio's protocol shows here."""

import json
from pathlib import Path

import httpx
import pytest
from gradio_client import Client

import playground
from playground.ui import run_api
from tests.ui.serving import FREE, TOY, serving, until


@pytest.fixture
def site(monkeypatch):
    monkeypatch.setattr(run_api, "UNREAD_BYTES", 10 * run_api.SMALLEST_BYTES)
    monkeypatch.setattr(run_api, "HEARTBEAT_SECONDS", 0)
    with serving() as site:
        yield site.hold_runs(monkeypatch)


@pytest.fixture
def client(site):
    client = Client(site.url, verbose=False, analytics_enabled=False)
    yield client
    client.close()


def test_a_posted_request_runs_when_it_is_read_and_past_the_limit_the_oldest_is_dropped(site):
    dropped, *addresses = [site.post(TOY | {"seed": seed}) for seed in range(11)]
    site.gate.set()
    assert "Post it again" in site.read(dropped)["error"]
    assert not site.started
    assert [site.read(address)["request"]["seed"] for address in addresses] == list(range(1, 11))
    assert "read already" in site.read(addresses[0])["error"]


@pytest.mark.parametrize("kind", ["sample", "distribution", "text", "beam", "infill", "continue", "score", "compare"])
def test_a_result_is_the_traces_own_json_on_one_line(kind):
    trace = playground.load(Path(__file__).parents[1] / "frozen" / f"{kind}.json")
    trace.notices.append("é\u2028")
    [line] = run_api.as_json(trace).decode().splitlines()
    assert json.loads(line) == trace.to_dict()


def test_gradios_client_gets_each_of_its_jobs_traces_as_it_ends(site, client):
    slow = client.submit(TOY | {"seed": 1}, api_name="/run")
    until(lambda: site.started)
    assert len(client.predict(request=TOY | {"seed": FREE}, api_name="/run")["steps"]) == 3
    assert "top_p" in client.predict(json.dumps(TOY | {"top_p": 2}), api_name="/run")["error"]
    assert not slow.done()
    site.gate.set()
    assert slow.result(60)["request"]["seed"] == 1
    assert [client.predict(TOY | {"seed": seed}, api_name="/run")["request"]["seed"] for seed in (2, 3)] == [2, 3]
    assert not site.page.state_holder.session_data


def test_gradios_client_can_cancel_a_job(site, client):
    job = client.submit(TOY, api_name="/run")
    until(lambda: site.started)
    job.cancel()
    until(lambda: not site.queue.running)


def test_the_request_may_be_named_as_on_gradios_api_page(site):
    posted = site.http.post("/gradio_api/call/v2/run", json={"request": TOY | {"seed": FREE}}).json()
    assert site.read(f"/gradio_api/call/v2/run/{posted['event_id']}")["complete"]


@pytest.mark.parametrize("route", ["run/run", "run/run/", "api/run"])
def test_a_direct_post_gets_the_whole_trace_whatever_its_text(site, route):
    word = "é日本\u2028x"
    request = TOY | {"seed": FREE, "stop": [word]}
    [trace] = site.http.post(f"/gradio_api/{route}", json={"data": [request]}).json()["data"]
    assert (trace["request"]["stop"], len(trace["steps"])) == ([word], 3)


@pytest.mark.parametrize("body", [[], {}, {"data": []}, {"data": [TOY, TOY]}, {"data": "a"}])
def test_a_body_of_another_shape_is_told_the_right_one(site, body):
    with pytest.raises(httpx.HTTPStatusError, match="400") as refusal:
        site.http.post("/gradio_api/call/run", json=body).raise_for_status()
    assert '{"data": [' in refusal.value.response.json()["error"]


def test_a_run_stops_when_its_reader_hangs_up(site):
    with site.http.stream("GET", site.post(TOY)):
        until(lambda: site.started)
    until(lambda: not site.queue.running)


def test_a_run_that_was_posted_directly_stops_when_its_client_hangs_up(site):
    with site.http.stream("POST", "/gradio_api/run/run", json={"data": [TOY]}):
        until(lambda: site.started)
    until(lambda: not site.queue.running)
