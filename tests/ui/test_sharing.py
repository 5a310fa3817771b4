import json
import re
import subprocess
import sys

import pytest
from playwright.sync_api import expect

import playground
from playground.files.links import fingerprint, make_link, read_link
from playground.files.traces import read_trace
from scripts.local_server import local_server
from tests.ui.visitor import AWKWARD

SAMPLE = {"kind": "sample", "prompt": "Once upon a time", "max_new_tokens": 5, "top_k": 7, "seed": 2**63 - 1}
BEAM = {"kind": "beam", "messages": [{"role": "user", "content": "Who wrote Hamlet?"}], "max_new_tokens": 30}
INFILL = {"kind": "infill", "prefix": "The cat", "suffix": ".", "missing_tokens": 4, "pins": {"1": " on"}}
CHAT = {"kind": "sample", "messages": [{"role": "user", "content": AWKWARD}], "max_new_tokens": 5, "force": {"1": 50}}

# The tab that the link names, where it opens if that is elsewhere, the request,
# a control and the value that the link must give it. Earlier releases had the tools under Chat and Sampler.
LINKED = {
    "sample": ("sampler", None, SAMPLE, "top_k", "7"),
    "chat": ("chat", None, CHAT, "message", ""),
    "distribution": ("sampler", None, {"kind": "distribution", "prompt": "A", "top_p": 0.5}, "top_p", "0.5"),
    "beam": ("beam", None, BEAM | {"max_new_tokens": 5}, "prompt", "Who wrote Hamlet?"),
    "infill": ("denoise", None, INFILL, "prefix", "The cat"),
    "continue": ("denoise", None, {"kind": "continue", "prompt": "Rome", "max_new_tokens": 4}, "prompt", "Rome"),
    "score": (
        "chat",
        "rank",
        {"kind": "score", "prompts": ["1 + 1 = "], "candidates": ["2", "3"]},
        "candidates",
        "2\n3",
    ),
    "text": ("chat", "surprise", {"kind": "text", "text": "Hello you"}, "text", "Hello you"),
    "compare": (
        "sampler",
        "compare",
        {"kind": "compare", "runs": {"A": SAMPLE, "B": SAMPLE | {"top_k": 1}}},
        "vary_values",
        "1",
    ),
}


def chosen(trace):
    """What a run chose, without the floats and times that may differ from one run to the next."""
    return fingerprint(read_trace(json.dumps(trace).encode()))


@pytest.mark.parametrize("kind", LINKED)
def test_a_copied_link_restores_its_tab_and_repeats_its_run_in_a_fresh_browser(newcomer, served, kind):
    tab, tool, request, control, value = LINKED[kind]
    traces, url = [], f"{served}/#{make_link({'tab': tab, 'request': request})}"
    for _ in ("sender", "receiver"):
        visitor = newcomer().open(url).on(tool or tab)
        panel = visitor.panel()
        work = {"distribution": re.compile(r" · [\d.]+ m?s"), "compare": "2 texts"}.get(kind, "forward pass")
        expect(panel.locator(".panel-top")).to_contain_text(work, timeout=120_000)
        expect(panel.locator(".status")).not_to_contain_text("Recorded", timeout=120_000)
        expect(visitor.settle().control(control)).to_have_value(value)
        traces.append(visitor.trace(panel))
        url = visitor.link(panel)
    expect(panel.locator(".notice")).to_contain_text("the same result as the sender's")
    assert traces[0]["request"] == traces[1]["request"]
    assert chosen(traces[0]) == chosen(traces[1])


def test_a_link_carries_branches_and_says_when_the_model_or_result_differs(newcomer, served):
    sent = {"tab": "sampler", "request": SAMPLE, "branches": [SAMPLE | {"force": {"0": 50}}]}
    url = f"{served}/#{make_link(sent | {'revision': 'abcdef1234', 'fingerprint': 'other'})}"
    sampler = newcomer().open(url).on("sampler")
    expect(sampler.find(".notice")).to_contain_text(
        ["the sender's was abcdef12", "differs from the sender's"], timeout=120_000
    )
    assert read_link(sampler.link()).branches == ()
    assert read_link(sampler.link(ticked=["branch 1"])).branches[0].force == {0: 50}
    sampler.run("branch 1")
    expect(sampler.find(".token.forced")).to_have_count(1)


def test_a_request_too_long_for_a_link_travels_as_a_file(visit):
    words = [f"w{index * 7919 % 100_003:x}" for index in range(1500)]
    table = "\n".join(f"{word}: {following} 1" for word, following in zip(["go", *words], words, strict=False))
    sender = visit("beam").source("Toy model").set(table=table, table_prompt="go").run("Search").press("Copy link")
    saved = sender.download(lambda: sender.press("Save it as a file"))
    receiver = visit()
    receiver.upload("Open a file", "playground-link.txt", saved.read_bytes())
    expect(receiver.on("beam").find(".notice")).to_contain_text("the same result")


