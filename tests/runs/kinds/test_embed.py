"""An embedded chart's own scripts, run by Node, against the server's `distribution`."""

import asyncio
import json
import os
import random
import shutil
import subprocess
from pathlib import Path

import numpy as np
import pytest

import playground
from playground.errors import PlaygroundError
from playground.runs.figures import embed as embed_file
from playground.runs.requests.parsing import parse_untried, tried
from playground.runs.service.caller import Caller
from playground.runs.service.rows import ROWS
from playground.runs.service.run import run_to_end
from playground.ui.unqueued import UnqueuedCalls
from playground.ui.visitors import visitor_of
from playground.wording import percent
from tests.runs.service.asking import PETS, turns

TESTS = Path(__file__).parents[2]
CASES = json.loads((TESTS / "embed_cases.json").read_text())
FIELDS = {"epsilon": "epsilon_cutoff", "eta": "eta_cutoff"}
FOUR = ["temperature", "top_k", "min_p", "top_p"]
VALUES = {
    "temperature": [0, 0.05, 0.25, 0.5, 0.7, 1, 1, 1.35, 2, 5],
    "top_k": [0, 0, 1, 2, 3, 5, 40, 200],
    "min_p": [0, 0, 0.01, 0.05, 0.2, 0.25, 0.5, 1],
    "top_p": [0, 0.1, 0.25, 0.5, 0.6, 0.75, 0.8, 0.9, 0.99, 1, 1],
    "top_n_sigma": [0.5, 1, 2, 5],
    "epsilon": [0.001, 0.05, 0.1, 0.2],
    "eta": [0.001, 0.05, 0.2],
}
TOY = {"kind": "distribution", "preset": "raw", "probs": [0.5, 0.3, 0.2]}


def as_fields(knobs):
    return {FIELDS.get(name, name): value for name, value in knobs.items()}


def run(request):
    visitor = visitor_of("me")
    run_to_end(tried(parse_untried(request), visitor), Caller(visitor=visitor))


def embed(request, sliders=()):
    asked = {"request": request, "sliders": list(sliders)}
    try:
        return json.loads(asyncio.run(UnqueuedCalls().answer("embed", asked, visitor_of("me"))))
    except PlaygroundError as error:
        return {"error": str(error)}


def data_in(html):
    return json.loads(html.partition('id="embed">')[2].partition("</script>")[0])


def on_the_server(request, ids):
    trace = playground.run(request | {"watch": ids})
    choice, tokens = trace.steps[0].choice, {it.id: it for it in trace.outputs[0].explained}
    shown = [tokens[token] for token in ids]
    labels = {row.stage: row.label for row in choice.funnel}
    fates = [labels[it.removed_by] if it.removed_by else percent(it.final) for it in shown]
    more = choice.possible > len(ids), choice.kept > sum(not it.removed_by for it in shown)
    others = 1 - sum(it.p for it in shown), 1 - sum(it.final for it in shown)
    assert max(it.final for it in choice.leaders) == max(it.final for it in shown), "the likeliest token has no bar"
    return {
        "bars": [[it.id, it.text, percent(it.p), fate] for it, fate in zip(shown, fates, strict=True)],
        "others": [percent(max(mass, 1e-99) if any_left else 0) for mass, any_left in zip(others, more, strict=True)],
        "kept": choice.kept,
    }


def assert_as_on_the_server(trials):
    """Each trial is a request, and moves that all set the same sliders."""
    if not shutil.which("node"):
        (pytest.fail if os.environ.get("CI") else pytest.skip)("This test needs Node.")
    files = [{"html": embed(request, moves[0])["html"], "moves": [{}, *moves]} for request, moves in trials]
    printed = subprocess.check_output(["node", TESTS / "js/slide.js"], input=json.dumps(files).encode())
    for (request, _), file, answers in zip(trials, files, json.loads(printed), strict=True):
        assert len(file["html"].encode()) < 1_000_000
        for move, shown in zip(file["moves"], answers, strict=True):
            expected = on_the_server(request | as_fields(move), [bar[0] for bar in shown["bars"]])
            if shown["others"][1] == "0%" and expected["others"][1] == "<0.000001%":
                expected["others"][1] = "0%"  # They are kept, but too unlikely for a float. A difference cannot tell.
            assert shown == expected, (str(request)[-600:], move)


def moves_of(dice, sliders, many):
    return [{name: dice.choice(VALUES[name]) for name in sliders} for _ in range(many)]


@pytest.mark.parametrize(("rule", "probs", "knobs", "shown"), CASES, ids=[case[0] for case in CASES])
def test_the_server_follows_the_table_that_the_scripts_follow(rule, probs, knobs, shown):
    output = playground.run(TOY | {"probs": probs, "order": list(knobs)} | as_fields(knobs)).outputs[0]
    assert [stage or percent(p) for p, stage in zip(output.probs, output.removed_by, strict=True)] == shown


