"""One visitor guesses at another's prompt, by every route. A right guess must look just like a wrong one."""

import base64
import functools
import json
import logging
import re
import secrets

import pytest

from playground.files.links import make_link, read_link
from playground.runs.requests.parsing import parse_untried
from playground.runs.service.caller import Caller
from playground.runs.service.run import run_to_end
from playground.ui.menu import Menu
from playground.ui.runs import RunQueue
from playground.ui.server import all_routes
from playground.ui.unqueued import CALLS, FROM_CACHE
from playground.visitors import SHIPPED
from tests.runs.service.asking import ask, turns
from tests.runs.service.conftest import small  # noqa: F401 (a fixture)
from tests.runs.service.test_visitors import SECRET, WRONG, passes, untimed  # noqa: F401 (a fixture)
from tests.ui.serving import TOY, serving

ANN = "the secret of Ann's browser"


@pytest.fixture
def site(small, passes):  # noqa: F811
    with serving() as site:
        by_page(site, "loading makes passes too", None)
        yield site


def sample(prompt):
    fixed = {"max_new_tokens": 2, "force": {0: 40, 1: 41}, "seed": 1}
    return {"kind": "sample", "model": "writer", "prompt": prompt, **fixed}


def chat(prompt):
    return sample(None) | {"messages": turns(prompt)}


def step(prompt):
    return {"kind": "distribution", "model": "writer", "prompt": prompt, "seed": 1}


def by_page(site, prompt, salt):
    with site.stream(sample(prompt), recall=True, cache_salt=salt) as lines:
        return [line for line in lines if "trace" in line or "step" in line or "error" in line]


def by_v1(path, request):
    def guess(site, prompt, salt):
        body = {name: value for name, value in request(prompt).items() if name != "kind" and value is not None}
        reply = site.http.post(path, json=body | {"cache_salt": salt}).json()
        return reply["choices"], reply["usage"], reply["playground"]

    return guess


def by_run(post, read=None):
    """`read` is where to ask for the result, if it does not come at once."""

    def guess(site, prompt, salt):
        session = secrets.token_hex()
        posted = site.http.post(post, json={"data": [step(prompt) | {"cache_salt": salt}], "session_hash": session})
        if not read:
            return posted.json()["data"]
        event = posted.json()["event_id"]
        text = site.http.get(read.format(id=event), params={"session_hash": session}).text.replace(event, "")
        assert '"complete":true' in text
        return [json.loads(data) for data in re.findall(r"^data: (.*)", text, re.MULTILINE) if "stats" in data]

    return guess


def by_call(name, argument):
    def guess(site, prompt, salt):
        answer = site.call(name, argument(prompt), cache_salt=salt)
        assert "error" not in answer
        return answer

    return guess


def file(text, **more):
    return {"data": base64.b64encode(text.encode()).decode(), "name": "file.csv", **more}


@functools.cache
def trace_file(prompt):
    """Made with a toy, so that it leaves nothing in the model's caches."""
    toy = {"kind": "sample", "table": f"{prompt}: yes 1", "prompt": prompt}
    return file(ask("compare", runs={"toy": toy}).to_json())


def link(prompt):
    return {"tab": "sampler", "request": sample(prompt)}


def without_text(method, path):
    """The guess is what Ann is thought to have run, and the answer must not depend on whether she has."""
    return lambda site, prompt, salt: site.http.request(method, path, json={"run": prompt, "event_id": prompt}).text


def calls(**arguments):
    return {f"/playground/call/{name}": by_call(name, argument) for name, argument in arguments.items()}


MODEL_ROUTES = {
    "/playground/run": by_page,
    **calls(redraw=step, embed=lambda prompt: {"request": step(prompt)}),
    "/gradio_api/run/run": by_run("/gradio_api/run/run"),
    "/gradio_api/api/run": by_run("/gradio_api/api/run"),
    "/gradio_api/call/run": by_run("/gradio_api/call/run", "/gradio_api/call/run/{id}"),
    "/gradio_api/call/v2/run": by_run("/gradio_api/call/v2/run", "/gradio_api/call/v2/run/{id}"),
    "/gradio_api/queue/join": by_run("/gradio_api/queue/join", "/gradio_api/queue/data"),
    "/v1/completions": by_v1("/v1/completions", sample),
    "/v1/chat/completions": by_v1("/v1/chat/completions", chat),
}
"""These answer Ann herself from her earlier work."""

