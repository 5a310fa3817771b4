"""The page as the Hub shows a Space: from another origin, in a frame that grows to fit and never scrolls itself."""

import threading
from copy import copy
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import pytest
from playwright.sync_api import expect
from starlette.applications import Starlette
from starlette.testclient import TestClient

from playground.errors import PlaygroundError
from playground.settings import settings
from playground.ui.page_files import file_routes
from scripts.local_server import local_server
from tests.tiny_models import Host
from tests.ui.test_page import open_every_fold

WINDOW = 768


@pytest.fixture(scope="module")
def hub_page(tmp_path_factory):
    host, site = Host(tmp_path_factory.mktemp("models")), tmp_path_factory.mktemp("site")
    host.offer("smollm2-135m", "llama")
    host.offer("modernbert", "bert")
    with ThreadingHTTPServer(("127.0.0.1", 0), partial(SimpleHTTPRequestHandler, directory=site)) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        address = f"http://127.0.0.1:{server.server_port}/"
        environment = {"PLAYGROUND_MODELS_DIR": str(host.folder), "PLAYGROUND_PUBLIC_URL": address}
        with local_server(environment | {"PLAYGROUND_DEVICE": "cpu"}) as app:
            page = Path(__file__).with_name("hub_page.html").read_text(encoding="utf-8")
            (site / "index.html").write_text(page.replace("APP/", f"{app}/"), encoding="utf-8")
            yield address
        server.shutdown()


@pytest.fixture
def framed(newcomer, hub_page):
    """Gives the outer page, and a visitor whose page is the frame."""

    def visit(url=hub_page, **options):
        visitor = copy(newcomer(**options))
        outer = visitor.page
        outer.goto(url)
        visitor.page = outer.locator("iframe").element_handle().content_frame()
        visitor.page.wait_for_selector(".masthead")
        return outer, visitor

    return visit


def scroll(outer, to):
    outer.wait_for_function("to => (scrollTo(0, to), Math.abs(scrollY - to) < 1)", arg=to)


def until(outer, locator, holds):
    """Wait for the element's top and bottom, measured in the outer window, to pass a check."""
    for _ in range(300):
        box = locator.bounding_box()
        if holds(box["y"], box["y"] + box["height"]):
            return
        outer.wait_for_timeout(100)
    raise AssertionError(box)


def centred(top, bottom):
    return top >= 0 and abs(top - (WINDOW - bottom)) < 6


@pytest.mark.parametrize("width", [1366, 390])
def test_a_dialog_opens_in_the_middle_of_the_window_and_stays_there(framed, width):
    outer, visitor = framed(width=width)
    open_every_fold(visitor.tab("sampler"))
    dialog = visitor.page.locator("dialog")
    visitor.press("Lessons")
    until(outer, dialog, lambda top, bottom: top >= 0 and bottom <= WINDOW)
    for to in (400, 1200):
        scroll(outer, to)
        until(outer, dialog, centred)
    visitor.press("Close", dialog)
    expect(dialog).to_have_count(0)
    assert visitor.page.evaluate("innerHeight") > 2 * WINDOW


def test_the_picture_stays_beside_the_knobs_far_down_the_page(framed):
    outer, visitor = framed()
    visitor.tab("sampler").unfold("penalties", "order", "setup")
    for to in (500, 1100, 700):
        scroll(outer, to)
        until(outer, visitor.find(".workspace > .output"), lambda top, bottom: 0 <= top < 10)


@pytest.mark.parametrize("width", [1366, 390])
def test_the_frame_fits_the_page_and_its_height_does_not_stretch_the_conversation(framed, width):
    _, visitor = framed(width=width)
    visitor.tab("chat").set(message="the cat " * 300).unfold("setup").set(max_new_tokens=3).press("Send")
    expect(visitor.find(".turn.user")).to_contain_text("the cat the cat")
    visitor.settle()
    before = visitor.find(".log").bounding_box()["height"]
    open_every_fold(visitor)
    visitor.page.wait_for_function("document.querySelector('footer').getBoundingClientRect().bottom <= innerHeight")
    assert visitor.page.evaluate("innerHeight") > 2 * WINDOW
    assert visitor.find(".log").bounding_box()["height"] == before < 0.6 * WINDOW


def test_a_picture_that_grows_many_times_in_a_row_is_not_cut_off(framed):
    _, visitor = framed()
    grow = """async (panel) => {
      for (let step = 0; step < 20; step++) await (panel.style.paddingBottom = `${step * 200}px`);
    }"""
    visitor.tab("beam").panel().evaluate(grow)
    visitor.page.wait_for_function("document.querySelector('footer').getBoundingClientRect().bottom <= innerHeight")


def test_a_link_leads_to_the_outer_page_and_repeats_the_run_inside_it(framed, hub_page):
    _, sender = framed()
    sender.tab("sampler").source("Toy model").press("Run")
    expect(sender.panel()).not_to_contain_text("Recorded example")
    expect(sender.find(".token.pick").first).to_be_visible()
    link = sender.settle().link()
    assert link.startswith(f"{hub_page}#2.")

    _, receiver = framed(link)
    expect(receiver.on("sampler").panel()).to_contain_text("the same result as the sender's")


@pytest.mark.parametrize(
    ("environment", "address"),
    [
        ({}, None),
        ({"SPACE_ID": "you/playground"}, "https://huggingface.co/spaces/you/playground"),
        ({"SPACE_ID": "you/playground", "PLAYGROUND_PUBLIC_URL": "https://a.example/b#c"}, "https://a.example/b"),
    ],
)
def test_on_a_space_links_point_to_the_hub_unless_the_host_names_an_address(monkeypatch, environment, address):
    monkeypatch.delenv("SPACE_ID", raising=False)
    for name, value in environment.items():
        monkeypatch.setenv(name, value)
    assert TestClient(Starlette(routes=file_routes())).get("/playground/config.json").json()["publicUrl"] == address


def test_an_address_needs_its_scheme(monkeypatch):
    monkeypatch.setenv("PLAYGROUND_PUBLIC_URL", "a.example")
    with pytest.raises(PlaygroundError, match="PLAYGROUND_PUBLIC_URL must begin with https://"):
        settings()
