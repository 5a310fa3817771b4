"""What users stored with earlier releases opens whole. tests/ui/test_frozen.py opens it in a browser."""

import base64
import json
import zlib
from typing import get_args

import pytest

import playground
from playground.files.links import Tab, fingerprint, read_link
from playground.files.traces import read_trace
from playground.runs.registry import KINDS
from tests import traces
from tests.traces import FROZEN, holds, runs_in

RELEASE = FROZEN / "0f0d68c"
TRACES = [*(FROZEN / f"{kind}.json" for kind in traces.KINDS), *sorted(FROZEN.glob("*/traces/*.json"))]
LINKS = json.loads((RELEASE / "links.json").read_bytes())


def content_of(link):
    return json.loads(zlib.decompress(base64.urlsafe_b64decode(link.partition(".")[2] + "==")))


@pytest.mark.parametrize("kind", KINDS)
def test_every_kind_has_a_frozen_trace(kind):
    assert kind in {json.loads(path.read_bytes())["request"]["kind"] for path in TRACES}


@pytest.mark.parametrize("path", TRACES, ids=lambda path: path.relative_to(FROZEN).as_posix())
def test_a_frozen_trace_opens_with_all_that_it_held_and_can_be_shown(path):
    trace = playground.load(path)
    assert holds(trace.to_dict(), json.loads(path.read_bytes()))
    assert len(trace.to_csv().splitlines()) > 1
    assert trace._repr_html_()
    assert trace.figures()


def test_a_frozen_trace_keeps_its_fingerprint():
    now = {path.stem: fingerprint(playground.load(path)) for path in RELEASE.glob("traces/*.json")}
    assert now == json.loads((RELEASE / "fingerprints.json").read_bytes())


def test_every_tab_has_a_frozen_link():
    assert {content_of(link)["tab"] for link in LINKS.values()} == set(get_args(Tab))


@pytest.mark.parametrize("name", LINKS)
def test_a_frozen_link_opens_with_all_that_it_held(name):
    assert holds(read_link(LINKS[name]).to_dict(), content_of(LINKS[name]))


@pytest.mark.parametrize(("name", "count"), [("hand-in.html", 4), ("replay.html", 1)])
def test_each_run_of_a_frozen_hand_in_or_replay_opens_with_all_that_it_held(name, count):
    runs = runs_in(RELEASE / name)["runs"]
    assert len(runs) == count
    for run in runs:
        assert holds(read_trace(json.dumps(run["trace"]).encode()).to_dict(), run["trace"])


def test_a_frozen_stage_file_writes_the_text_that_it_wrote_then(monkeypatch):
    monkeypatch.setenv("PLAYGROUND_STAGES", str(RELEASE / "stages.py"))
    then = json.loads((RELEASE / "traces/sample-own-stages.json").read_bytes())
    now = playground.run(then["request"])
    assert now.request.stages == then["request"]["stages"]
    assert now.outputs[0].token_ids == then["outputs"][0]["token_ids"]
