"""One visitor guesses at another's prompt, by every route. A right guess must look just like a wrong one."""

import json
import logging

import pytest

from playground.files.links import read_link
from playground.runs.requests.parsing import parse_untried
from playground.runs.service.caller import Caller
from playground.runs.service.run import run_to_end
from playground.visitors import SHIPPED
from tests.runs.service.conftest import small  # noqa: F401 (a fixture)
from tests.runs.service.test_visitors import SECRET, WRONG, passes  # noqa: F401 (a fixture)
from tests.ui.serving import TOY, serving

ANN = "the secret of Ann's browser"


@pytest.fixture
def site(small, passes):  # noqa: F811
    with serving() as site:
        ROUTES["/run"](site, "loading makes passes too", None)
        yield site


def sample(prompt):
    return {"kind": "sample", "model": "writer", "prompt": prompt, "max_new_tokens": 2, "force": {0: 40, 1: 41}}


def step(prompt):
    return {"kind": "distribution", "model": "writer", "prompt": prompt}


def counts(trace):
    return trace["stats"] | {"latency_ms": None}


def by_page(site, prompt, salt):
    with site.stream(sample(prompt), recall=True, cache_salt=salt) as lines:
        *_, last, _ = lines
    return counts(last["trace"])


def by_v1(site, prompt, salt):
    body = {name: value for name, value in sample(prompt).items() if name != "kind"}
    return site.http.post("/v1/completions", json=body | {"cache_salt": salt}).json()["usage"]


ROUTES = {
    "the page's run": by_page,
    "redraw": lambda site, prompt, salt: list(site.call("redraw", step(prompt), cache_salt=salt)),
    "embed": lambda site, prompt, salt: list(site.call("embed", {"request": step(prompt)}, cache_salt=salt)),
    "/run": lambda site, prompt, salt: counts(site.read(site.post(step(prompt) | {"cache_salt": salt}))),
    "/v1": by_v1,
}


@pytest.mark.parametrize("route", ROUTES)
def test_a_right_guess_gets_the_same_answer_and_costs_the_same_work_as_a_wrong_one(site, passes, route):  # noqa: F811
    def guess(prompt, salt):
        passes.clear()
        return ROUTES[route](site, prompt, salt), list(passes)

    for salt in (ANN, None):
        by_page(site, SECRET, salt)
        by_v1(site, SECRET, salt)
    wrong = guess(WRONG, "Max")
    assert [guess(SECRET, salt) for salt in ("Bob", None, None)] == [wrong] * 3
    assert guess(SECRET, ANN) != wrong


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
