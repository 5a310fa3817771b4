"""Browsers and their visitors. Loading the page takes seconds, which is longer than most tests take."""

import gc
import os
from pathlib import Path

import pytest
from playwright.sync_api import sync_playwright

from scripts import browser as chromium
from tests.tiny_models import restart_registry
from tests.ui.visitor import Visitor


@pytest.fixture(scope="session")
def room_for_servers():
    """Unloads the models that earlier tests left in this process, since each server loads its own."""
    restart_registry()
    gc.unfreeze()
    gc.collect()


@pytest.fixture(scope="module")
def browser(room_for_servers):
    """One for each module, since Playwright keeps an event loop running that other tests would trip over."""
    with sync_playwright() as playwright:
        if chromium.find(playwright, chromium.LIGHTEST_FIRST) is None:
            (pytest.fail if os.environ.get("CI") else pytest.skip)(chromium.FIX)
        yield chromium.launch(playwright, chromium.LIGHTEST_FIRST)


def new_visitor(browser, width=1366, **options):
    context = browser.new_context(viewport={"width": width, "height": 768}, **options)
    context.add_init_script(path=Path(__file__).with_name("idle_frames.js"))
    return Visitor(context.new_page(), new=True)


def check(visitor):
    """No visitor may meet a script error or contact an outside host."""
    assert not visitor.faults
    assert visitor.hosts <= {"127.0.0.1"}


@pytest.fixture
def newcomer(browser):
    """Makes visitors, each in a fresh browser profile."""
    visitors = []

    def make(width=1366, **options):
        visitors.append(new_visitor(browser, width, **options))
        return visitors[-1]

    yield make
    for visitor in visitors:
        visitor.page.context.close()
    for visitor in visitors:
        check(visitor)


@pytest.fixture
def visit(newcomer, served):
    return lambda tab=None, **options: newcomer(**options).open(served, tab)


@pytest.fixture(scope="module")
def left_open():
    return []


@pytest.fixture
def revisit(browser, served, left_open):
    """Like `visit`, but it takes over the page of the module's last test, and presses "Clear everything" first.

    Use `visit` to test how the page loads, or to change its window, its network or its storage.
    """
    visitor = left_open.pop().clear_everything() if left_open else new_visitor(browser).open(served, "start")
    yield lambda tab="chat": visitor.tab(tab)
    check(visitor)
    left_open.append(visitor)
