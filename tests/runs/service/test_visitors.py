"""No cache answers one visitor from another's work. A guess at someone's text must look the same, right or wrong."""

import json
import threading
from dataclasses import replace

import pytest
import torch

from playground.decoding.constraints import matcher
from playground.decoding.constraints.rule import regex_rule
from playground.decoding.constraints.trial import try_out, was_tried
from playground.engines.loading import weights
from playground.engines.loading.registry import registry
from playground.engines.running import paged
from playground.runs.registry import KINDS
from playground.runs.requests.parsing import parse_untried
from playground.runs.service.caller import Caller
from playground.runs.service.rows import ROWS, RowMissing
from playground.runs.service.run import run_to_end
from playground.visitors import SHIPPED
from tests.runs.service.asking import ask
from tests.runs.service.test_run import FIELDS
from tests.runs.service.test_translation import stock  # noqa: F401 (a fixture)

SECRET, WRONG = "my pin is 4711 ok", "my pin is 5822 ok"
ENGINES = ["paged", "stock", "encoder-decoder", "no batcher"]


@pytest.fixture
def passes(monkeypatch):
    """Grows by the number of tokens in each pass of any model that is loaded from now on, its encoder included."""
    sizes, read_model = [], weights.read_model

    def watched(*arguments):
        model = read_model(*arguments)
        stacks = [model.get_encoder(), model.get_decoder()] if model.config.is_encoder_decoder else [model]
        for embedding in {stack.get_input_embeddings() for stack in stacks}:
            embedding.register_forward_hook(lambda _, inputs, __: sizes.append(inputs[0].numel()))
        return model

    monkeypatch.setattr(weights, "read_model", watched)
    return sizes


@pytest.fixture
def visit(request, small, passes, monkeypatch):
    """Runs a request as a visitor. Gives the trace, or "missing", and the tokens of each pass that the model made."""
    engine, model = getattr(request, "param", "paged"), "writer"
    if engine == "stock":
        monkeypatch.setattr(paged, "FAMILIES", set())
    elif engine == "encoder-decoder":
        request.getfixturevalue("stock")
        model = "t5"
    registry().threads = engine != "no batcher"
    ask("sample", model=model, prompt="loading makes passes too", max_new_tokens=2)

    def visit(visitor, kind, *, caller=None, **fields):
        passes.clear()
        asked = parse_untried({"kind": kind, "model": model} | fields)
        try:
            return run_to_end(asked, Caller(visitor=visitor, **caller or {})), list(passes)
        except RowMissing:
            return "missing", list(passes)

    return visit


def untimed(answer):
    """A JSON value without its times, which differ from run to run."""

    def kept(pairs):
        return {name: value for name, value in pairs if not name.endswith("_ms")}

    return json.loads(json.dumps(answer), object_pairs_hook=kept)


@pytest.mark.parametrize("kind", KINDS)
def test_no_kind_of_request_shows_whether_another_visitor_has_made_it(kind, small, passes):
    def run(visitor, request):
        passes.clear()
        told = []
        caller = Caller(visitor=visitor, recall=True, progress=lambda message, share: told.append(message))
        trace = run_to_end(request, caller)
        return trace, (untimed(json.loads(trace.to_json())), sum(passes), told)

    ask("sample", prompt="loading makes passes too", max_new_tokens=1)
    ask("infill", prefix="and so does this", missing_tokens=1)
    request = parse_untried({"kind": kind, **FIELDS[kind]})
    ann, cold = run("ann", request)
    assert run("bob", ann.request)[1] == cold  # with the seeds that were rolled for her


def write(visit, visitor, prompt, **more):
    return visit(visitor, "sample", prompt=prompt, max_new_tokens=3, force={0: 40, 1: 41, 2: 42}, **more)


@pytest.mark.parametrize("visit", ENGINES, indirect=True)
def test_a_right_guess_costs_the_same_work_as_before_anyone_ran_the_text(visit):
    first, cold = write(visit, "ann", SECRET)
    for guesser, caller in [("bob", {}), ("eve", {"recall": True})]:
        trace, work = write(visit, guesser, SECRET, caller=caller)
        assert work == cold
        assert replace(trace.stats, latency_ms=0) == replace(first.stats, latency_ms=0)
    assert write(visit, "max", WRONG)[1] == cold


@pytest.mark.parametrize("visit", ENGINES, indirect=True)
def test_continuing_a_reply_costs_the_same_work_whoever_has_continued_it_before(visit):
    fields = {"prompt": SECRET, "generated": [40, 41], "max_new_tokens": 3, "continuations": 80, "answer": "whole"}
    (first, cold), (second, work) = (visit(it, "decided", preset="raw", **fields) for it in ("ann", "bob"))
    assert (work, second.steps) == (cold, first.steps)
    assert first.steps


