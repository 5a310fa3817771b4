"""Show as code is executed, for every kind, and must give the run that it was made from."""

import io
import json
import os
import random
import subprocess
import sys

import pytest

import playground
from playground.cli import main
from playground.files.code import as_command, as_python
from playground.runs.registry import KINDS
from playground.runs.requests import parse
from playground.runs.requests.knobs import PRESETS
from playground.runs.service.caller import Caller
from playground.runs.service.run import events
from tests.definitions import random_knobs
from tests.traces import TOY

AWKWARD = 'it\'s "$HOME" `id` \\n ! * 中\nJSON\n'
TALK = [{"role": "user", "content": AWKWARD}]
SAMPLE = {"kind": "sample", **TOY}
ANSWERER = {"kind": "sample", "table": TOY["table"]}
ENDLESS = {"table": "a: a 0.5, b 0.3, c 0.2\nb: a 0.2, b 0.2, c 0.6\nc: a 0.7, b 0.2, c 0.1", "prompt": "a"}
TOKENS = [{"token": "Hi", "logprob": -2.0, "top": [["Yo", -0.5], ["Hi", -2.0]], "place": 1}, {"token": AWKWARD}]
QUESTIONS = [{"question": "The", "answer": "nice"}, {"question": "dog", "answer": "has"}]
REQUESTS = {
    "accuracy": [
        {"runs": {"a": ANSWERER, "b": ANSWERER | {"preset": "greedy"}}, "questions": QUESTIONS, "as_chat": False}
    ],
    "beam": [{**TOY, "early_stopping": False, "length_penalty": -1, "no_repeat_ngram_size": 2}],
    "choose": [{**TOY, "n": 2, "max_new_tokens": 2}],
    "compare": [{"runs": {"it's": SAMPLE}, "sweep": {"field": "top_k", "values": [1, 2]}}],
    "continue": [{"model": "masked", "max_new_tokens": 2, "allow_eos": False}],
    "decided": [{**TOY, "preset": "raw", "answer": "whole", "continuations": 80}],
    "detect": [{"model": "causal", "text": AWKWARD}],
    "distribution": [{"logits": [-1.5, 2], "watch": [], "logit_bias": {1: -2}}],
    "infill": [{"model": "masked", "prefix": AWKWARD, "pins": {0: "cat", 1: 7}}],
    "prevent": [{**ENDLESS, "preset": "raw", "generated": [1, 2]}],
    "response": [{"replies": [{"text": f"Hi{AWKWARD}", "tokens": TOKENS}]}],
    "sample": [
        {**TOY, "seed": 2**63 - 1, "force": {0: 4}, "stop": ["a b", "'"], "penalize_stop": True, "n": 2},
        {"model": "causal", "messages": TALK, "max_new_tokens": 2, "order": ["top_p", "top_k"]},
        {"model": "causal", "prompt": "--", "max_new_tokens": 2, "presence_penalty": -1e-5},
        {"model": "causal", "prompt": "\x00\t\r\x1b", "max_new_tokens": 2},
    ],
    "score": [{"model": "causal", "conversations": [TALK], "candidates": ["-1", " - a"]}],
    "search": [{**ENDLESS, "max_new_tokens": 4, "budget": 3, "n": 2, "text_temperature": 0.5, "stop": ["'"]}],
    "tally": [
        {"texts": {"it's $HOME": 0.7, "a 中": 3}, "times": 5},
        {"texts": {"a": 1}, "policies": ["threshold"], "times": 2},
    ],
    "speculate": [{**ENDLESS, "draft_table": ENDLESS["table"], "max_new_tokens": 8, "draws": 10}],
    "text": [{"model": "causal", "prompt": "", "text": AWKWARD}],
    "unloop": [{"table": "a: a 0.9, b 0.1\nb: a 1", "prompt": "a", "preset": "greedy", "max_new_tokens": 14}],
    "weigh": [{**TOY, "choices": [" nice day", " dog has"]}],
}


def stopped(request, steps):
    """As the page's Stop button does it."""
    caller = Caller(trusted=True)
    for seen, event in enumerate(events(parse(request), caller)):  # the first event is no step
        if seen == steps:
            caller.cancelled.set()
        trace = event
    return trace


def without_times(value, number=float):
    if isinstance(value, dict):
        return {name: without_times(it, number) for name, it in value.items() if name not in ("stats", "latency_ms")}
    if isinstance(value, list):
        return [without_times(it, number) for it in value]
    return number(value) if isinstance(value, float) else value


def nearly(number):
    """A prompt that comes from the cache is rounded a little differently."""
    return pytest.approx(number, rel=1e-4, abs=1e-6)


@pytest.fixture
def repeats(capsys, monkeypatch):
    def check(trace):
        shown, scope = without_times(trace.to_dict(), nearly), {}
        stop_after = None if trace.complete else len(trace.steps)
        exec(as_python(trace.request, stop_after), scope)
        assert without_times(scope["trace"].to_dict()) == shown
        assert capsys.readouterr().out or not trace.complete

        # A real shell reads the command, and reports its arguments and its standard input.
        script = f"playground() {{ printf '%s\\0' \"$@\"; cat; }}\n{as_command(trace.request, stop_after)}"
        *words, piped = subprocess.check_output(["sh", "-c", script], stdin=subprocess.DEVNULL).split(b"\0")
        arguments = list(map(os.fsdecode, words))
        monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(piped)))
        if not piped:
            assert main(arguments) == 0
            capsys.readouterr()
        assert main(arguments if piped else [*arguments, "--json"]) == 0
        assert without_times(json.loads(capsys.readouterr().out)) == shown

    return check


@pytest.mark.parametrize("kind", KINDS)
def test_both_forms_repeat_a_run_whether_it_ended_or_was_stopped(kind, repeats, host):
    """This run as code."""
    for name, family in (("causal", "llama"), ("masked", "bert")):
        if any(fields.get("model") == name for fields in REQUESTS[kind]):
            host.offer(name, family)
    for fields in REQUESTS[kind]:
        whole = playground.run({"kind": kind, **fields})
        repeats(whole)
        for steps in {0, 1, len(whole.steps)}:
            repeats(stopped(whole.request, steps))


def test_both_forms_repeat_any_knobs(repeats):
    """This run as code."""
    for seed in range(20):
        dice = random.Random(seed)
        knobs = random_knobs(dice, 3) | {"preset": dice.choice(list(PRESETS)), "seed": seed}
        force = {dice.randrange(6): playground.run({"kind": "sample", **ENDLESS}).outputs[0].token_ids[seed]}
        request = {
            "kind": dice.choice(["sample", "speculate"]),
            **ENDLESS,
            **knobs,
            "max_new_tokens": 6,
            "force": force,
        }
        repeats(stopped(request, dice.randint(1, 8)))


def test_both_forms_repeat_an_opened_response(repeats):
    """This run as code."""
    rivals = [{"token": "Yo", "logprob": -0.5}, {"token": "Hi", "logprob": -2.0}]
    logprobs = {"content": [{"token": "Hi", "logprob": -2.0, "top_logprobs": rivals}] * 400}
    for length in (1, 400):
        reply = {"message": {"content": "Hi" * length}, "logprobs": {"content": logprobs["content"][:length]}}
        repeats(playground.from_response({"choices": [reply | {"finish_reason": "stop"}]}))