def test_a_bad_file_or_link_is_refused_and_the_page_stays_as_it_was(visit, served):
    beam = visit("beam").set(prompt="Keep me")
    whole, tree = json.dumps(beam.trace()).encode(), beam.find(".tree").text_content()
    files = {
        "cut off": whole[:-40],
        "not a": b'{"hello": 1}',
        "nested": b"[" * 100_000,
        "newer": whole.replace(b'"format": 1', b'"format": 2'),
        "over the limit": b" " * (21 * 2**20),
    }
    for complaint, content in files.items():
        beam.upload("Open a file", "trace.json", content)
        expect(beam.page.locator(".error")).to_contain_text(complaint)
    beam.page.goto(f"{served}/#{make_link({'tab': 'sampler', 'request': SAMPLE})[:-20]}")
    expect(beam.page.locator(".error")).to_contain_text("cut off or damaged")
    expect(beam.control("prompt")).to_have_value("Keep me")
    assert beam.find(".tree").text_content() == tree


def test_a_trace_opens_with_no_model_and_says_what_needs_one(visit):
    trace = playground.run(SAMPLE).to_dict()
    trace["request"]["model"] = "not-on-this-host"
    sampler = visit()
    sampler.upload("Open a file", "trace.json", json.dumps(trace).encode())
    expect(sampler.on("sampler").find(".story")).to_contain_text(trace["outputs"][0]["text"])
    expect(sampler.find(".status").first).to_contain_text("Opened from a file")
    sampler.find(".written .token").nth(1).click()
    expect(sampler.find(".inspector h3")).to_contain_text("Token 2")
    assert sampler.plotted("The probability of each token")[0]["y"] == [
        it["choice"]["token"]["p"] for it in trace["steps"]
    ]
    sampler.ask("Why not…", "Paris")
    expect(sampler.find(".lookups")).to_contain_text("not-on-this-host")


def test_a_hand_in_and_a_replay_work_with_the_server_stopped(newcomer, tmp_path):
    with local_server() as url:
        student = newcomer().open(url, "beam")
        student.unfold("setup").set(prompt="Who wrote Hamlet?", as_chat=True, max_new_tokens=30).run("Search")
        (tmp_path / "one.html").write_bytes(
            student.download(lambda: student.share("Replay as an HTML file")).read_bytes()
        )
        for tab in ("beam", "denoise", "chat"):
            student.tab(tab).share("Add to my hand-in")
            student.page.keyboard.insert_text(f"{tab}: </script> {AWKWARD}")
            student.press("Close")
        student.press("Hand-in (3)")
        (tmp_path / "all.html").write_bytes(
            student.download(lambda: student.press("Download the hand-in")).read_bytes()
        )
    student.press("Close").set(message="Anyone there?").press("Send")
    expect(student.find(".error")).to_contain_text("connection to the server was lost")

    teacher = newcomer(offline=True)
    page = teacher.page
    page.goto((tmp_path / "one.html").as_uri())
    length = page.locator(".ranking tbody tr").first.locator("td").nth(3)
    expect(length).to_have_text("25")
    page.locator(".dial input").fill("0")
    expect(length).to_have_text("13")

    page.goto((tmp_path / "all.html").as_uri())
    expect(page.locator(".note")).to_have_text([f"{tab}: </script> {AWKWARD}" for tab in ("beam", "denoise", "chat")])
    expect(page.locator(".settings")).to_contain_text(
        ["Beam width 4 · Length limit 30", "Policy “confidence”", "Top-k 20"]
    )
    page.locator("article").nth(1).locator(".stepper input").fill("3")
    expect(page.locator(".mask")).to_have_count(5)
    assert teacher.plotted("Masks left")[1]["y"][-1] == 0
    page.locator(".written .token").first.click()
    expect(page.locator(".inspector h3")).to_contain_text("Token 1")
    page.get_by_label("Why not…").fill("green")
    page.keyboard.press("Enter")
    expect(page.locator(".inspector .lookups")).to_contain_text("needs the model")
    assert not teacher.hosts


def test_every_kind_of_trace_replays_from_python(newcomer, tmp_path):
    page = newcomer(offline=True).page
    for kind, (_, _, request, _, _) in LINKED.items():
        (tmp_path / f"{kind}.html").write_text(playground.run(request).to_html(), encoding="utf-8")
        page.goto((tmp_path / f"{kind}.html").as_uri())
        expect(page.locator("article .card").first).to_be_visible()
        if kind == "sample":
            expect(page.locator("article")).to_contain_text("seed 9223372036854775807")


def test_charts_save_as_images_and_the_shown_code_repeats_the_run(visit):
    denoise = visit("denoise")
    denoise.plotted("Masks left")
    for card in ("Every mask at every step", "Masks left"):
        saver = denoise.find(".card").filter(has=denoise.page.locator("h3", has_text=card)).get_by_text("Save image")
        image = denoise.download(saver.click).read_bytes()
        assert image.startswith(b"\x89PNG")
        assert len(image) > 10_000  # a blank one of this size takes about 5 KB
    code = denoise.share("Show as code").page.get_by_label("Python").input_value()
    printed = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout
    assert "pour a cup of water into the pot" in printed
