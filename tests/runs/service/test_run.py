import json
import logging
import math
import pickle

import pytest

import playground
from playground.engines.running.table import TableModel
from playground.errors import PlaygroundError
from playground.runs.registry import KINDS
from playground.runs.requests import parse
from playground.runs.service.caller import Caller
from playground.runs.service.run import events, run_to_end
from playground.runs.trace import Trace
from tests.runs.service.asking import PETS, ask, turns

FIELDS = {
    "sample": {"messages": turns("Hi"), "max_new_tokens": 6, "n": 2, "seed": 2**63 - 1, "force": {"1": 40}},
    "distribution": {"prompt": "Hi", "watch": [3], "why_not": ["the"], "draws": 10, "logit_bias": {"3": 9}},
    "text": {"prompt": "Hi", "text": " there, 中文"},
    "beam": {"prompt": "Hi", "max_new_tokens": 5, "no_repeat_ngram_size": 1, "why_not": " the"},
    "infill": {"text": "the [gap 2] sat [gap]", "pins": {"1": "cat"}, "steps": 3, "check_clashes": True},
    "continue": {"prompt": "the cat", "max_new_tokens": 7, "block_size": 4, "allow_eos": False},
    "score": {"prompts": ["a", "b", "c"], "candidates": ["x", "yz"], "block_size": 1},
    "speculate": {"messages": turns("Hi"), "draft": "writer", "draft_tokens": 2, "max_new_tokens": 9, "draws": 10},
    "compare": {"runs": {"a": {"kind": "sample", "max_new_tokens": 3}, "b": {"kind": "infill"}}, "seeds": [1, 2]},
    "accuracy": {"questions": [{"question": "Hi", "answer": "中"}], "max_new_tokens": 3, "seed": 2**63 - 1},
    "choose": {"prompt": "Hi", "n": 2, "max_new_tokens": 4, "seed": 2**63 - 1},
    "prevent": {"prompt": "Hi", "generated": [40, 41, 42], "temperature": 2, "top_k": 0, "min_p": 0},
    "decided": {"prompt": "Hi", "preset": "raw", "max_new_tokens": 3, "answer": "whole", "continuations": 80},
    "response": {
        "replies": [{"text": "abc", "tokens": [{"token": it, "logprob": -2, "top": [["z", -1]]} for it in "abc"]}]
    },
    "weigh": {"prompt": "Hi", "json_schema": {"enum": ["中", 1, None]}, "n": 4, "heal_tokens": True},
    "search": {"prompt": "Hi", "max_new_tokens": 2, "top_k": 3, "text_temperature": 0.5, "seed": 2**63 - 1},
    "tally": {"texts": {"a b c": 2, "a d 中": 1}, "text": "a [gap 2]", "times": 9, "policies": ["threshold"]},
    "unloop": {"prompt": "Hi", "preset": "greedy", "logit_bias": {"70": 9}, "max_new_tokens": 14},
    "detect": {"text": "the cat, the cat 中文", "watermark_key": 7},
}

pytestmark = pytest.mark.usefixtures("small")


def steady(trace, number=float):
    """The request, outputs and notices, without the time that they took."""
    stored = json.loads(
        trace.to_json(),
        object_pairs_hook=lambda pairs: {name: value for name, value in pairs if name != "latency_ms"},
        parse_float=number,
    )
    return stored["request"], stored["outputs"], stored["notices"]


@pytest.mark.parametrize("kind", KINDS)
def test_a_trace_is_strict_json_whose_request_repeats_the_run(kind):
    trace = ask(kind, **FIELDS[kind])
    stored = json.loads(trace.to_json(), parse_constant=pytest.fail)
    assert (stored["format"], stored["complete"]) == (1, True)
    assert stored["stats"].keys() >= {"prompt_tokens", "new_tokens", "forward_passes", "latency_ms"}
    assert (trace.stats.prompt_tokens > 0) == (kind != "response")  # which reads no prompt
    ran = kind != "response" and all(role.weights for role in trace.request.models().values())
    assert (trace.stats.forward_passes > 0) == ran
    for run in stored["request"].get("runs", {"": stored["request"]}).values() if kind != "response" else []:
        assert run["model"] in ("writer", "filler") or run["texts"]
    again = playground.run(stored["request"])
    assert steady(again) == steady(trace, lambda digits: pytest.approx(float(digits), rel=1e-3, abs=1e-4))


