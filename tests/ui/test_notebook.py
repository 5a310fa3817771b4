"""What a notebook's user sees: a trace under a cell, and the page started from one."""

import socket

import pytest
from playwright.sync_api import expect
from transformers import SuppressTokensLogitsProcessor

import playground
from playground import PlaygroundError
from playground.decoding.stages import own
from tests.engines.architectures import tiny
from tests.tiny_models import VOCAB, byte_level
from tests.traces import TOY


def test_each_trace_in_a_notebook_has_its_own_inspector(newcomer):
    traces = [playground.run({"kind": "text", **TOY, "text": text}) for text in (" nice day", " dog has")]
    page = newcomer(900).page
    page.set_content("".join(trace._repr_html_() for trace in traces))
    first, second = (page.frame_locator(f"body > div:nth-of-type({place}) iframe") for place in (1, 2))
    second.locator(".story .pick", has_text="has").click()
    expect(second.locator(".inspector .bars")).to_contain_text("90%")
    expect(first.locator(".inspector .bars")).to_contain_text("car")
    expect(page.locator(".tex2jax_ignore:visible")).to_have_count(0)
    assert page.locator("iframe").first.bounding_box()["height"] >= first.locator(".run").bounding_box()["height"]


def test_the_page_runs_a_model_and_a_processor_of_this_process_until_it_is_stopped(newcomer, host, monkeypatch):
    monkeypatch.setattr(own, "_decorated", {})
    playground.add_model("mine", tiny("llama", vocab_size=VOCAB), byte_level())
    playground.stage(SuppressTokensLogitsProcessor(range(3, VOCAB)), name="three")
    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = taken.getsockname()[1]
        with pytest.raises(PlaygroundError, match="port is taken"):
            playground.serve(port)
    earlier = playground.serve(port)
    with playground.serve() as served:
        assert (served.port, "stopped" in repr(earlier)) == (port, True)
        visitor = newcomer().open(served.url, "sampler")
        trace = visitor.unfold("setup").add("three").set(max_new_tokens=3, temperature=0.5).run("Run").trace()
        visitor.page.goto("about:blank")
    funnel = [(row["stage"], row["kept"]) for row in trace["steps"][0]["choice"]["funnel"]]
    assert funnel.index(("three", 3)) < funnel.index(("temperature", 3))
    assert trace["model"]["id"] == "mine"
    with pytest.raises(ConnectionRefusedError):
        socket.create_connection(("127.0.0.1", served.port))
    with pytest.raises(PlaygroundError, match="port must be"):
        playground.serve("mine")
