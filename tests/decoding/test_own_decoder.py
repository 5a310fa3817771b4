import contextlib
import threading
import time

import pytest
import torch

import playground
from playground.decoding.stages import own
from playground.errors import PlaygroundError
from playground.runs.requests import parse
from playground.runs.service.caller import Caller
from playground.runs.service.run import run_to_end
from tests.runs.kinds.test_search import GO, close
from tests.runs.service.asking import ask


@pytest.fixture(autouse=True)
def none_left_over(monkeypatch):
    monkeypatch.setattr(own, "_decorated", {})


def greedy(model, prompt, limit: int = 20):
    ids = []
    while len(ids) < min(limit, model.max_new_tokens) and not set(ids) & model.stop_ids:
        ids.append(int(model.logprobs(prompt + ids).argmax()))
    return [ids]


def decode(code, **fields):
    return ask("search", **GO | fields, decoder={playground.decoder(code).__name__: {}})


def asked(trace):
    return ["".join(token.text for token in prefix) for prefix in trace.prefixes()]


def test_its_calls_are_the_steps_and_its_text_stands_beside_the_others():
    trace = decode(greedy)
    assert asked(trace) == ["", " left", " left now"]
    assert (trace.outputs[0].text, trace.outputs[0].probability) == (" left now", close(0.216))
    rivals = [(it.decoder, it.best.text, it.calls, it.proved) for it in trace.details.rivals]
    assert rivals == [("greedy", " left now", 3, False), ("beam", " home", 3, False), ("exact", " home", 3, True)]
    assert trace.details.verdict == "In 3 model calls, your decoder finds a less likely text."
    assert trace.request.decoder == {"greedy": {"limit": 20}}


def test_a_knob_reaches_it_and_a_text_that_it_leaves_unfinished_is_not_called_the_likeliest():
    playground.decoder(greedy)
    trace = ask("search", **GO, decoder={"greedy": {"limit": 1}})
    assert (trace.outputs[0].whole, trace.outputs[0].probability) == (False, close(0.6))
    assert "unfinished" in trace.details.verdict
    with pytest.raises(PlaygroundError, match="decoder: greedy has no knob limt"):
        ask("search", **GO, decoder={"greedy": {"limt": 1}})


def test_it_sees_the_knobs_and_may_jump_repeat_and_go_past_the_end():
    rows = []

    def roaming(model, prompt):
        left, home, now, end = 3, 4, 5, 1
        for ids in ([left, now], [], [], [home, end, end]):
            rows.append((row := model.logprobs(torch.tensor(prompt + ids))).exp())
            row.zero_()  # It has a copy of its own.
        return [(home, end, end), [now]]

    trace = decode(roaming, temperature=0.25)
    assert rows[1].tolist() == rows[2].tolist() == close([0, 0, 0, 0.83505, 0.16495, 0, 0, 0])
    assert asked(trace) == [" left now", "", "", " home<end>"]
    assert [it.probability for it in trace.steps] == close([0.36659, 1, 1, 0.16495])
    assert [it.past_the_end for it in trace.steps] == [False, False, False, True]
    assert [(it.token_ids, it.probability) for it in trace.outputs] == [([4, 1], close(0.16495)), ([5], 0)]
    assert "goes on after its end" in trace.notices[-1]


def test_the_budget_is_exactly_what_it_may_spend():
    assert decode(greedy, budget=3).outputs
    assert not decode(greedy, budget=2).outputs


@pytest.mark.parametrize("caught", [(), Exception, BaseException])
def test_one_that_never_ends_is_stopped_by_its_budget_whatever_it_catches(caught):
    def endless(model, prompt):
        while True:
            with contextlib.suppress(caught):
                model.logprobs(prompt)

    trace = decode(endless, budget=7)
    assert (len(trace.steps), trace.outputs, trace.complete) == (7, [], True)
    assert "used up its budget of 7" in trace.notices[-1]


def test_stop_ends_one_that_never_asks_the_model():
    caller, ended = Caller(), threading.Event()

    @playground.decoder
    def idle(model, prompt):
        try:
            caller.cancelled.set()
            while True:
                time.sleep(0.001)
        finally:
            ended.set()

    assert not run_to_end(parse({"kind": "search", **GO, "decoder": {"idle": {}}}), caller).complete
    assert ended.wait(60)


@pytest.mark.parametrize(
    ("body", "words"),
    [
        (lambda model, prompt: 1 / 0, "ZeroDivisionError"),
        (lambda model, prompt: None, "returned nothing"),
        (lambda model, prompt: [3, 5], r"returned \[3, 5\]. Return a list of texts"),
        (lambda model, prompt: [], "returned no text"),
        (lambda model, prompt: [(0.5, [3])], "list of whole numbers"),
        (lambda model, prompt: [[99]], "there is no token 99"),
        (lambda model, prompt: model.logprobs([3]), "must begin with the prompt"),
        (lambda model, prompt: model.logprobs(prompt + [3] * 999), "far over the length limit"),
    ],
)
def test_a_mistake_is_refused_with_its_line(body, words):
    def mine(model, prompt):
        return body(model, prompt)

    with pytest.raises(PlaygroundError, match=rf"decoder mine failed at line \d+ of test_own_decoder.py: .*{words}"):
        decode(mine)