OTHER_ROUTES = {
    **calls(
        code=lambda prompt: {"request": sample(prompt)},
        make_link=link,
        read_link=lambda prompt: make_link(link(prompt)),
        own_stages=lambda prompt: [[prompt, prompt]],
        open_trace=trace_file,
        steps_csv=trace_file,
        summary_csv=trace_file,
        challenge=lambda prompt: trace_file(prompt) | {"lesson": "01-tokens"},
        contexts=lambda prompt: file(f"prompt\n{prompt}"),
        questions=lambda prompt: file(f"question,answer\n{prompt},yes"),
    ),
    **{
        path: without_text("POST", path)
        for path in ("/playground/stop", "/gradio_api/cancel", "/gradio_api/{rest:path}", "/login", "/v1/{rest:path}")
    },
    **{
        path: without_text("GET", path)
        for path in (
            "/gradio_api/call/run/{id}",
            "/gradio_api/call/v2/run/{id}",
            "/gradio_api/queue/data",
            "/v1/models",
            "/v1/models/{name:path}",
            "/playground/config.json",
            "/playground/css/views.css",
            "/playground/replay.txt",
        )
    },
    "/playground": without_text("GET", "/playground/start.json"),
}
ROUTES = MODEL_ROUTES | OTHER_ROUTES


def test_every_route_and_every_call_is_guessed_by():
    paths = {route.path.removesuffix("/") for route in all_routes(RunQueue(), Menu.of_catalogue())}
    paths |= {f"/playground/call/{name}" for name in FROM_CACHE | CALLS}
    assert paths - {"/playground/call/{name}"} == set(ROUTES)


def test_a_right_guess_gets_the_same_answer_and_costs_the_same_work_as_a_wrong_one(site, passes):  # noqa: F811
    def guesses(prompt, salt):
        found = {}
        for path, route in ROUTES.items():
            passes.clear()
            found[path] = untimed(route(site, prompt, salt and f"{salt}, by {path}")), sum(passes)
        return found

    def ann_runs(prompt):
        for path, route in ROUTES.items():
            by_page(site, prompt, f"{ANN}, by {path}")
            route(site, prompt, f"{ANN}, by {path}")
            route(site, prompt, None)

    ann_runs(WRONG)
    wrong = guesses(SECRET, "Max")
    ann_runs(SECRET)
    assert guesses(SECRET, "Bob") == wrong
    assert guesses(SECRET, None) == wrong
    own = guesses(SECRET, ANN)
    assert {path for path in ROUTES if own[path] != wrong[path]} == set(MODEL_ROUTES)


def test_a_request_with_no_session_is_read_only_by_its_id(site):
    event = site.http.post("/gradio_api/queue/join", json={"data": [sample(SECRET)]}).json()["event_id"]
    for name in ("None", "null", ""):
        assert SECRET not in site.http.get("/gradio_api/queue/data", params={"session_hash": name}).text
    assert SECRET in site.http.get("/gradio_api/queue/data", params={"session_hash": event}).text


def test_everybody_is_answered_from_the_shipped_texts_and_no_salt_adds_to_them(site):
    run_to_end(parse_untried(step(WRONG)), Caller(visitor=SHIPPED))
    by_page(site, SECRET, SHIPPED)
    assert "trace" in site.call("redraw", step(WRONG))
    assert site.call("redraw", step(SECRET)) == {"missing": True}


@pytest.mark.parametrize("salt", ["", 7, True, ["a"], {"a": 1}, "a" * 1025])
def test_a_bad_salt_is_refused_by_name(site, salt):
    assert site.read(site.post(TOY | {"cache_salt": salt}))["error"].startswith("cache_salt must be text")
    refusal = site.http.post("/v1/completions", json={"prompt": "a", "model": "writer", "cache_salt": salt})
    assert (refusal.status_code, refusal.json()["error"]["param"]) == (400, "cache_salt")


def test_a_salt_is_in_no_trace_link_or_log(site, caplog):
    caplog.set_level(logging.INFO, "playground")
    salt = {"cache_salt": "pepper\ud800"}
    posted = site.http.post("/gradio_api/run/run", content=json.dumps({"data": [TOY | salt]}))
    reply = site.http.post("/v1/completions", content=json.dumps({"prompt": "a", "table": "a: a 1"} | salt))
    link = read_link(reply.json()["playground"]["link"]).to_dict()
    assert posted.json()["data"][0]["complete"]
    assert "outcome=ok" in caplog.text
    assert "pepper" not in f"{posted.text}{reply.text}{link}{caplog.text}"


@pytest.mark.parametrize("blocked", [False, True], ids=["stored", "storage blocked"])
def test_a_browser_keeps_its_own_secret_until_everything_is_cleared(newcomer, served, blocked):
    def secret_of(visitor):
        with visitor.page.expect_request("**/playground/run*") as sent:
            visitor.tab("beam").source("Toy model").run("Search")
        return sent.value.post_data_json["cache_salt"]

    ann = newcomer()
    if blocked:
        ann.page.add_init_script("Object.defineProperty(window, 'localStorage', { get() { throw new Error(); } })")
    secret = secret_of(ann.open(served, "beam"))
    assert secret_of(ann if blocked else ann.reload()) == secret
    assert secret not in json.dumps(ann.trace())
    ann.press("Saved work").press("Clear everything").press("Yes, clear everything").page.keyboard.press("Escape")
    assert secret_of(ann) != secret