@pytest.mark.parametrize("visit", ENGINES, indirect=True)
def test_a_visitor_gets_their_own_rows_and_prefixes_and_nobody_else_does(visit):
    _, cold = write(visit, "ann", SECRET)
    knob = {"caller": {"cached_only": True}, "top_k": 2}
    assert visit("bob", "distribution", prompt=SECRET, **knob) == ("missing", [])
    assert visit("bob", "distribution", prompt=WRONG, **knob) == ("missing", [])
    assert visit("ann", "distribution", prompt=SECRET, **knob)[0].outputs[0].kept == 2
    assert write(visit, "ann", SECRET, caller={"recall": True})[1] == []
    assert sum(write(visit, "ann", SECRET)[1]) == 3 < sum(cold)


@pytest.mark.parametrize("visit", ["paged", "encoder-decoder"], indirect=True)
def test_a_search_costs_the_same_work_whoever_has_made_it_before(visit):
    fields = {"prompt": SECRET, "max_new_tokens": 3, "budget": 5, "caller": {"recall": True}}
    (first, cold), (second, work) = (visit(visitor, "search", **fields) for visitor in ("ann", "bob"))
    assert (work, second.stats.forward_passes) == (cold, first.stats.forward_passes)
    assert sum(visit("ann", "search", **fields)[1]) < sum(cold)


@pytest.mark.parametrize("visit", ["paged", "stock"], indirect=True)
def test_the_progress_of_a_long_prompt_does_not_show_who_else_has_run_it(visit, passes, monkeypatch):
    def read(visitor):
        def progress(message, share):
            told.append(message)
            if message:
                heard.release()

        told = []
        return write(visit, visitor, "y" * 450, caller={"progress": progress})[1], told

    def in_step(*arguments):  # so that the run reports every piece
        if passes[-1:] == [100]:
            assert heard.acquire(timeout=10)
        return logits(*arguments)

    [engine] = [it.model for it in registry().resident()]
    logits, engine.pass_tokens, heard = engine.logits, 100, threading.Semaphore(0)
    monkeypatch.setattr(engine, "logits", in_step)
    cold, guessed, again = read("ann"), read("bob"), read("ann")
    assert guessed == cold
    assert cold[1] == [*(f"Read {done} of 450 tokens" for done in (100, 200, 300, 400)), ""]
    assert again == ([1, 1, 1], [])


@pytest.mark.parametrize("visit", ["paged", "stock"], indirect=True)
def test_everyone_may_read_a_shipped_text_and_nobody_adds_to_it(visit):
    write(visit, SHIPPED, "Once upon")
    trace, work = visit("ann", "distribution", prompt="Once upon", generated=[40], caller={"cached_only": True})
    assert (trace.complete, work) == (True, [])
    longer = {"prompt": "Once upon", "generated": [40, 80, 81, 82]}
    assert [sum(visit(visitor, "distribution", **longer)[1]) for visitor in ("ann", "bob", "ann")] == [3, 3, 0]
    assert visit(SHIPPED, "distribution", **longer, caller={"cached_only": True})[0] == "missing"


def test_a_class_cannot_push_the_shipped_rows_out(monkeypatch):
    monkeypatch.setenv("PLAYGROUND_ROW_CACHE_MB", "1")
    ROWS.clear()
    ROWS.put(SHIPPED, "opener", torch.ones(2**14), studied=False)
    for student in range(100):
        ROWS.put(str(student), "own", torch.zeros(2**14), studied=student % 2 == 0)
    assert ROWS.get("late", "opener").all()
    ROWS.clear()


def test_a_constraint_is_compiled_and_a_token_healed_once_for_each_visitor(visit, monkeypatch):
    def work(visitor):
        done.clear()
        visit(visitor, "sample", prompt="the cat", regex="[a-z]{4711}", heal_tokens=True, max_new_tokens=1)
        return list(done)

    done, compile_rule, begins = [], matcher.Vocabulary._compile, matcher.Matcher.begins
    monkeypatch.setattr(matcher.Vocabulary, "_compile", lambda *it: done.append("compile") or compile_rule(*it))
    monkeypatch.setattr(matcher.Matcher, "begins", lambda *it: done.append("check") or begins(*it))
    cold, guessed, again = work("ann"), work("bob"), work("ann")
    assert cold == guessed
    assert (cold.count("compile"), again.count("compile")) == (1, 0)
    assert again.count("check") < cold.count("check")


def test_a_constraint_counts_as_tried_only_for_who_tried_it_unless_it_is_shipped():
    own, shipped = regex_rule("ann's 4711"), regex_rule("a lesson's")
    try_out(own, "ann")
    try_out(shipped, SHIPPED)
    assert [was_tried(own, "ann"), was_tried(own, "bob"), was_tried(shipped, "bob")] == [True, False, True]


def test_python_is_one_visitor(small):
    ask("sample", prompt=SECRET, max_new_tokens=1)
    assert ask("distribution", prompt=SECRET).stats.forward_passes == 0
