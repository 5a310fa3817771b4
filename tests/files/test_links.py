import base64
import json
import re
import zlib

import pytest
from hypothesis import given
from hypothesis import strategies as st

import playground
from playground.errors import PlaygroundError
from playground.files.links import MAX_BYTES, fingerprint, make_link, read_link
from playground.files.traces import read_trace
from playground.runs.requests import knobs
from tests.pythons import OPEN_BRACKETS
from tests.traces import FROZEN, KINDS, changed, json_values, seeded, slots, stored

SAMPLE = {"kind": "sample", "prompt": "Hi"}
GOOD = make_link({"tab": "sampler", "request": SAMPLE})


def packed(value):
    plain = value if isinstance(value, bytes) else json.dumps(value).encode()
    return "1." + base64.urlsafe_b64encode(zlib.compress(plain)).decode()


def test_the_frozen_link_gives_the_frozen_run():
    link, trace = read_link((FROZEN / "link.txt").read_text()), playground.load(FROZEN / "sample.json")
    assert (link.tab, link.request, link.revision) == ("sampler", trace.request, trace.model.revision)
    assert (link.request.seed, link.request.force) == (2**63 - 1, {1: 28})
    assert [(branch.seed, branch.temperature) for branch in link.branches] == [(42, 0.8)]
    assert link.fingerprint == fingerprint(trace)


@pytest.mark.parametrize("kind", KINDS)
def test_a_request_of_each_kind_comes_back_from_a_short_link(kind):
    request = playground.load(FROZEN / f"{kind}.json").request
    tab = {"beam": "beam", "infill": "denoise", "continue": "denoise"}.get(kind, "chat")
    text = make_link({"tab": tab, "request": request})
    assert re.fullmatch(r"2\.[A-Za-z0-9_-]{1,1000}", text)
    assert read_link(text).request == request


def test_a_later_change_of_default_does_not_change_a_link(monkeypatch):
    monkeypatch.setitem(knobs.PRESETS["balanced"], "temperature", 0.1)
    assert playground.SampleRequest().temperature == 0.1
    assert read_link(GOOD).request.temperature == 0.8


@seeded
@given(st.text(), st.integers(0, 2**63 - 1), st.sampled_from([int, str]))
def test_any_prompt_and_seed_come_back(prompt, seed, spelling):
    request = {"kind": "sample", "prompt": prompt, "seed": spelling(seed)}
    link = read_link(make_link({"tab": "chat", "request": request, "branches": [request]}))
    assert {(each.prompt, each.seed) for each in (link.request, *link.branches)} == {(prompt, seed)}


@pytest.mark.parametrize("text", [f"http://localhost/?a=b#{GOOD}", f"\ufeff{GOOD[:40]}\r\n {GOOD[40:]}\n", GOOD + ")."])
def test_a_link_survives_being_mailed(text):
    assert read_link(text) == read_link(GOOD)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "not a playground link"),
        ("heading", "not a playground link"),
        ("3" + GOOD[1:], "newer"),
        (GOOD[:-9], "cut off"),
        (packed(b" " * (MAX_BYTES + 1)), "over 2 MB"),
        (packed(b"[" * 50_000), OPEN_BRACKETS),
        (packed([{}] * 60_000), "over 100,000 values"),
        (packed([]), "an object"),
        (packed({"tab": "other", "request": SAMPLE}), "tab"),
        (packed({"tab": "denoise", "request": SAMPLE}), "cannot show"),
        (packed({"tab": "chat", "request": SAMPLE | {"top_p": 2}}), "top_p"),
        (packed({"tab": "chat", "request": SAMPLE | {"later_knob": 2}}), "later_knob"),
        (packed({"tab": "chat", "request": SAMPLE | {"prompt": "\ud800"}}), "damaged"),
        (packed({"tab": "chat", "request": SAMPLE, "branches": [SAMPLE] * 17}), "at most 16"),
        (packed({"tab": "chat", "request": SAMPLE, "revision": 7}), "revision"),
    ],
    ids=lambda value: value[:20],
)
def test_a_bad_link_is_refused_with_its_cause(text, cause):
    with pytest.raises(PlaygroundError, match=cause):
        read_link(text)


@pytest.mark.parametrize(
    ("prompt", "cause"), [("x" * MAX_BYTES, "over 2 MB"), ("\ud800", "half")], ids=["long", "half"]
)
def test_no_link_is_made_that_could_not_be_read(prompt, cause):
    with pytest.raises(PlaygroundError, match=cause):
        make_link({"tab": "chat", "request": SAMPLE | {"prompt": prompt}})


@seeded
@given(st.integers(2, len(GOOD) - 2), st.sampled_from("Aa0-_"))
def test_a_mistyped_link_never_gives_another_request(at, letter):
    try:
        link = read_link(GOOD[:at] + letter + GOOD[at + 1 :])
    except PlaygroundError:
        return
    assert link == read_link(GOOD)


@seeded
@given(st.integers(0, 10**6), json_values)
def test_a_link_with_any_one_value_changed_is_refused_or_can_be_made_again(where, value):
    content = read_link((FROZEN / "link.txt").read_text()).to_dict()
    places = list(slots(content))
    container, key = places[where % len(places)]
    container[key] = value
    try:
        link = read_link(packed(content))
    except PlaygroundError:
        return
    assert read_link(make_link(link.to_dict())) == link


@pytest.mark.parametrize("kind", KINDS)
def test_a_fingerprint_is_frozen_and_blind_to_rounding(kind):
    trace = stored(kind)
    for container, key in slots([trace["steps"], trace["outputs"], trace["stats"]]):
        if isinstance(container[key], float):
            container[key] *= 0.9999
    frozen = json.loads((FROZEN / "fingerprints.json").read_text())
    assert fingerprint(read_trace(json.dumps(trace).encode())) == frozen[kind]


@pytest.mark.parametrize(
    ("kind", "path", "value"),
    [
        *((kind, "outputs.0.token_ids.0", 7) for kind in ("sample", "text", "beam", "infill", "continue")),
        ("distribution", "steps.0.choice.token.id", 7),
        ("score", "outputs.0.probabilities", {" blue": 0.1, " green": 0.9}),
        ("compare", "steps.1.token_ids.0", 7),
    ],
)
def test_a_fingerprint_changes_with_the_choice(kind, path, value):
    other = read_trace(json.dumps(changed(stored(kind), path, value)).encode())
    assert fingerprint(other) != fingerprint(playground.load(FROZEN / f"{kind}.json"))


def test_what_the_sender_saw_comes_back_and_adds_nothing_to_a_plain_link():
    view = {"steps": 0, "sequence": 2, "stepping": True}
    sent = {"tab": "chat", "request": SAMPLE | {"n": 3}, "view": view}
    assert read_link(make_link(sent)).to_dict()["view"] == view
    assert "view" not in read_link(GOOD).to_dict()


@pytest.mark.parametrize("view", [{"steps": -1}, {"steps": "3"}, {"stepping": 1}, {"sequence": 1}, [1]])
def test_a_view_that_points_at_nothing_is_refused(view):
    with pytest.raises(PlaygroundError, match="The link's view"):
        read_link(packed({"tab": "sampler", "request": SAMPLE, "view": view}))
