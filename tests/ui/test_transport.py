"""The limits on what may be posted, at every route."""

from contextlib import ExitStack, closing
from http.client import HTTPConnection

import pytest

from playground.ui import transport
from tests.ui.serving import TOY, serving, until

MB = 2**20
ROUTES = [
    *("/playground/run", "/playground/stop", "/playground/call/open_trace", "/v1/completions"),
    *("/gradio_api/call/run", "/gradio_api/queue/join", "/gradio_api/run/run", "/gradio_api/cancel"),
]


@pytest.fixture(scope="module")
def site():
    with serving() as site:
        yield site


def announce(site, route, size, **headers):
    """Sends the headers of a POST, and none of its body."""
    connection = HTTPConnection("127.0.0.1", site.http.base_url.port, timeout=30)
    connection.request("POST", route, headers={"Content-Length": str(size), **headers})
    return closing(connection)


@pytest.mark.parametrize("route", ROUTES)
def test_a_body_over_the_limit_is_refused_before_it_is_read_or_as_soon_as_that_shows(site, route, monkeypatch):
    with announce(site, route, 300 * MB) as connection:
        assert b"over the limit" in connection.getresponse().read()
    monkeypatch.setenv("PLAYGROUND_MAX_UPLOAD_MB", "1")
    assert "over the limit" in site.http.post(route, content=iter([b" " * MB] * 3)).text


@pytest.mark.parametrize("route", ROUTES)
def test_another_sites_form_cannot_post(site, route):
    headers = {"Origin": "http://127.0.0.1:1", "Content-Type": "text/plain"}
    assert "must be application/json" in site.http.post(route, content=b"{}", headers=headers).text


def test_only_so_many_large_bodies_are_read_at_once_and_small_ones_pass_them(site, monkeypatch):
    def large():
        return site.http.post("/v1/completions", content=b" " * 2 * MB).status_code

    monkeypatch.setattr(transport, "UPLOADS_AT_ONCE", 2)
    with ExitStack() as uploads:
        for _ in range(2):
            upload = uploads.enter_context(
                announce(site, "/playground/call/open_trace", 20 * MB, Expect="100-continue")
            )
            assert b"100 Continue" in upload.sock.recv(100)  # it was let in, and the server waits for its body
        assert large() == 429
        assert site.read(site.post(TOY))["complete"]
    until(lambda: large() == 400)


@pytest.mark.parametrize(
    "route", ["/gradio_api/upload", "/gradio_api/upload/", "/gradio_api/component_server", "/login"]
)
def test_gradios_other_routes_read_no_body(site, route):
    with announce(site, route, 300 * MB) as connection:
        assert connection.getresponse().status == 404


def test_a_script_is_checked_for_changes_at_each_visit_and_nothing_outside_the_assets_is_served(site):
    script = site.http.get("/playground/js/page/main.js")
    assert (script.headers["cache-control"], "javascript" in script.headers["content-type"]) == ("no-cache", True)
    assert site.http.get(script.url, headers={"If-None-Match": script.headers["etag"]}).status_code == 304
    assert site.http.get("/playground/%2e%2e/pyproject.toml").status_code == 404