@pytest.mark.parametrize("kind", KINDS)
def test_streaming_yields_the_steps_of_the_trace_that_it_returns(kind):
    def consume():
        trace = yield from playground.stream({"kind": kind} | FIELDS[kind])
        yield trace

    *steps, trace = consume()
    assert steps == trace.steps != []
    assert pickle.loads(pickle.dumps(trace)).to_json() == trace.to_json()


@pytest.mark.parametrize("steps", [0, 2])
@pytest.mark.parametrize("kind", sorted(KINDS.keys() - {"distribution"}))
def test_stop_keeps_the_partial_trace(kind, steps):
    caller, request = Caller(), parse({"kind": kind} | FIELDS[kind])
    for count, event in enumerate(events(request, caller)):
        trace = event
        if count == steps:
            caller.cancelled.set()
    assert isinstance(trace, Trace)
    assert (trace.complete, len(trace.steps)) == (False, steps)
    assert (trace.details.texts if kind == "choose" else trace.outputs) or not steps  # half a pool has no winner
    ending = "length" if kind == "search" else "cancelled"  # A search keeps only whole texts.
    assert {getattr(output, "finish_reason", ending) for output in trace.outputs} <= {ending}
    assert type(trace).model_validate_json(trace.to_json()).steps == trace.steps


def test_a_visitor_may_name_only_the_catalogue(small):
    request = parse({"kind": "sample", "model": str(small.folder / "writer"), "max_new_tokens": 1})
    assert run_to_end(request, Caller(trusted=True)).complete
    with pytest.raises(PlaygroundError, match="not in the catalogue"):
        run_to_end(request, Caller())


@pytest.mark.parametrize(
    ("kind", "fields", "words"),
    [
        ("infill", {"model": "writer"}, "writer is a causal model"),
        ("beam", {"model": "filler"}, "filler is a masked model"),
        ("compare", FIELDS["compare"] | {"judge": "filler"}, "judge: .*filler is a masked model"),
        ("sample", {"force": {0: 384}}, "force names token 384"),
        ("sample", {"stop_token_ids": [384]}, "stop_token_ids names token 384"),
        ("sample", {"logit_bias": {384: 1}}, "logit_bias names token 384"),
        ("distribution", {"watch": [384]}, "watch names token 384"),
        ("distribution", {"generated": [384]}, "generated names token 384"),
        ("distribution", {"probs": [1], "history": [1]}, "history names token 1"),
        ("sample", {"table": PETS, "force": {0: 1}}, "force: the model gives “<end>” no chance"),
        ("text", {"table": PETS, "text": " "}, "text holds no token"),
        ("text", {"text": "a" * 2049}, "tokens in text.*2,048"),
    ],
)
def test_a_request_that_does_not_suit_its_model_is_refused(kind, fields, words):
    with pytest.raises(PlaygroundError, match=words):
        ask(kind, **fields)


@pytest.mark.parametrize("value", [math.nan, math.inf])
@pytest.mark.parametrize("kind", ["sample", "beam", "search", "distribution"])
def test_logits_that_overflowed_are_refused_with_the_fix(kind, value, monkeypatch):
    logits = TableModel.logits
    monkeypatch.setattr(TableModel, "logits", lambda *given: logits(*given).nan_to_num(neginf=value))
    with pytest.raises(PlaygroundError, match="precision"):
        ask(kind, table=PETS)


def test_the_log_tells_how_a_run_ended_and_holds_no_text(caplog):
    with caplog.at_level(logging.INFO, "playground"):
        ask("sample", table=PETS, prompt="The")
        with pytest.raises(PlaygroundError):
            ask("sample", table=PETS, prompt="secret")
        steps = playground.stream({"kind": "sample", "table": PETS})
        next(steps)
        steps.close()
    assert [line.rpartition("=")[2] for line in caplog.messages] == ["ok", "refused", "cancelled"]
    assert "secret" not in caplog.text
