import gzip
import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

import playground
from playground.errors import PlaygroundError
from playground.files.traces import read_trace
from playground.runs.requests import parse
from playground.runs.service.caller import Caller
from playground.runs.service.run import events
from tests.traces import FROZEN, KINDS, TOY, changed, json_values, seeded, slots, stored


def read(value):
    return read_trace(json.dumps(value).encode())


def test_a_saved_trace_opens_as_it_was(tmp_path):
    trace = playground.run({"kind": "beam", **TOY})
    trace.save(tmp_path / "run.json")
    opened = playground.load(tmp_path / "run.json")
    assert opened == trace
    assert opened.outputs[0].text == " dog has"


def test_a_trace_is_saved_as_its_names_ending_says_or_not_at_all(tmp_path):
    trace = playground.run({"kind": "beam", **TOY})
    for name in ("run", "top-p 0.9", "run.JSON", "run.json.gz"):
        trace.save(tmp_path / name)
        assert playground.load(tmp_path / name) == trace
    assert json.loads(gzip.decompress((tmp_path / "run.json.gz").read_bytes())) == trace.to_dict()
    trace.save(tmp_path / "run.csv")
    assert (tmp_path / "run.csv").read_bytes().decode("utf-8-sig") == trace.to_csv()
    trace.save(tmp_path / "run.html")
    assert (tmp_path / "run.html").read_text("utf-8").lower().startswith("<!doctype html>")
    for ending in (".png", ".pdf", ".xlsx"):
        with pytest.raises(PlaygroundError, match=f"cannot be saved as {ending}"):
            trace.save(tmp_path / f"run{ending}")
        assert not (tmp_path / f"run{ending}").exists()


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32"])
@pytest.mark.parametrize("pack", [bytes, gzip.compress])
def test_a_trace_opens_however_it_was_saved(encoding, pack):
    text = json.dumps(stored("beam"), indent=2, ensure_ascii=False).replace("\n", "\r\n")
    assert read_trace(pack(text.encode(encoding))) == read(stored("beam"))


def test_unknown_keys_are_ignored_at_every_depth():
    trace = stored("distribution")
    for place in ("", "request.", "request.messages.0.", "stats.", "steps.0.choice.token."):
        changed(trace, place + "later", [1])
    assert read(trace) == read(stored("distribution"))
    assert read(changed(stored("compare"), "request.runs.beam.later", 1)) == read(stored("compare"))


def test_a_seed_too_large_for_javascript_may_be_a_string():
    assert read(changed(stored("sample"), "request.seed", str(2**63 - 1))).request.seed == 2**63 - 1
    assert read(changed(stored("compare"), "steps.0.seed", str(2**60 + 1))).steps[0].seed == 2**60 + 1


def test_neither_the_hosts_limits_nor_its_catalogue_apply(monkeypatch):
    monkeypatch.setenv("PLAYGROUND_MAX_N", "1")
    trace = read(changed(stored("sample"), "request.model", "somebody/else"))
    assert (trace.request.n, trace.request.model) == (2, "somebody/else")


REQUESTS = [
    {"kind": "sample", "model": "causal", "prompt": "the", "n": 2, "max_new_tokens": 6},
    {"kind": "sample", "model": "causal", "prompt": "the", "preset": "greedy", "max_new_tokens": 40},
    {"kind": "text", "model": "causal", "text": "the 中"},
    {"kind": "distribution", "probs": [0.5, 0.5, 0], "why_not": ["token 2", "nothing"]},
    {"kind": "beam", "model": "causal", "prompt": "the", "max_new_tokens": 4, "no_repeat_ngram_size": 1},
    {"kind": "beam", "table": "a: b 1\nb: a 1", "prompt": "a", "no_repeat_ngram_size": 1, "why_not": "b a"},
    {"kind": "infill", "model": "masked", "text": "the [gap 2] sat [gap 2]", "pins": {1: "cat"}},
    {"kind": "infill", "model": "masked", "missing_tokens": 1, "pins": {0: "cat"}},
    {"kind": "continue", "model": "masked", "prompt": "the", "max_new_tokens": 5, "block_size": 2},
    {"kind": "score", "model": "causal", "prompts": ["a", "b"], "candidates": ["1", "0"], "block_size": 1},
    {"kind": "compare", "runs": {"a": {"kind": "sample", **TOY}}, "sweep": {"field": "top_k", "values": [1, 2]}},
]


@pytest.mark.parametrize("stop_after", [0, 1, 2, None])
def test_a_run_stopped_anywhere_opens_and_draws(host, stop_after):
    host.offer("causal", "llama")
    host.offer("masked", "bert")
    for request in REQUESTS:
        caller, seen = Caller(), []
        for event in events(parse(request), caller):
            seen.append(event)
            if len(seen) - 1 == stop_after:
                caller.cancelled.set()
        for trace in (seen[0], seen[-1]):
            opened = read_trace(trace.to_json().encode())
            assert opened.to_dict() == trace.to_dict()
            assert opened.to_csv()
            assert ("stopped" in opened._repr_html_()) >= (not trace.complete)
            assert bool(opened.figures()) == bool(trace.steps and trace.outputs)


