"""Each private part of Gradio that we use, by name, so that a new release says which of them it has changed."""

import subprocess
import sys
from importlib.resources import files

import gradio as gr
import pytest

from playground.ui.gradio_private import idle_queue


def test_the_queue_still_has_the_two_pauses_that_we_lengthen():
    page = gr.Blocks(analytics_enabled=False)
    before = dict(vars(page._queue))
    idle_queue(page)
    changed = {name for name, value in vars(page._queue).items() if value is not before[name]}
    assert changed == {"sleep_when_free", "progress_update_sleep_when_free"}


def test_gradio_is_imported_whole_without_rewriting_its_type_stubs():
    check = """
import inspect, sys
from playground.ui.gradio_private import import_gradio

stubs, getfile = [], inspect.getfile
sys.addaudithook(lambda event, details: event == "open" and str(details[0]).endswith(".pyi") and stubs.append(details))
import_gradio()
assert not any("components" in str(path) for path, *_ in stubs)
assert inspect.getfile is getfile
assert sys.modules["gradio"].Button().click
"""
    subprocess.run([sys.executable, "-c", check], check=True)


@pytest.fixture(scope="module")
def gradios_scripts():
    frontend = files("gradio") / "templates" / "frontend"
    return b"".join(path.read_bytes() for path in [frontend / "index.html", *frontend.glob("assets/[A-Zi]*.js")])


@pytest.mark.parametrize(
    "name",
    ["supports_zerogpu_headers", "zerogpu-headers", "x-gradio-user", "parentIFrame", "data-tab-id", "__type__"],
)
def test_gradios_scripts_still_use_a_name_that_ours_rely_on(gradios_scripts, name):
    assert name.encode() in gradios_scripts