def test_the_files_numbers_are_the_servers_for_any_knobs_in_any_order():
    dice, trials = random.Random(0), []
    for trial in range(120):
        size = dice.choice([1, 2, 4, 5, 8, 10, 20, 300])
        if trial % 2:  # Twentieths tie with each other, and add up to exactly a slider's value.
            shares = [dice.randrange(size) for _ in range(20)]
            toy = {"probs": [shares.count(token) / 20 for token in range(size)]}
        else:
            toy = {"logits": [round(dice.gauss(0, 3), dice.choice([0, 6])) for _ in range(size)]}
        on = [*FOUR, *(name for name in ("top_n_sigma", "epsilon", "eta") if dice.random() < 0.25)]
        request = {"kind": "distribution", **toy, **as_fields(moves_of(dice, on, 1)[0])}
        request |= {"order": dice.sample(on, len(on)), "repetition_penalty": dice.choice([1, 1.5])}
        request |= {"history": dice.choices(range(size), k=4), "no_repeat_ngram_size": dice.choice([0, 0, 1])}
        trials.append((request, moves_of(dice, dice.sample(on, dice.randint(1, len(on))), 5)))
    assert_as_on_the_server(trials)


@pytest.mark.parametrize("size", [150_000, 2**18])
def test_a_large_vocabulary_fits_whole(size):
    logits = np.random.default_rng(0).normal(0, 3, size).tolist()
    moves = [{"temperature": 1.5, "top_p": 0.9}, {"temperature": 5, "top_p": 1}]
    assert_as_on_the_server([({"kind": "distribution", "preset": "raw", "logits": logits}, moves)])


def test_a_models_step_keeps_the_work_of_the_stages_before_the_sliders(small):
    dice = random.Random(1)
    knobs = [
        {"prompt": "a b", "generated": [40, 41, 40], "repetition_penalty": 2, "logit_bias": {"50": 3}},
        {"messages": turns("Hello"), "generated": [40], "watermark_bias": 2},
        {"prompt": "a", "regex": "[a-e]+", "guidance_scale": 2, "negative_prompt": "b"},
        {"prompt": "a", "typical_p": 0.5, "order": ["typical_p", "temperature"]},
        {"table": PETS, "prompt": "The", "generated": []},
    ]
    trials = [({"kind": "distribution"} | it, moves_of(dice, FOUR, 6)) for it in knobs]
    for request, _ in trials:
        run(request)
    assert_as_on_the_server(trials)


def test_a_file_holds_the_last_question_and_no_system_prompt_earlier_turn_or_key(small):
    messages = turns("An old secret", "Yes", "And now?", system="A secret rule")
    request = {"kind": "distribution", "messages": messages, "watermark_bias": 2, "watermark_key": 987654}
    run(request)
    data = data_in(embed(request)["html"])
    assert (data["asked"], data["text"], data["earlier"]) == ("And now?", "", ["watermark strength 2"])
    assert "secret" not in str(data)


def test_no_model_runs_for_an_embed(small):
    request = {"kind": "distribution", "prompt": "a"}
    run(request)
    assert "html" in embed(request)
    ROWS.clear()
    assert embed(request) == {"missing": True}


def test_a_slider_is_offered_only_if_the_file_can_run_every_later_stage():
    request = TOY | {"typical_p": 0.9, "eta_cutoff": 0.1}
    made = embed(request)
    assert [it["name"] for it in made["offers"] if not it["obstacle"]] == ["min_p", "top_p", "eta"]
    assert made["sliders"] == ["min_p"]
    assert "cannot work out typical-p, which this run has after top-k" in embed(request, ["top_p", "top_k"])["error"]


@pytest.mark.parametrize(
    ("request_", "sliders", "words"),
    [
        (TOY | {"mirostat": 2}, [], "cannot be embedded, since no slider would be exact"),
        (TOY | {"xtc_probability": 1}, [], "cannot work out XTC, which this run has after top-p. Switch it off"),
        (TOY | {"repetition_penalty": 2, "order": ["eta", "penalties"]}, [], "cannot work out penalties"),
        (TOY, ["seed"], "from these: temperature, top_k, min_p, top_p"),
        ({"kind": "beam", "prompt": "a"}, [], "kind must be distribution"),
    ],
)
def test_a_refusal_says_why(request_, sliders, words):
    assert words in embed(request_, sliders)["error"]


def test_a_file_past_the_limit_is_refused(monkeypatch):
    monkeypatch.setattr(embed_file, "MOST_BYTES", len(embed(TOY)["html"].encode()))
    assert "over 1 MB" in embed(TOY)["error"]


def test_token_text_cannot_leave_the_files_data():
    labels = ["</script><b>", "<!--<script>", "{{styles}} \u2028"]
    html = embed(TOY | {"labels": labels})["html"]
    assert [bar["text"] for bar in data_in(html)["bars"]] == labels
    assert html.count("<") == embed(TOY)["html"].count("<")