WHOLE = (FROZEN / "beam.json").read_bytes()


@pytest.mark.parametrize(
    ("data", "cause"),
    [
        (b"", "empty"),
        (WHOLE[:900], "cut off"),
        (gzip.compress(WHOLE)[:-20], "cut off"),
        (WHOLE + WHOLE, "more than one"),
        (b'{"cells": [], "nbformat": 4}', "not a trace"),
        (b"[1, 2]", "not a trace"),
        (b"\x89PNG\r\n\x1a\n\xff\xff\xff\xff", "not a trace"),
        (b"<!doctype html>", "not a trace"),
        (b'{"format": 2}', "newer"),
        (b'{"format": 1, "request": {"kind": "dream"}}', "unknown kind"),
        (b'{"a":' * 50_000, "nested too deeply"),
        (WHOLE.replace(b'"length_penalty":1.0', b'"length_penalty":NaN'), "not valid JSON"),
        (b" " * (2**20 + 1), "limit of 1 MB"),
        (gzip.compress(b" " * (5 * 2**20 + 1)), "limit of 5 MB"),
        (gzip.compress(b"[" + b"{}," * 2**20 + b"{}]"), "limit of 5 MB"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_bad_file_is_refused_with_its_cause(monkeypatch, data, cause):
    monkeypatch.setenv("PLAYGROUND_MAX_UPLOAD_MB", "1")
    with pytest.raises(PlaygroundError, match=cause):
        read_trace(data)


def test_a_missing_file_is_refused(tmp_path):
    with pytest.raises(PlaygroundError, match="No such file"):
        playground.load(tmp_path / "gone.json")


@pytest.mark.parametrize(
    ("kind", "path", "value", "cause"),
    [
        ("sample", "steps.0.sequence", 2, "sequence"),
        ("sample", "steps.0.step", 1, "out of order"),
        ("sample", "steps.0.step", -1, "steps.0.step"),
        ("sample", "steps.0.choice", {}, "token is missing"),
        ("sample", "steps.0.choice.token.p", 1.5, "probability"),
        ("sample", "outputs.0.token_ids", [1], "one token for each step"),
        ("sample", "outputs.0.loop", {"start": 9, "period": 1}, "loop"),
        ("sample", "outputs", [], "outputs is empty"),
        ("text", "outputs.0.removed_by", [], "removed_by"),
        ("distribution", "steps", [], "one step"),
        ("distribution", "outputs.0.explained.0.after", [], "funnel"),
        ("beam", "steps.0.extensions.0.parent", 0, "parent"),
        ("beam", "steps.1.extensions.0.parent", None, "parent"),
        ("beam", "steps.1.extensions.0.parent", 99, "parent"),
        ("beam", "outputs.0.node", 99, "node"),
        ("beam", "details.ranking.0.length", 99, "lengths"),
        ("beam", "details.greedy.lost_at", 99, "lost_at"),
        ("infill", "steps.0.cells.0.position", 4, "position"),
        ("infill", "steps.0.cells.0.position", 0, "position"),
        ("infill", "details.gaps", [10**9, 2], "gaps"),
        ("continue", "details.pins", {"9": {"id": 1, "text": "a"}}, "pins"),
        ("score", "outputs.0.probabilities", {"other": 1}, "candidates"),
        ("score", "request.prompts", ["one"], "contexts"),
        ("compare", "steps.0.label", "other", "label"),
        ("compare", "steps.0.prompt", 1, "prompt"),
    ],
)
def test_a_trace_that_does_not_hang_together_is_refused(kind, path, value, cause):
    with pytest.raises(PlaygroundError, match=f"damaged: .*{cause}"):
        read(changed(stored(kind), path, value))


@seeded
@given(st.sampled_from(KINDS), st.integers(0, 10**6), json_values)
def test_a_trace_with_any_one_value_changed_is_refused_in_a_line_or_can_be_shown(kind, where, value):
    trace = stored(kind)
    places = list(slots(trace))
    container, key = places[where % len(places)]
    container[key] = value
    try:
        opened = read(trace)
    except PlaygroundError as error:
        refusal = str(error)
    else:
        refusal = ""
        assert read_trace(opened.to_json().encode()) == opened
        assert opened.to_csv()
        assert opened._repr_html_()
        assert opened.figures()
    assert refusal.isprintable()


@seeded
@given(st.integers(0, len(WHOLE) - 2))
def test_a_file_cut_anywhere_is_refused(length):
    with pytest.raises(PlaygroundError, match=r"cut off|empty|not readable"):
        read_trace(WHOLE[:length])
